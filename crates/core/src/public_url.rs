//! The address that the world reaches Linklet by, and the one source of every short URL.

use std::{fmt, str::FromStr};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Host, Url};

use crate::{Code, Invalid, refuse};

/// An http or https URL whose path ends in a slash.
#[derive(Debug, Clone)]
pub struct PublicUrl(Url);

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/');

impl PublicUrl {
    pub fn short_url(&self, code: &Code) -> String {
        format!("{}{}", self.0, utf8_percent_encode(code.as_str(), ESCAPED))
    }

    /// The path that every route stands below: empty, or such as `/go`.
    pub fn prefix(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }

    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.0)
    }

    /// Whether `url` is, or could become, a short URL of this service.
    pub(crate) fn serves(&self, url: &Url) -> bool {
        let same_host = host(url) == host(&self.0) || (is_loopback(url) && self.is_loopback());
        let below = url.path().strip_prefix(self.0.path());
        let is_page = |path: &str| path.is_empty() || path.starts_with("-/");
        same_host && url.port() == self.0.port() && below.is_some_and(|path| !is_page(path))
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

impl FromStr for PublicUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let web = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(mut url) = web else {
            refuse!("must be an http or https URL, such as https://example.com/go");
        };
        if url.query().is_some() || url.fragment().is_some() || url.authority().contains('@') {
            refuse!("must have no query, fragment or user name");
        }
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        Ok(Self(url))
    }
}

/// The host without the final dot that DNS allows.
pub(crate) fn host(url: &Url) -> Option<&str> {
    url.host_str().map(|host| host.trim_end_matches('.'))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        _ => host(url) == Some("localhost"),
    }
}
