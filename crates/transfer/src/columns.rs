//! Tells the products' exports apart by their columns, and finds each field among them.

use linklet_core::links::options::OPTIONS;

use crate::cells::unguard;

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
    Clicks,
    BotClicks,
    VisitsLeft,
    Owner,
    IsAlias,
    Id,
    // A row may have several of each of these, and all of them count.
    Status,
    /// It may say that a link is off, or hold something else altogether.
    MaybeStatus,
    Disabled,
    Enabled,
    Blocked,
    Password,
    /// Another product's way of sending some visitors elsewhere.
    Targeting,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    Linklet,
    Shlink,
    ShlinkApi,
    Dub,
    Sink,
    Golink,
    /// Bitly, YOURLS, Kutt, Polr, Chhoto and spreadsheets, whose columns say all there is to know.
    Other,
}

pub(crate) struct Columns {
    pub(crate) product: Product,
    pub(crate) found: Vec<Column>,
    pub(crate) ignored: Vec<String>,
    /// Those of the ignored that may restrict a link, each with its place.
    pub(crate) suspects: Vec<(usize, String)>,
    pub(crate) has_alias_column: bool,
}

pub(crate) struct Column {
    pub(crate) field: Field,
    pub(crate) place: usize,
    pub(crate) name: String,
}

/// Names in lower case and without punctuation, the best first. A column goes to the first taker.
const NAMES: [(Field, &str); 21] = [
    (
        Field::Target,
        "longurl destinationurl originalurl targeturl longlink target destination redirectsto redirectto url urls link links long",
    ),
    (
        Field::Code,
        "code shortcode keyword alias customalias aliasoptional slug backhalf shortname short",
    ),
    (Field::ShortLink, "shortlink shorturl bitlink link"),
    (Field::CustomLinks, "customlink custombitlink customlinks custombitlinks"),
    (Field::Domain, "domain shortdomain"),
    (Field::Option("title"), "title description comment"),
    (Field::Option("tags"), "tags tag"),
    (Field::Option("forwardQuery"), "forwardquery redirectwithquery"),
    (Field::Option("startsAt"), "startsat validsince metavalidsince validfrom activefrom"),
    (
        Field::Option("maxVisits"),
        "maxvisits metamaxvisits maxclicks maxhits maxuses maxviews clicklimit visitlimit",
    ),
    (Field::VisitsLeft, "visitsleft"),
    (Field::Option("confirm"), "confirm"),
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
        "expiresat expirein expires expireson expiry expirydate expirytime expiration expirationdate validuntil metavaliduntil",
    ),
    (
        Field::Clicks,
        "visitssummarynonbots clicks engagements visits visitcount visitscount hits totalclicks clickcount",
    ),
    (Field::BotClicks, "visitssummarybots"),
    (Field::Owner, "owner"),
];
const RESTRICTING: [(Field, &str); 7] = [
    (Field::Status, "status linkstatus"),
    (Field::MaybeStatus, "state published"),
    (Field::Disabled, "disabled isdisabled inactive deleted isdeleted paused suspended revoked"),
    (Field::Enabled, "enabled isenabled active isactive live public ispublic"),
    (Field::Blocked, "blocked banned"),
    (
        Field::Password,
        "password haspassword passwordprotected protected secret secretkey pin private isprivate unsafe",
    ),
    (
        Field::Targeting,
        "redirectrules hasredirectrules devicelongurls apple google ios android geo",
    ),
];
/// Parts of the names of columns that are not understood, and may keep a link from some or all.
const SUSPECT: &str = "passw passcode secret priva protect restrict disabl deactiv delet expir \
    limit allow block validt validf valids activef startsat maxv maxc maxh maxu validity until visib login signin onetime";
/// These may as well be a campaign's, whose links should outlast it.
const SUSPECT_DATES: &str = "start starts startdate starton end ends endsat enddate endson";
const LINKLET_NAMES: [(Field, &str); 2] = [(Field::IsAlias, "isalias"), (Field::Id, "id")];
/// These mean the code only beside `target` or `destination`, as in Kutt and a YOURLS plugin.
const CODE_BESIDE_TARGET: (Field, &str) = (Field::Code, "address source key url");

impl Columns {
    /// `None` if this is no header: it names no column of URLs.
    pub(crate) fn of(header: &[&str], passed_over: &[String]) -> Option<Self> {
        let is_wanted = |name: &String| passed_over.iter().all(|other| simple(other) != *name);
        let names = header.iter().map(|name| Some(simple(name)).filter(is_wanted));
        let names: Vec<_> = names.map(Option::unwrap_or_default).collect();
        let has =
            |wanted: &[&str]| wanted.iter().all(|wanted| names.iter().any(|name| name == wanted));
        let product = match () {
            () if has(&["isalias", "redirectstatus"]) => Product::Linklet,
            () if has(&["shortcode", "metavaliduntil"]) => Product::ShlinkApi,
            // A sheet for Shlink's own import has these two as well, but is typed by hand.
            () if has(&["shortcode", "longurl"])
                && (has(&["shorturl"]) || header.contains(&"shortCode")) =>
            {
                Product::Shlink
            }
            () if has(&["shortlink", "destinationurl"]) => Product::Dub,
            () if has(&["slug", "url", "updatedat"]) => Product::Sink,
            () if has(&["short", "long", "created", "owner"]) => Product::Golink,
            () => Product::Other,
        };
        let options = OPTIONS.iter().map(|option| (Field::Option(option.name), option.name));
        let own = LINKLET_NAMES.into_iter().chain(options).filter(|_| product == Product::Linklet);
        let beside = (has(&["target"]) || has(&["destination"])).then_some(CODE_BESIDE_TARGET);
        let single = NAMES.into_iter().chain(own).chain(beside).map(|names| (names, false));
        let mut found: Vec<Column> = Vec::new();
        for ((field, wanted), takes_all) in single.chain(RESTRICTING.map(|names| (names, true))) {
            for wanted in wanted.split(' ') {
                for (place, _) in
                    names.iter().enumerate().filter(|it| it.1.eq_ignore_ascii_case(wanted))
                {
                    if found.iter().all(|it| it.place != place && (takes_all || it.field != field))
                    {
                        found.push(Column { field, place, name: header[place].trim().to_owned() });
                    }
                }
            }
        }
        let unused = (0..header.len()).filter(|place| found.iter().all(|it| it.place != *place));
        let unused = unused.map(|place| (place, header[place].trim().to_owned()));
        let unused: Vec<_> = unused.filter(|(_, name)| !name.is_empty()).collect();
        let is_suspect = |(place, _): &(usize, String)| {
            SUSPECT.split(' ').any(|part| names[*place].contains(part))
                || SUSPECT_DATES.split(' ').any(|whole| names[*place] == whole)
        };
        found.iter().any(|column| column.field == Field::Target).then(|| Self {
            product,
            found,
            ignored: unused.iter().map(|(_, name)| name.clone()).collect(),
            suspects: unused.into_iter().filter(is_suspect).collect(),
            has_alias_column: has(&["alias"]),
        })
    }

    pub(crate) fn place_of(&self, field: Field) -> Option<usize> {
        self.found.iter().find(|column| column.field == field).map(|column| column.place)
    }

    pub(crate) fn has(&self, field: Field) -> bool {
        self.place_of(field).is_some()
    }
}

impl Column {
    /// Its cell in `row`, unless that is empty.
    pub(crate) fn cell<'a>(&self, row: &[&'a str]) -> Option<&'a str> {
        Some(unguard(row.get(self.place)?.trim())).filter(|cell| !cell.is_empty())
    }
}

impl std::fmt::Display for Column {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.field {
            Field::Option(option) => {
                write!(f, "{:?} as {}{}", self.name, option[..1].to_uppercase(), &option[1..])
            }
            field => write!(f, "{:?} as {field:?}", self.name),
        }
    }
}

pub(crate) fn simple(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}
