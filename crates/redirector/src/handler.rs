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
use linklet_serve::{Head, Peer, Redirect, Reply, RequestMeter};
use linklet_setup::Watched;

use crate::{
    caching::{Caching, Headers},
    clicks::{Pending, Visitor},
    dead_ends::{DeadEnd, OwnPages},
    find::{Finder, FurtherName},
    form,
    long_visits::LongVisits,
    pages::Site,
    passwords::Passwords,
    stream::{ClickId, Line, Stream},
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
    pub(crate) stream: Option<Arc<Stream>>,
    pub(crate) pages: OwnPages,
    pub(crate) caching: Caching,
    pub(crate) meter: RequestMeter,
    pub(crate) log_visits: bool,
}

/// A visit that was answered.
pub(crate) struct Noted<'a> {
    pub(crate) route: &'a Route,
    /// That by which it reached the link.
    pub(crate) name: Code,
    pub(crate) further: Option<FurtherName>,
    pub(crate) choice: Choice,
    /// If its target was given one.
    pub(crate) id: Option<ClickId>,
    pub(crate) now: Time,
}

impl VisitHandler {
    #[inline]
    pub(crate) fn is_blocked(&self, url: &str) -> bool {
        self.domains.block(url)
            || self.blocklist.as_ref().is_some_and(|list| list.read().covering(url).is_some())
    }

    #[inline]
    pub(crate) fn notes_visits(&self) -> bool {
        self.clicks.is_some() || self.stream.is_some()
    }

    pub(crate) fn site<'a>(&self, head: &'a Head<'a>, host: Option<&'a Host>) -> Site<'a> {
        Site { head, domains: self.domains.get(), host }
    }

    /// The post of a form says where its visitor first came from.
    #[inline]
    pub(crate) fn see<'a>(&self, head: &Head<'a>, peer: Peer, is_form_post: bool) -> Seen<'a> {
        let mut seen = self.visitors.see(head, peer);
        if is_form_post && let Some(referrer) = form::referrer(head) {
            seen.referrer = referrer;
        }
        seen
    }

    /// Counts it, and adds it to the stream.
    pub(crate) fn note(&self, Noted { route, name, further, choice, id, now }: Noted, seen: Seen) {
        if !self.visitors.counts(&seen) {
            return;
        }
        if let Some(stream) = &self.stream {
            let id = id.unwrap_or_else(|| ClickId::new(now));
            let chosen = route.policy().chosen(choice).map(|(id, url)| (Some(id), url.as_str()));
            // A visit may write an alias in any case.
            let is_alias = further.as_ref().map_or(route.is_alias, |it| it.is_alias);
            let alias = if is_alias { name.lower_case() } else { None };
            let link = (route.id, alias.as_ref().unwrap_or(&name));
            stream.add(&Line::new(
                (&id, now),
                link,
                chosen.unwrap_or((None, route.target.as_str())),
                &seen,
            ));
        }
        if let Some(clicks) = &self.clicks {
            let who = seen.browser.map(|_| Fingerprint::of(seen.address, seen.agent));
            let target = route.policy.as_ref().and_then(|it| it.counted_as(choice));
            clicks.count(
                (route, further.map_or(name, |it| it.key)),
                Visitor::of(seen, target),
                who,
                now,
            );
        }
    }
}

pub(crate) fn redirect(status: u16, to: ArcStr, headers: Headers) -> Result<Reply, DeadEnd> {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::FOUND);
    Redirect::new(status, to, headers).map(Reply::Redirect).ok_or(DeadEnd::Unavailable)
}
