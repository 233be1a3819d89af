//! The cookies of signing in. No script can read them, and no other site can send them with a write.

use std::time::Duration;

use axum::http::{
    HeaderMap, HeaderName,
    header::{COOKIE, SET_COOKIE},
};
use cookie::{Cookie, SameSite};
use linklet_core::access::Session;

use super::api::Api;

pub(crate) const SESSION: &str = Session::COOKIE;

impl Api {
    pub(crate) fn cookie(&self, headers: &HeaderMap, name: &str) -> Option<String> {
        let (name, lines) = (self.cookie_name(name), headers.get_all(COOKIE).iter());
        let mut all = lines
            .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())))
            .flatten();
        all.find(|it| it.name() == name).map(|it| it.value().into())
    }

    /// A lifetime of zero deletes it.
    pub(crate) fn set_cookie(
        &self,
        name: &str,
        value: &str,
        lifetime: Duration,
    ) -> (HeaderName, String) {
        let cookie = Cookie::build((self.cookie_name(name), value))
            .path("/")
            .http_only(true)
            .secure(self.public_url.is_https())
            // With `Strict`, the browser would leave it out on its way back from the provider.
            .same_site(SameSite::Lax)
            .max_age(lifetime.try_into().unwrap_or_default());
        (SET_COOKIE, cookie.to_string())
    }

    fn cookie_name(&self, name: &str) -> String {
        format!("{}{name}", self.public_url.cookie_prefix())
    }
}
