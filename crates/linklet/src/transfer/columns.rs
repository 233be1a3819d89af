//! Tells the products' exports apart by their columns, and finds each field among them.

use super::cells::unguard;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Field {
    Target,
    Code,
    /// A whole short URL, which stands in for the code and the domain.
    ShortLink,
    /// Further short URLs of the same link.
    CustomLinks,
    Domain,
    Title,
    Tags,
    Created,
    Expires,
    Clicks,
    Status,
    Password,
    Owner,
    IsAlias,
    RedirectStatus,
    ForwardQuery,
    Disabled,
    Blocked,
    Id,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Product {
    Linklet,
    Shlink,
    Dub,
    /// Bitly, YOURLS, Kutt and spreadsheets, whose columns say all there is to know.
    Other,
}

pub(super) struct Columns {
    pub(super) product: Product,
    found: Vec<(Field, usize, String)>,
    ignored: Vec<String>,
    has_alias_column: bool,
}

/// Names in lower case and without punctuation, the best first. A column goes to the first taker.
const NAMES: [(Field, &str); 13] = [
    (
        Field::Target,
        "longurl destinationurl originalurl targeturl longlink target destination redirectsto redirectto url urls link links",
    ),
    (
        Field::Code,
        "code shortcode keyword alias customalias aliasoptional slug backhalf shortname short",
    ),
    (Field::ShortLink, "shortlink shorturl bitlink link"),
    (Field::CustomLinks, "customlink custombitlink customlinks custombitlinks"),
    (Field::Domain, "domain"),
    (Field::Title, "title description"),
    (Field::Tags, "tags tag"),
    (
        Field::Created,
        "createdat datecreated created createdon createddate creationdate timestamp date",
    ),
    (
        Field::Expires,
        "expiresat expirein expires expireson expiry expirydate expiration expirationdate validuntil",
    ),
    (Field::Clicks, "clicks engagements visits visitcount hits totalclicks clickcount"),
    (Field::Status, "status"),
    (Field::Password, "password"),
    (Field::Blocked, "blocked banned"),
];
const LINKLET_NAMES: [(Field, &str); 6] = [
    (Field::Owner, "owner"),
    (Field::IsAlias, "isalias"),
    (Field::RedirectStatus, "redirectstatus"),
    (Field::ForwardQuery, "forwardquery"),
    (Field::Disabled, "disabled"),
    (Field::Id, "id"),
];
/// These mean the code only beside `target` or `destination`, as in Kutt and a YOURLS plugin.
const CODE_BESIDE_TARGET: (Field, &str) = (Field::Code, "address source key url");

impl Columns {
    /// `None` if this is no header: it names no column of URLs.
    pub(super) fn of(header: &[&str]) -> Option<Self> {
        let simple = |name: &&str| {
            name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
        };
        let names: Vec<_> = header.iter().map(simple).collect();
        let has =
            |wanted: &[&str]| wanted.iter().all(|wanted| names.iter().any(|name| name == wanted));
        let product = match () {
            () if has(&["isalias", "redirectstatus"]) => Product::Linklet,
            () if has(&["shortcode", "longurl"]) => Product::Shlink,
            () if has(&["shortlink", "destinationurl"]) => Product::Dub,
            () => Product::Other,
        };
        let own = LINKLET_NAMES.into_iter().filter(|_| product == Product::Linklet);
        let mut found: Vec<(Field, usize, String)> = Vec::new();
        for (field, wanted) in NAMES
            .into_iter()
            .chain(own)
            .chain((has(&["target"]) || has(&["destination"])).then_some(CODE_BESIDE_TARGET))
        {
            let mut places =
                wanted.split(' ').filter_map(|wanted| names.iter().position(|name| name == wanted));
            let free = places
                .find(|place| found.iter().all(|taken| taken.0 != field && taken.1 != *place));
            found.extend(free.map(|place| (field, place, header[place].trim().to_owned())));
        }
        let has_target = found.iter().any(|(field, ..)| *field == Field::Target);
        let unused = header
            .iter()
            .enumerate()
            .filter(|(place, _)| found.iter().all(|taken| taken.1 != *place));
        let ignored = unused
            .map(|(_, name)| name.trim().to_owned())
            .filter(|name| !name.is_empty())
            .collect();
        has_target.then(|| Self { product, found, ignored, has_alias_column: has(&["alias"]) })
    }

    pub(super) fn len(&self) -> usize {
        self.found.len()
    }

    pub(super) fn has(&self, field: Field) -> bool {
        self.found.iter().any(|found| found.0 == field)
    }

    pub(super) fn has_alias_column(&self) -> bool {
        self.has_alias_column
    }

    /// The name of the field's column and its cell in `row`, unless that is empty.
    pub(super) fn get<'a>(&'a self, field: Field, row: &[&'a str]) -> Option<(&'a str, &'a str)> {
        let (_, place, name) = self.found.iter().find(|found| found.0 == field)?;
        Some((&**name, unguard(row.get(*place)?.trim()))).filter(|(_, cell)| !cell.is_empty())
    }
}

/// Told to the user, so that no column is misread or passed over unseen.
impl std::fmt::Display for Columns {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let read: Vec<_> =
            self.found.iter().map(|(field, _, name)| format!("{name:?} as {field:?}")).collect();
        write!(f, "Reading {}.", read.join(", "))?;
        if self.ignored.is_empty() { Ok(()) } else { write!(f, " Ignoring {:?}.", self.ignored) }
    }
}
