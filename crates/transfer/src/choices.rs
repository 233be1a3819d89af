//! What a user can say about a file, on the command line and in the API.

use std::{str::FromStr, sync::Arc};

use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use linklet_core::{
    Host, Invalid, Owner,
    domains::DomainList,
    links::{CodeStyle, Lifetimes, TargetRules},
    refuse,
};

use crate::fields::{Field, simple};

/// How to read a file.
pub struct Rules {
    pub targets: TargetRules,
    pub lifetimes: Lifetimes,
    pub code_style: CodeStyle,
    pub choices: Choices,
    /// Those that are here already.
    pub domains: Arc<DomainList>,
    /// A workbook is held in memory.
    pub max_workbook_bytes: u64,
}

impl Rules {
    /// The import sees to the domains, and to the limit for its caller.
    pub fn new(
        targets: TargetRules,
        lifetimes: Lifetimes,
        code_style: CodeStyle,
        choices: Choices,
    ) -> Self {
        // A sheet's million rows of links take about half of this.
        let max_workbook_bytes = 200 << 20;
        Self {
            targets,
            lifetimes,
            code_style,
            choices,
            domains: Arc::default(),
            max_workbook_bytes,
        }
    }
}

#[derive(Clone, Default, clap::Args)]
pub struct Choices {
    /// Whose links they become [default: the file's owners, or else admin]
    #[arg(long)]
    pub owner: Option<Owner>,
    /// Put each link on its own short domain, which is made if need be
    #[arg(long)]
    pub keep_domains: bool,
    /// Put the links of one domain on another, which answers for both. Leave OLD out for
    /// rows that name no host, or NEW for the default domain
    #[arg(long, value_name = "OLD=NEW")]
    pub map_domain: Vec<Mapping>,
    /// Take only the links of this short domain
    #[arg(long, value_parser = Host::of_reference)]
    pub domain: Option<Host>,
    /// Whether links pass a visit's query on [default: the file's column, or as its product does]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", require_equals = true)]
    pub forward_query: Option<bool>,
    /// How to read a date such as 01/02/2026: dmy or mdy
    #[arg(long, value_name = "ORDER")]
    pub dates: Option<DateOrder>,
    /// That of times without an offset, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    pub timezone: Option<Zone>,
    /// Read this column as that field, as in code=Label. With code= every link gets a new name
    #[arg(long, value_name = "FIELD=NAME")]
    pub column: Vec<ColumnChoice>,
    /// Let the links work in any letter case, as they did at their source
    #[arg(long)]
    pub ignore_case: bool,
    /// Go on, and end well, although the import has said that something cannot come in
    #[arg(long)]
    pub accept_losses: bool,
    /// Pass over this column, even if it seems to restrict a link
    #[arg(long, value_name = "NAME")]
    pub ignore_column: Vec<String>,
    /// The file's encoding, if it is not UTF-8 and has no byte-order mark
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<Charset>,
    /// Read each line as one URL, whatever is in it
    #[arg(long)]
    pub plain: bool,
}

impl Choices {
    /// As the parameters of `POST /v1/import`.
    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        let list = |items: Vec<String>| Some(items.join(",")).filter(|it| !it.is_empty());
        let flag = |is_on: bool| is_on.then(|| "true".to_owned());
        let host = |host: &Option<Host>| host.as_ref().map(Host::to_string).unwrap_or_default();
        let mappings =
            self.map_domain.iter().map(|it| format!("{}={}", host(&it.old), host(&it.new)));
        let columns = self.column.iter().map(|it| format!("{}={}", it.field.name(), it.column));
        let dates = |order| if order == DateOrder::Dmy { "dmy" } else { "mdy" }.to_owned();
        let all = [
            ("owner", self.owner.as_ref().map(Owner::to_string)),
            ("keepDomains", flag(self.keep_domains)),
            ("mapDomain", list(mappings.collect())),
            ("domain", self.domain.as_ref().map(Host::to_string)),
            ("forwardQuery", self.forward_query.map(|it| it.to_string())),
            ("dates", self.dates.map(dates)),
            ("timezone", self.timezone.as_ref().and_then(|it| Some(it.0.iana_name()?.to_owned()))),
            ("column", list(columns.collect())),
            ("ignoreCase", flag(self.ignore_case)),
            ("acceptLosses", flag(self.accept_losses)),
            ("ignoreColumn", list(self.ignore_column.iter().map(|it| simple(it)).collect())),
            ("encoding", self.encoding.map(|it| it.0.name().to_owned())),
            ("plain", flag(self.plain)),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

#[derive(Clone)]
pub struct ColumnChoice {
    pub(crate) field: Field,
    /// In lower case and without punctuation. Empty for no column at all.
    pub(crate) column: String,
}

#[derive(Clone)]
pub struct Mapping {
    /// `None` for rows that name no host.
    pub(crate) old: Option<Host>,
    /// `None` is the default domain.
    pub(crate) new: Option<Host>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Clone)]
pub struct Zone(pub(crate) TimeZone);

#[derive(Clone, Copy)]
pub struct Charset(pub(crate) &'static Encoding);

impl FromStr for Mapping {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let Some((old, new)) = text.split_once('=') else {
            refuse!("must be two hosts, as in old.example.com=new.example.com");
        };
        let host =
            |text: &str| (!text.trim().is_empty()).then(|| Host::of_reference(text)).transpose();
        Ok(Self { old: host(old)?, new: host(new)? })
    }
}

impl FromStr for ColumnChoice {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let Some((field, column)) =
            text.split_once('=').and_then(|(it, name)| Some((Field::named(it)?, name)))
        else {
            let fields: Vec<_> = Field::choosable().map(|(name, _)| name).collect();
            refuse!(
                "must be a field and a column, as in code=Label. The fields are {}",
                fields.join(", ")
            );
        };
        if simple(column).is_empty() && !column.trim().is_empty() {
            refuse!("needs a column with a letter or a digit in its name; rename {column:?}");
        }
        Ok(Self { field, column: simple(column) })
    }
}

impl FromStr for DateOrder {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match &*text.to_lowercase() {
            "dmy" => Ok(Self::Dmy),
            "mdy" => Ok(Self::Mdy),
            _ => refuse!("must be dmy, for the day first, or mdy"),
        }
    }
}

impl FromStr for Zone {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let unknown = |_| Invalid("must be a time zone such as Europe/Berlin".into());
        TimeZone::get(text.trim()).map(Self).map_err(unknown)
    }
}

impl FromStr for Charset {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let unknown = || Invalid("must be an encoding such as windows-1252 or utf-16le".into());
        Encoding::for_label(text.as_bytes()).map(Self).ok_or_else(unknown)
    }
}
