//! What answering a visit needs, whether its link is plain or has a policy.

use std::sync::Arc;

use arcstr::ArcStr;
use axum::http::StatusCode;
use linklet_cache::KnownDomains;
use linklet_core::{
    Host, Time,
    domains::Blocklist,
    links::{Choice, Code, Route},
    stats::Fingerprint,
};
use linklet_serve::{Redirect, Reply, RequestMeter};
use linklet_setup::Watched;

use crate::{
    caching::{Caching, Headers},
    clicks::{Pending, Visitor},
    find::Finder,
    long_visits::LongVisits,
    pages::{DeadEnd, Pages},
    passwords::Passwords,
    visit_limits::VisitLimits,
    visitors::{Seen, Visitors},
};

pub(crate) struct VisitHandler {
    pub(crate) links: Finder,
    pub(crate) domains: Arc<KnownDomains>,
    pub(crate) blocklist: Option<Arc<Watched<Blocklist>>>,
    pub(crate) default_host: Host,
    pub(crate) visitors: Visitors,
    pub(crate) limits: Arc<VisitLimits>,
    pub(crate) passwords: Passwords,
    pub(crate) long_visits: LongVisits,
    pub(crate) clicks: Option<Arc<Pending>>,
    pub(crate) pages: Pages,
    pub(crate) caching: Caching,
    pub(crate) meter: RequestMeter,
    pub(crate) log_visits: bool,
}

impl VisitHandler {
    #[inline]
    pub(crate) fn is_blocked(&self, url: &str) -> bool {
        self.domains.block(url)
            || self.blocklist.as_ref().is_some_and(|list| list.read().covering(url).is_some())
    }

    pub(crate) fn count(
        &self,
        link: (&Route, Code),
        seen: &Seen,
        target: Option<Choice>,
        now: Time,
    ) {
        if let Some(clicks) = self.clicks.as_ref().filter(|_| seen.is_click) {
            let who = seen.browser.map(|_| Fingerprint::of(seen.address, seen.agent));
            clicks.count(link, Visitor::of(seen, target), who, now);
        }
    }
}

pub(crate) fn redirect(status: u16, to: ArcStr, headers: Headers) -> Result<Reply, DeadEnd> {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::FOUND);
    Redirect::new(status, to, headers).map(Reply::Redirect).ok_or(DeadEnd::Unavailable)
}
