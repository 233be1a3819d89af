//! What a user can say about a file, on the command line and in the API.

use std::str::FromStr;

use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use linklet_core::{
    Host, Invalid, Owner,
    links::{CodeStyle, Lifetimes, TargetRules},
    refuse,
};

/// How to read a file.
pub struct Rules {
    pub targets: TargetRules,
    pub lifetimes: Lifetimes,
    pub code_style: CodeStyle,
    pub choices: Choices,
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
