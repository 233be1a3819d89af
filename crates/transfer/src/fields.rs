//! What a column can mean, and the names that products and people give to each meaning.

use linklet_core::links::options::OPTIONS;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Field {
    Target,
    Code,
    /// A whole short URL, which stands in for the code and the domain.
    ShortLink,
    /// Further short URLs of the same link.
    CustomLinks,
    Domain,
    /// One of the link's options, by name.
    Option(&'static str),
    Created,
    Expires,
    /// When its source would have deleted it.
    Deletion,
    Clicks,
    BotClicks,
    VisitsLeft,
    /// It does not pass the query on.
    SkipsQuery,
    Owner,
    IsAlias,
    FormerCodes,
    Id,
    // A row may have several of each of these, and all of them count.
    Status,
    /// It may say that a link is off, or hold something else altogether.
    MaybeStatus,
    Disabled,
    Enabled,
    Blocked,
    Password,
    /// Its source showed the target in a frame.
    Cloaked,
    /// Another product's way of sending some visitors elsewhere.
    Targeting,
}

/// Names in lower case and without punctuation, the best first. A column goes to the first taker.
pub(crate) const NAMES: [(Field, &str); 23] = [
    (
        Field::Target,
        "longurl destinationurl originalurl targeturl longlink target destination redirectsto redirectto url urls link links long href to",
    ),
    (
        Field::Code,
        "code shortcode keyword alias customalias aliasoptional slug slashtag backhalf shortname shortpath shortkey customslug custompath customname linkname golink vanity key path short",
    ),
    (Field::ShortLink, "shortlink shorturl secureshorturl bitlink link"),
    (Field::CustomLinks, "customlink custombitlink customlinks custombitlinks"),
    (Field::Domain, "domain shortdomain domainname"),
    (Field::Option("title"), "title description comment"),
    (Field::Option("tags"), "tags tag"),
    (Field::Option("forwardQuery"), "forwardquery redirectwithquery forwardparameters"),
    (Field::Option("redirectStatus"), "redirectstatus redirecttype"),
    (Field::Option("startsAt"), "startsat validsince metavalidsince validfrom activefrom"),
    (
        Field::Option("maxVisits"),
        "maxvisits metamaxvisits maxclicks maxhits maxuses maxviews clicklimit clickslimit visitlimit",
    ),
    (Field::VisitsLeft, "visitsleft"),
    (Field::Option("confirm"), "confirm"),
    (Field::Option("audience"), "audience"),
    (Field::Option("rules"), "rules"),
    (Field::Option("split"), "split"),
    (Field::Option("forwardPath"), "forwardpath"),
    (Field::Option("fallbackUrl"), "fallbackurl expiredurl"),
    (
        Field::Created,
        "createdat datecreated created createdon createddate creationdate timestamp date",
    ),
    (
        Field::Expires,
        "expiresat expiredat expirein expires expireson expiry expirydate expirytime expiration expirationdate validuntil metavaliduntil",
    ),
    (
        Field::Clicks,
        "visitssummarynonbots clicks engagements visits visitcount visitscount hits totalclicks clickcount",
    ),
    (Field::BotClicks, "visitssummarybots"),
    (Field::Owner, "owner"),
];
pub(crate) const RESTRICTING: [(Field, &str); 8] = [
    (Field::Status, "status linkstatus"),
    (Field::MaybeStatus, "state published"),
    (
        Field::Disabled,
        "disabled isdisabled disabledat inactive deleted isdeleted deletedat paused suspended revoked",
    ),
    (Field::Enabled, "enabled isenabled active isactive live public ispublic"),
    (Field::Blocked, "blocked banned"),
    (
        Field::Password,
        "password haspassword passwordprotected protected secret secretkey pin private isprivate unsafe",
    ),
    (
        Field::Targeting,
        "redirectrules hasredirectrules devicelongurls apple google ios iphoneurl android androidurl geo spliturl testvariants",
    ),
    (Field::Cloaked, "cloaking rewrite"),
];
/// Parts of the names of columns that are not understood, and may keep a link from some or all.
pub(crate) const SUSPECT: &str = "passw passcode secret priva protect restrict disabl deactiv delet expir \
    limit allow block validt validf valids activef startsat maxv maxc maxh maxu validity until visib login signin onetime";
/// Whole names. The dates may as well be a campaign's, whose links should outlast it.
pub(crate) const SUSPECT_WHOLE: &str =
    "ttl start starts startdate starton end ends endsat enddate endson";
pub(crate) const LINKLET_NAMES: [(Field, &str); 3] =
    [(Field::FormerCodes, "formercodes"), (Field::IsAlias, "isalias"), (Field::Id, "id")];
/// These mean the code only beside `target` or `destination`, as in Kutt and a YOURLS plugin.
pub(crate) const CODE_BESIDE_TARGET: (Field, &str) = (Field::Code, "address source url");
/// Beside another column of URLs, `from` and `to` are more likely dates.
pub(crate) const CODE_BESIDE_TO: (Field, &str) = (Field::Code, "from source");

pub(crate) const SHORT_IO_NAMES: [(Field, &str); 2] =
    [(Field::Deletion, "ttl"), (Field::SkipsQuery, "skipqs")];
/// Last words, or whole names, of columns that are not read, and hold no names of links.
pub(crate) const NO_NAMES: &str = "note notes comment comments remark remarks date time updated updatedat \
    modified email count clicks visits utmsource utmmedium utmcampaign";

/// As `--column` spells them, beside the options.
const CHOOSABLE: [(&str, Field); 13] = [
    ("url", Field::Target),
    ("code", Field::Code),
    ("shortUrl", Field::ShortLink),
    ("domain", Field::Domain),
    ("created", Field::Created),
    ("expires", Field::Expires),
    ("clicks", Field::Clicks),
    ("visitsLeft", Field::VisitsLeft),
    ("owner", Field::Owner),
    ("status", Field::Status),
    ("disabled", Field::Disabled),
    ("enabled", Field::Enabled),
    ("password", Field::Password),
];

impl Field {
    /// Each that a user may give to a column, with its name.
    pub(crate) fn choosable() -> impl Iterator<Item = (&'static str, Self)> {
        CHOOSABLE.into_iter().chain(OPTIONS.iter().map(|it| (it.name, Self::Option(it.name))))
    }

    /// By its own name, or by any that a header may have for it.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let name = simple(name);
        let in_headers = NAMES.into_iter().find(|(_, names)| names.split(' ').any(|it| it == name));
        let is_it = |&(own, field): &(&str, Self)| {
            simple(own) == name || in_headers.is_some_and(|it| it.0 == field)
        };
        Self::choosable().find(is_it).map(|(_, field)| field)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::CustomLinks => "more short URLs",
            Self::Deletion => "deletion",
            Self::BotClicks => "botClicks",
            Self::SkipsQuery => "skipping the query",
            Self::FormerCodes => "formerCodes",
            Self::IsAlias => "isAlias",
            Self::Id => "id",
            Self::MaybeStatus => "status, if it is one",
            Self::Blocked => "blocked",
            Self::Cloaked => "cloaking",
            Self::Targeting => "targeting",
            _ => Self::choosable().find(|it| it.1 == self).map_or("", |it| it.0),
        }
    }
}

pub(crate) fn simple(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}
