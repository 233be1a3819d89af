//! Where a link leads.

use std::str::FromStr;

use arcstr::ArcStr;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Digest, Invalid, refuse, text::stored_as_text};

/// A URL as the WHATWG rules write it: ASCII, and fit to be a `Location` header as it stands.
/// Deserialising one checks nothing, like [`Target::from_stored`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target(ArcStr);
stored_as_text!(Target);

pub(crate) const EXAMPLE: &str = "https://example.com/page";

impl Target {
    pub(crate) fn into_shared(self) -> ArcStr {
        self.0
    }

    /// Why no link may lead to another.
    pub fn already_short() -> Invalid {
        Invalid("is already a short URL of this service; give the address that it leads to".into())
    }

    /// As a browser's address bar shows it: the host in its own script, and nothing escaped.
    pub fn readable(&self) -> String {
        let text = percent_decode_str(&self.0).decode_utf8_lossy();
        let url = text.contains("xn--").then(|| Url::parse(&self.0).ok()).flatten();
        match url.as_ref().and_then(Url::host_str) {
            Some(host) => text.replacen(host, &url::quirks::domain_to_unicode(host), 1),
            None => text.into_owned(),
        }
    }

    /// A short stand-in for an index to hold. Two targets may share one.
    pub fn hash(&self) -> i64 {
        Digest::of(&[self.0.as_bytes()]).number() as i64
    }
}

/// For an address from the operator, which the rules for links do not bind.
impl FromStr for Target {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self(url.as_str().into())),
            _ => refuse!("must be a URL such as {EXAMPLE}"),
        }
    }
}
