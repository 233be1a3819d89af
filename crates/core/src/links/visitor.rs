//! What rules can ask about a visitor.

use std::{fmt, str::FromStr};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::{ClientAddress, Invalid, refuse};

/// What is `None` is not known, and meets no condition.
#[derive(Debug, Clone, Copy, Default)]
pub struct Visitor<'a> {
    pub device: Option<Device>,
    pub os: Option<System>,
    pub country: Option<Country>,
    /// The one that the visitor likes best: see [`Language::preferred_in`].
    pub language: Option<&'a str>,
    /// These two pick a share of a split.
    pub address: Option<ClientAddress>,
    pub agent: &'a [u8],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Device {
    Desktop,
    Mobile,
    Tablet,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum System {
    Android,
    Ios,
    Windows,
    Macos,
    Linux,
    Chromeos,
}

/// Two capitals, as in ISO 3166.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Country([u8; 2]);

/// A tag such as `de` or `pt-BR`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Language(CompactString);

impl Device {
    pub const ALL: [Self; 3] = [Self::Desktop, Self::Mobile, Self::Tablet];
    pub const NAMES: [&str; 3] = ["desktop", "mobile", "tablet"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

impl System {
    pub const ALL: [Self; 6] =
        [Self::Android, Self::Ios, Self::Windows, Self::Macos, Self::Linux, Self::Chromeos];
    pub const NAMES: [&str; 6] = ["android", "ios", "windows", "macos", "linux", "chromeos"];
}

impl Country {
    /// `None` also for `XX`, which CDNs write where they do not know.
    pub fn of(code: &[u8]) -> Option<Self> {
        let code = <[u8; 2]>::try_from(code).ok()?.map(|letter| letter.to_ascii_uppercase());
        (code.iter().all(u8::is_ascii_uppercase) && code != *b"XX").then_some(Self(code))
    }
}

impl Language {
    /// The first of the best in an `Accept-Language` header. The others are only fallbacks.
    pub fn preferred_in(header: &str) -> Option<&str> {
        Self::best_in(header, |tag| Some(tag).filter(|tag| !tag.is_empty()))
    }

    /// What `offer` gives for the best tag for which it has anything.
    pub fn best_in<'a, T>(header: &'a str, offer: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let mut best = (None, 0.0);
        for item in header.split(',') {
            let (tag, weight) = item.split_once(';').unwrap_or((item, "q=1"));
            let weight = weight.split_once('=').and_then(|(_, q)| q.trim().parse::<f32>().ok());
            if let Some(weight) = weight.filter(|&it| it > best.1)
                && let Some(offered) = offer(tag.trim())
            {
                best = (Some(offered), weight);
            }
            if best.1 >= 1.0 {
                break;
            }
        }
        best.0
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `es` covers `es-MX`, but not the other way round.
    pub(super) fn covers(&self, tag: &str) -> bool {
        tag.split_at_checked(self.0.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(&self.0) && (rest.is_empty() || rest.starts_with('-'))
        })
    }
}

fn named<T: Copy>(text: &str, names: &[&str], values: &[T]) -> Result<T, Invalid> {
    match names.iter().position(|name| name.eq_ignore_ascii_case(text.trim())) {
        Some(place) => Ok(values[place]),
        None => refuse!("must be one of {}, not {:?}", names.join(", "), format!("{text:.40}")),
    }
}

impl FromStr for Device {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        named(text, &Self::NAMES, &Self::ALL)
    }
}

impl FromStr for System {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        named(text, &Self::NAMES, &Self::ALL)
    }
}

impl FromStr for Country {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match Self::of(text.trim().as_bytes()) {
            Some(Self([b'U', b'K'])) => refuse!("must be GB for the United Kingdom"),
            Some(country) => Ok(country),
            None => refuse!("must be two letters, such as DE, not {:?}", format!("{text:.40}")),
        }
    }
}

impl FromStr for Language {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let parts: Vec<_> = text.trim().split(['-', '_']).collect();
        let is_part = |it: &&str| {
            (1..=8).contains(&it.len()) && it.bytes().all(|b| b.is_ascii_alphanumeric())
        };
        if !(2..=3).contains(&parts[0].len()) || parts.len() > 4 || !parts.iter().all(is_part) {
            refuse!("must be a tag such as de or pt-BR, not {:?}", format!("{text:.40}"));
        }
        let in_usual_case = |(place, part): (usize, &&str)| match (place, part.len()) {
            (1.., 2) => part.to_uppercase(),
            (1.., 4) => part[..1].to_uppercase() + &part[1..].to_lowercase(),
            _ => part.to_lowercase(),
        };
        Ok(Self(parts.iter().enumerate().map(in_usual_case).collect::<Vec<_>>().join("-").into()))
    }
}

macro_rules! deserialized_from_text {
    ($($name:ident),*) => {$(
        impl TryFrom<String> for $name {
            type Error = Invalid;

            fn try_from(text: String) -> Result<Self, Invalid> {
                text.parse()
            }
        }
    )*};
}
deserialized_from_text!(Device, System, Country, Language);

impl fmt::Display for Country {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(&self.0).fmt(f)
    }
}

impl From<Country> for String {
    fn from(country: Country) -> Self {
        country.to_string()
    }
}
