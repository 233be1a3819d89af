//! The address that the world reaches Linklet by.

use std::{fmt, str::FromStr};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Host, Url};

use crate::{Host as HostName, Invalid, Target, refuse, text::json_as_text};

/// An http or https URL whose path ends in a slash.
#[derive(Debug, Clone, PartialEq)]
pub struct PublicUrl(Url);
json_as_text!(PublicUrl);

pub(crate) const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/');

impl PublicUrl {
    pub fn with_path(&self, path: &str) -> String {
        format!("{}{}", self.0, utf8_percent_encode(path, ESCAPED))
    }

    pub fn host(&self) -> HostName {
        HostName::from_stored(host(&self.0).unwrap_or_default())
    }

    pub(crate) fn scheme(&self) -> &str {
        self.0.scheme()
    }

    pub(crate) fn port(&self) -> Option<u16> {
        self.0.port()
    }

    /// The path that every route stands below: empty, or such as `/go`.
    pub fn prefix(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }

    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    pub fn is_https(&self) -> bool {
        self.scheme() == "https"
    }

    /// What the names of cookies start with. With `__Host-`, no other host of the same site can set one.
    pub fn cookie_prefix(&self) -> &'static str {
        if self.is_https() { "__Host-" } else { "" }
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.0)
    }

    /// Whether `url` is, or could become, a short URL of this service.
    pub(crate) fn serves(&self, url: &Url) -> bool {
        self.path_of(url).is_some_and(|path| !path.is_empty() && !path.starts_with("-/"))
    }

    pub fn is_short_url(&self, target: &Target) -> bool {
        // Nearly every target is told without parsing it again.
        (self.is_loopback() || target.as_str().contains(host(&self.0).unwrap_or_default()))
            && Url::parse(target.as_str()).is_ok_and(|url| self.serves(&url))
    }

    /// What `target` asks of this service, without a leading slash. `None` if it leads elsewhere.
    pub fn own_path(&self, target: &Target) -> Option<String> {
        self.path_of(&target.as_str().parse().ok()?).map(str::to_owned)
    }

    pub(crate) fn read_typed(&self, text: &str) -> Option<Url> {
        let address = text.split_once("://").map_or(text, |(_, rest)| rest);
        Url::parse(&format!("{}://{address}", self.0.scheme())).ok()
    }

    pub(crate) fn path_of<'a>(&self, url: &'a Url) -> Option<&'a str> {
        let same_host = host(url) == host(&self.0) || (is_loopback(url) && self.is_loopback());
        let below = url.path().strip_prefix(self.0.path());
        let below = below.or((url.path() == self.prefix()).then_some(""));
        below.filter(|_| same_host && url.port() == self.0.port())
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
