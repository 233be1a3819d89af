//! Tells the products' exports apart by their columns, and finds each field among them.

use linklet_core::links::options::OPTIONS;

use crate::{
    cells::unguard,
    choices::Choices,
    fields::{
        CODE_BESIDE_TARGET, CODE_BESIDE_TO, Field, LINKLET_NAMES, NAMES, NO_NAMES, RESTRICTING,
        SHORT_IO_NAMES, SUSPECT, SUSPECT_WHOLE, simple,
    },
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    Linklet,
    Shlink,
    ShlinkApi,
    Dub,
    DubApi,
    ShortIo,
    Rebrandly,
    Polr,
    Sink,
    Golink,
    /// Bitly, YOURLS, Kutt, Chhoto and spreadsheets, whose columns say all there is to know.
    Other,
}

pub(crate) struct Columns {
    pub(crate) product: Product,
    pub(crate) found: Vec<Column>,
    /// Each with its place.
    pub(crate) ignored: Vec<(usize, String)>,
    /// Those of the ignored that may restrict a link.
    pub(crate) suspects: Vec<(usize, String)>,
    /// Where no column gives the links' names, those of the ignored that could. Some have no header.
    pub(crate) may_be_names: Vec<(usize, String)>,
    pub(crate) has_alias_column: bool,
}

pub(crate) struct Column {
    pub(crate) field: Field,
    pub(crate) place: usize,
    pub(crate) name: String,
}

impl Product {
    fn of(header: &[&str], has: impl Fn(&[&str]) -> bool) -> Self {
        match () {
            () if has(&["isalias", "redirectstatus"]) => Self::Linklet,
            () if has(&["shortcode", "metavaliduntil"]) => Self::ShlinkApi,
            // A sheet for Shlink's own import has these two as well, but is typed by hand.
            () if has(&["shortcode", "longurl"])
                && (has(&["shorturl"]) || header.contains(&"shortCode")) =>
            {
                Self::Shlink
            }
            () if has(&["shortlink", "destinationurl"]) => Self::Dub,
            () if has(&["shortlink", "key", "url"]) => Self::DubApi,
            () if has(&["originalurl", "path"]) => Self::ShortIo,
            () if has(&["slashtag"]) => Self::Rebrandly,
            () if has(&["shorturl", "longurl"])
                && (has(&["secretkey"]) || has(&["isdisabled"])) =>
            {
                Self::Polr
            }
            () if has(&["slug", "url", "updatedat"]) => Self::Sink,
            () if has(&["short", "long", "created", "owner"]) => Self::Golink,
            () => Self::Other,
        }
    }

    /// Where no column says.
    pub(crate) fn forwards_query(self) -> bool {
        matches!(
            self,
            Self::Shlink
                | Self::ShlinkApi
                | Self::Dub
                | Self::DubApi
                | Self::ShortIo
                | Self::Golink
        )
    }
}

impl Columns {
    /// `None` if this is no header: it names no column of URLs.
    pub(crate) fn of(header: &[&str], choices: &Choices) -> Option<Self> {
        Some(Self::whatever(header, choices)).filter(|columns| columns.has(Field::Target))
    }

    /// Also where it has no column of URLs.
    pub(crate) fn whatever(header: &[&str], choices: &Choices) -> Self {
        let mut names: Vec<_> = header.iter().map(|name| simple(name)).collect();
        let has =
            |wanted: &[&str]| wanted.iter().all(|wanted| names.iter().any(|name| name == wanted));
        let (product, has_alias_column) = (Product::of(header, has), has(&["alias"]));
        let mut other_targets = NAMES[0].1.split(' ').filter(|it| *it != "to");
        let beside = match has(&["to"]) && !other_targets.any(|it| has(&[it])) {
            true => Some(CODE_BESIDE_TO),
            false => (has(&["target"]) || has(&["destination"])).then_some(CODE_BESIDE_TARGET),
        };
        let column =
            |field, place: usize| Column { field, place, name: header[place].trim().to_owned() };

        let mut found = Vec::new();
        for choice in choices.column.iter().rev().filter(|it| !it.column.is_empty()) {
            let place = names.iter().position(|name| *name == choice.column);
            found.extend(place.map(|place| column(choice.field, place)));
            place.into_iter().for_each(|place| names[place].clear());
        }
        let passed_over: Vec<_> = choices.ignore_column.iter().map(|name| simple(name)).collect();
        // Rebrandly's links redirect whether or not they are "public".
        let is_passed_over = |name: &&mut String| {
            passed_over.contains(name) || (product == Product::Rebrandly && *name == "ispublic")
        };
        names.iter_mut().filter(is_passed_over).for_each(String::clear);
        let is_left_out =
            |field| choices.column.iter().any(|it| it.field == field && it.column.is_empty());

        let options = OPTIONS.iter().map(|option| (Field::Option(option.name), option.name));
        let own = LINKLET_NAMES.into_iter().chain(options).filter(|_| product == Product::Linklet);
        let own = own.chain(SHORT_IO_NAMES.into_iter().filter(|_| product == Product::ShortIo));
        let single = NAMES.into_iter().chain(own).chain(beside).filter(|it| !is_left_out(it.0));
        for ((field, wanted), takes_all) in
            single.map(|it| (it, false)).chain(RESTRICTING.map(|it| (it, true)))
        {
            for wanted in wanted.split(' ') {
                for (place, _) in
                    names.iter().enumerate().filter(|it| it.1.eq_ignore_ascii_case(wanted))
                {
                    if found
                        .iter()
                        .all(|it: &Column| it.place != place && (takes_all || it.field != field))
                    {
                        found.push(column(field, place));
                    }
                }
            }
        }

        let unused = (0..header.len()).filter(|place| found.iter().all(|it| it.place != *place));
        let unused: Vec<_> = unused.map(|place| (place, header[place].trim().to_owned())).collect();
        let those = |is_one: &dyn Fn(&str, &str) -> bool| {
            unused.iter().filter(|(place, name)| is_one(name, &names[*place])).cloned().collect()
        };
        let has_names = is_left_out(Field::Code)
            || found
                .iter()
                .any(|it| matches!(it.field, Field::Code | Field::ShortLink | Field::CustomLinks));
        let is_suspect = |name: &str| {
            SUSPECT.split(' ').any(|part| name.contains(part))
                || SUSPECT_WHOLE.split(' ').any(|whole| name == whole)
        };
        let holds_no_names = |written: &str, name: &str| {
            let last_word = simple(written.rsplit([' ', '_', '-']).next().unwrap_or_default());
            name.is_empty() || NO_NAMES.split(' ').any(|it| it == name || it == last_word)
        };
        Self {
            product,
            ignored: those(&|written, _| !written.is_empty()),
            suspects: those(&|_, name| is_suspect(name)),
            may_be_names: those(&|written, name| {
                !has_names && (written.is_empty() || !holds_no_names(written, name))
            }),
            found,
            has_alias_column,
        }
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
