//! Finds fallbacks that could send a visitor round in a circle, over any number of domains.

use std::collections::HashSet;

use url::Url;

use super::{DomainList, Fallback, Fallbacks, PublicUrl};
use crate::Host;

/// A part of a domain that may redirect to a fallback. No host stands for the default domain.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stop<'a> {
    Home(Option<&'a Host>),
    /// Any of them may be unknown or dead, now or later.
    Links(Option<&'a Host>),
}

impl DomainList {
    /// The field of `host`'s domain that starts a circle, if one does.
    pub fn find_loop(
        &self,
        host: &Host,
        public_url: &PublicUrl,
        default: &Fallbacks,
    ) -> Option<&'static str> {
        let stop_at = |url: &Fallback| {
            let url = Url::parse(url.as_str()).ok()?;
            let own = self.locate(&url, public_url);
            match own.or_else(|| Some((None, public_url.path_of(&url)?)))? {
                (_, "-/" | "-/docs" | "-/docs/") => None,
                (host, "") => Some(Stop::Home(host)),
                (host, _) => Some(Stop::Links(host)),
            }
        };
        let ways_on = |stop: Stop| -> Vec<(&'static str, Stop)> {
            let (Stop::Home(host) | Stop::Links(host)) = stop;
            let domain = host.and_then(|host| self.find(host));
            let urls = domain.map_or_else(|| default.clone(), |it| it.fallbacks.or(default));
            let ways = match stop {
                Stop::Home(_) => vec![("homeUrl", urls.home_url)],
                Stop::Links(_) => {
                    vec![("notFoundUrl", urls.not_found_url), ("goneUrl", urls.gone_url)]
                }
            };
            ways.into_iter().filter_map(|(field, url)| Some((field, stop_at(&url?)?))).collect()
        };
        [Stop::Home(Some(host)), Stop::Links(Some(host))].into_iter().find_map(|start| {
            let (mut ahead, mut seen) = (ways_on(start), HashSet::new());
            while let Some((field, stop)) = ahead.pop() {
                // A link may lead to any other, so every way from one link to another may close.
                if stop == start || matches!((start, stop), (Stop::Links(_), Stop::Links(_))) {
                    return Some(field);
                }
                if seen.insert(stop) {
                    ahead.extend(ways_on(stop).into_iter().map(|(_, next)| (field, next)));
                }
            }
            None
        })
    }
}
