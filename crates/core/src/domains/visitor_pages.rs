//! How a domain shows itself on the pages that its visitors see.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Color, Logo};
use crate::{Host, Invalid, refuse, text::json_as_text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct VisitorPages {
    pub name: Option<String>,
    pub logo: Option<Logo>,
    pub color: Option<Color>,
    pub abuse_contact: Option<AbuseContact>,
}

/// An email address, or the URL of a web page.
#[derive(Debug, Clone, PartialEq)]
pub struct AbuseContact(String);
json_as_text!(AbuseContact);

impl AbuseContact {
    const MAX_BYTES: usize = 1024;

    pub fn url(&self) -> String {
        if self.0.contains("://") { self.0.clone() } else { format!("mailto:{}", self.0) }
    }
}

impl FromStr for AbuseContact {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let page = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let email = || {
            let (name, host) = text.trim_start_matches("mailto:").split_once('@')?;
            let is_plain =
                name.bytes().all(|it| it.is_ascii_alphanumeric() || b"._+-".contains(&it));
            let host = host.parse::<Host>().ok().filter(|_| is_plain && !name.is_empty())?;
            Some(format!("{name}@{host}"))
        };
        match page.map(String::from).or_else(email) {
            Some(contact) if contact.len() <= Self::MAX_BYTES => Ok(Self(contact)),
            _ => refuse!(
                "must be an email address, or a URL that starts with https://, of up to {} bytes",
                Self::MAX_BYTES
            ),
        }
    }
}

impl fmt::Display for AbuseContact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
