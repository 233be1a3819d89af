//! A host name, in the one form in which it is compared.

use std::{fmt, str::FromStr};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::{Invalid, refuse};

/// In lower case and ASCII, without a port or a final dot.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Host(CompactString);

impl Host {
    /// Reads a `Host` header, in any case or script. It may be an IP address.
    pub fn of_authority(text: &str) -> Option<Self> {
        let text = text.trim();
        let has_port = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
        let name = text.rsplit_once(':').filter(has_port).map_or(text, |(name, _)| name);
        let name = name.strip_suffix('.').unwrap_or(name);
        if !name.is_empty() && name.bytes().all(|byte| byte == b'.' || is_in_label(byte)) {
            return Some(Self(name.into()));
        }
        Some(Self(url::Host::parse(name).ok()?.to_string().trim_end_matches('.').into()))
    }

    /// Reads how someone refers to a domain: by its host, or by the URL of its home page.
    pub fn of_reference(text: &str) -> Result<Self, Invalid> {
        let authority = text.split_once("://").map_or(text, |(_, rest)| rest);
        Self::of_authority(authority.trim().trim_end_matches('/'))
            .ok_or_else(|| Invalid(NOT_A_HOST.into()))
    }

    /// Whether it is a name in DNS, as a domain's host must be.
    pub fn is_name(&self) -> bool {
        let is_label = |it: &str| (1..=63).contains(&it.len()) && it.bytes().all(is_in_label);
        self.0.len() <= 253
            && self.0.split('.').all(is_label)
            && matches!(url::Host::parse(&self.0), Ok(url::Host::Domain(_)))
    }

    /// `None` if it does not start so.
    pub(crate) fn without_www(&self) -> Option<Self> {
        self.0.strip_prefix("www.").map(Self::from_stored)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn from_stored(text: &str) -> Self {
        Self(text.into())
    }
}

const NOT_A_HOST: &str = "must be a host name such as go.example.com";

fn is_in_label(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-'
}

/// The host of a new domain.
impl FromStr for Host {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match Self::of_authority(text) {
            Some(host) if host.is_name() && !text.contains(':') => Ok(host),
            _ => refuse!("{NOT_A_HOST}, without a scheme, a port or a path"),
        }
    }
}

impl TryFrom<String> for Host {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        // It may be an IP address, as the default domain's host can be.
        Self::of_authority(&text)
            .filter(|host| *host.as_str() == text)
            .map_or_else(|| text.parse(), Ok)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
