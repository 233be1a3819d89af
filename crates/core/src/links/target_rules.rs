//! The rules that a URL must pass to become a target.

use std::str::FromStr;

use url::{ParseError, Url};

use crate::{
    Invalid, Target,
    domains::{Blocklist, PublicUrl, public_url::host},
    refuse,
    target::EXAMPLE,
};

#[derive(Debug, Clone)]
pub struct TargetRules {
    pub public_url: PublicUrl,
    pub max_bytes: usize,
    pub schemes: Schemes,
    pub blocklist: Blocklist,
}

/// The schemes that a target may have beyond the standard ones.
#[derive(Debug, Clone, Default)]
pub struct Schemes(Vec<String>);

const STANDARD_SCHEMES: [&str; 4] = ["http", "https", "mailto", "tel"];
const DANGEROUS_SCHEMES: [&str; 4] = ["javascript", "data", "vbscript", "file"];

impl TargetRules {
    pub fn check(&self, text: &str) -> Result<Target, Invalid> {
        let url = self.parse(text)?;
        let target = self.check_url(&url)?;
        if self.public_url.serves(&url) {
            return Err(Target::already_short());
        }
        Ok(target)
    }

    /// Lets a short URL of this service pass, so the caller must see that it makes no circle.
    pub fn check_imported(&self, text: &str) -> Result<Target, Invalid> {
        self.check_url(&self.parse(text)?)
    }

    fn check_url(&self, url: &Url) -> Result<Target, Invalid> {
        let scheme = url.scheme();
        if DANGEROUS_SCHEMES.contains(&scheme) {
            refuse!("must not be a {scheme}: URL");
        }
        if !self.schemes.allow(scheme) {
            refuse!(
                "has the scheme {scheme:.40}:, which LINKLET_EXTRA_SCHEMES would have to allow"
            );
        }
        if !url.has_host() && url.path().is_empty() && url.query().is_none() {
            refuse!("has nothing after {scheme}:");
        }
        if !url.username().is_empty() || url.password().is_some() {
            refuse!("must not contain a user name or password");
        }
        let (bytes, limit) = (url.as_str().len(), self.max_bytes);
        if bytes > limit {
            refuse!("is {bytes} bytes once encoded; the limit is {limit} (LINKLET_MAX_URL_BYTES)");
        }
        if let Some(blocked) = host(url).and_then(|host| self.blocklist.find(host)) {
            refuse!("leads to {blocked}, which this service blocks (LINKLET_BLOCKLIST_FILE)");
        }
        Ok(Target::from_stored(url.as_str()))
    }

    /// The form in which `text` would have been stored, even if today's rules refuse it.
    pub fn normalize(&self, text: &str) -> Result<Target, Invalid> {
        Ok(Target::from_stored(self.parse(text)?.as_str()))
    }

    fn parse(&self, text: &str) -> Result<Url, Invalid> {
        let text = text.trim();
        // The WHATWG rules would drop these silently, and so join two pasted lines into one URL.
        if text.contains(['\n', '\r', '\t']) {
            refuse!("must not contain a line break or a tab");
        }
        let url = match Url::parse(text) {
            Ok(url) if self.schemes.allow(url.scheme()) || !is_host_and_port(&url) => Some(url),
            Ok(_) | Err(ParseError::RelativeUrlWithoutBase) => without_scheme(text),
            Err(cause) => refuse!("is not a valid URL ({cause}); one looks like {EXAMPLE}"),
        };
        url.ok_or_else(|| Invalid(format!("is not a URL; one looks like {EXAMPLE}")))
    }
}

/// `example.com:8080/x` parses as a URL whose scheme is `example.com`.
fn is_host_and_port(url: &Url) -> bool {
    let port = url.path().split('/').next();
    !DANGEROUS_SCHEMES.contains(&url.scheme()) && port.is_some_and(|p| p.parse::<u16>().is_ok())
}

/// Reads `example.com/pricing` as https, but not `hello`, `/a/path` or `3.14`.
fn without_scheme(text: &str) -> Option<Url> {
    if text.starts_with(['/', '\\', '.']) {
        return None;
    }
    let url = Url::parse(&format!("https://{text}")).ok()?;
    let host = host(&url)?;
    let plausible = host.contains('.') && (url.domain().is_some() || text.starts_with(host));
    plausible.then_some(url)
}

impl Schemes {
    fn allow(&self, scheme: &str) -> bool {
        STANDARD_SCHEMES.contains(&scheme) || self.0.iter().any(|extra| extra == scheme)
    }
}

impl FromStr for Schemes {
    type Err = Invalid;

    fn from_str(list: &str) -> Result<Self, Invalid> {
        let mut schemes = Vec::new();
        for name in list.split([',', ' ']).filter(|name| !name.is_empty()) {
            let scheme = name.trim_end_matches([':', '/']).to_lowercase();
            if DANGEROUS_SCHEMES.contains(&scheme.as_str()) {
                refuse!("must not hold {scheme}, which is never allowed");
            }
            if !Url::parse(&format!("{scheme}://host")).is_ok_and(|url| url.scheme() == scheme) {
                refuse!("holds {name:?}, which is not a scheme");
            }
            schemes.push(scheme);
        }
        Ok(Self(schemes))
    }
}
