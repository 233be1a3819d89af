//! From a code to its short URL, and back.

use percent_encoding::utf8_percent_encode;

use super::Code;
use crate::domains::{DomainList, PublicUrl, public_url::ESCAPED};

impl PublicUrl {
    /// On another domain it has the same scheme and port, and no path before the code.
    pub fn short_url(&self, code: &Code) -> String {
        let Some(host) = code.domain() else { return self.with_path(code.as_str()) };
        let name = utf8_percent_encode(code.name(), ESCAPED);
        format!("{}/{name}", self.origin_on(host))
    }

    pub fn origin_on(&self, host: impl std::fmt::Display) -> String {
        let port = self.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}://{host}{port}", self.scheme())
    }

    /// The code in one of its short URLs, typed with or without the scheme.
    pub fn code_in(&self, text: &str) -> Option<Code> {
        let code = Code::from_visit(self.path_of(&self.read_typed(text)?)?)?;
        Some(code.previewed().unwrap_or(code))
    }
}

impl DomainList {
    /// The link that a short URL on any domain names, typed with or without the scheme.
    pub fn code_in(&self, text: &str, public_url: &PublicUrl) -> Option<Code> {
        let elsewhere = || {
            let url = public_url.read_typed(text)?;
            let (domain, path) = self.locate(&url, public_url)?;
            let code = Code::from_visit(path)?;
            Some(code.previewed().unwrap_or(code).on(domain))
        };
        elsewhere().or_else(|| public_url.code_in(text))
    }
}
