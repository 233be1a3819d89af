//! How long browsers and shared caches may keep a redirect. Never past the link's expiry.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, header::CACHE_CONTROL};
use linklet_core::{Route, Time};
use linklet_serve::Settings;

pub(crate) struct Caching {
    shared: Duration,
    while_failing: Duration,
}

/// For a permanent redirect, and so how late a browser may see an edit of one.
const IN_BROWSERS: Duration = Duration::from_secs(3600);
const NO_STORE: HeaderValue = HeaderValue::from_static("no-store");

impl Caching {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self { shared: settings.cdn_lifetime, while_failing: settings.cdn_stale }
    }

    pub(crate) fn allow(&self, route: &Route, now: Time, headers: &mut HeaderMap) {
        let left = route.expires_at.map_or(Duration::MAX, |end| end.since(now));
        let private = if route.status.is_permanent() { left.min(IN_BROWSERS).as_secs() } else { 0 };
        // Caches count in whole seconds and round up, so the last second is left out.
        let left = left.as_secs().saturating_sub(1);
        let shared = left.min(self.shared.as_secs());
        let value = |text: String| text.try_into().unwrap_or(NO_STORE);
        let control = match (private, shared) {
            (0, 0) => NO_STORE,
            (_, 0) => value(format!("private, max-age={private}")),
            _ => {
                let stale = (left - shared).min(self.while_failing.as_secs());
                // Some CDNs read `s-maxage` as forbidding stale answers; those read this instead.
                headers.insert(
                    "cdn-cache-control",
                    value(format!("max-age={shared}, stale-if-error={stale}")),
                );
                value(format!(
                    "public, max-age={private}, s-maxage={shared}, stale-if-error={stale}"
                ))
            }
        };
        headers.insert(CACHE_CONTROL, control);
    }
}
