//! From a request for a short URL to its redirect.

use std::sync::Arc;

use axum::{
    http::{header::ALLOW, request::Parts},
    response::{IntoResponse, Response},
};
use linklet_cache::Unresolved;
use linklet_core::{
    Time,
    domains::{AppFile, Domain},
    links::{Audience, Choice, Code, Route, Verdict, reserved},
};
use linklet_serve::{Head, Peer, Problem, Reply, Visits};

use crate::{
    compatible,
    dead_ends::DeadEnd,
    find::{Named, Wanted},
    form,
    handler::{Noted, VisitHandler, redirect},
    long_visits::LongVisits,
    policy::Request,
};

impl Visits for VisitHandler {
    async fn answer(&self, request: &Parts, peer: Peer) -> Response {
        self.handle(&Head::of(request, &Head::headers_of(request)), peer).await.into_response()
    }

    /// Every route is on the reserved list, so any other path need not pass through the router.
    async fn reply(&self, head: &Head<'_>, peer: Peer) -> Option<Reply> {
        let name = head.path.strip_prefix('/').filter(|name| !name.is_empty())?;
        let is_create =
            reserved::FOR_CREATES.contains(&name) && !matches!(head.method, "GET" | "HEAD");
        if is_create || (reserved::contains(name) && compatible::code_in(head.path) == name) {
            return None;
        }
        Some(self.handle(head, peer).await)
    }
}

impl VisitHandler {
    async fn handle(&self, head: &Head<'_>, peer: Peer) -> Reply {
        if !self.domains.are_known() {
            Box::pin(self.domains.wait_until_known()).await;
        }
        let domain = self.domain(head, peer);
        let (outcome, domain) = match &domain {
            Ok(domain) => (self.visit(head, peer, domain.as_deref()).await, domain.as_deref()),
            Err(Unresolved) => (Err(DeadEnd::Unavailable), None),
        };
        let reply = outcome.unwrap_or_else(|end| Reply::Other(self.end(end, head, peer, domain)));
        if matches!(reply, Reply::NeedsBody) {
            return reply;
        }
        self.meter.add(reply.status(), head.received_at.elapsed().unwrap_or_default());
        if self.log_visits {
            tracing::info!(path = head.path, status = reply.status().as_u16(), "visit");
        }
        reply
    }

    fn end(&self, end: DeadEnd, head: &Head<'_>, peer: Peer, domain: Option<&Domain>) -> Response {
        let host = domain.map(|it| &it.host);
        let instead = match (end, AppFile::at(head.path)) {
            (DeadEnd::Missing | DeadEnd::NoName, Some(file)) => {
                Ok(self.site(head, host).app_file(file))
            }
            (DeadEnd::NeedsPass(team), _) => self.send_for_pass(head, peer, host, team),
            (DeadEnd::Missing, _) if !self.pages.has_own_not_found_url(domain) => {
                self.offer_near_matches(head, peer, host).ok_or(DeadEnd::Missing)
            }
            (end, _) => Err(end),
        };
        instead.unwrap_or_else(|end| {
            self.pages.show(end, &self.site(head, host), domain, |url| self.is_blocked(url))
        })
    }

    /// `None` is the default domain.
    fn domain(&self, head: &Head<'_>, peer: Peer) -> Result<Option<Arc<Domain>>, Unresolved> {
        if self.domains.are_none() {
            return Ok(None);
        }
        self.domains.of_request(self.visitors.proxies.hosts(peer, head), &self.default_host)
    }

    async fn visit(
        &self,
        head: &Head<'_>,
        peer: Peer,
        domain: Option<&Domain>,
    ) -> Result<Reply, DeadEnd> {
        let mut now = Time::from(head.received_at);
        if LongVisits::covers(head) {
            Box::pin(self.long_visits.wait_for_turn()).await?;
            now = Time::now();
        }
        let (path, domain) = (compatible::code_in(head.path), domain.map(|it| &it.host));
        // Before any lookup, so that a stranger gets the same answer for every name.
        let audience = self.domains.audience(domain);
        let pass = match audience {
            Audience::Public => None,
            _ if !head.path.starts_with('/') || reserved::contains(path) => {
                return Err(DeadEnd::NoName);
            }
            _ => Some(self.pass(head, peer, domain, now)?),
        };
        let (mut code, mut is_preview) = (Code::from_visit(path), false);
        if let Some(previewed) = code.as_ref().and_then(Code::previewed) {
            (code, is_preview) = (Some(previewed), true);
        }
        if domain.is_some() {
            code = code.map(|code| code.on(domain));
        }
        let (found, now) = match code.as_ref().and_then(|it| self.links.in_memory(it, now)) {
            Some(link) => (Ok((link, None)), now),
            None => {
                let wanted = Wanted { path, code: code.as_ref(), domain };
                let proxies = &self.visitors.proxies;
                let client =
                    || (!proxies.hides_visitor(peer, head)).then(|| proxies.visitor(peer, head));
                // Boxed, so that the common visit does not carry the space for this rare one.
                (Box::pin(self.links.find(wanted, client)).await, Time::now())
            }
        };
        // In a path that is forwarded, a `+` is just a character.
        is_preview &= !matches!(found, Ok((_, Some(_))));
        let mut is_form_post = false;
        if !matches!(head.method, "GET" | "HEAD") {
            // The link may have lost its form since the visitor opened that.
            let Some(is_ours) = form::is_posted(head) else { return Ok(Reply::NeedsBody) };
            is_form_post = is_ours;
            let route = found.as_ref().map(|it| &it.0.route);
            if let Some(allowed) = refuse_method(head, route, is_preview, is_form_post, now) {
                let refusal = ([(ALLOW, allowed)], Problem::method_not_allowed());
                return Ok(Reply::Other(refusal.into_response()));
            }
        }
        let (Named { route, further }, forwarded) = found?;
        let (code, path) = forwarded.or(code.map(|code| (code, ""))).ok_or(DeadEnd::Missing)?;
        if !route.is_plain() || pass.is_some() {
            let request = Request {
                head,
                peer,
                domain,
                audience,
                pass,
                code,
                further,
                path,
                is_preview,
                is_form_post,
                now,
            };
            return Box::pin(self.follow_policy(&route, request)).await;
        }
        match route.verdict(now) {
            Verdict::Redirect if self.is_blocked(route.target.as_str()) => Err(DeadEnd::Gone),
            Verdict::Redirect if is_preview => Ok(Reply::Other(
                self.site(head, domain).preview(&code, Some(&route.location(head.query)?)),
            )),
            Verdict::Redirect => {
                let location = route.location(head.query)?;
                if self.notes_visits() {
                    let visit = Noted {
                        route: &route,
                        name: code,
                        further,
                        choice: Choice::Main,
                        id: None,
                        now,
                    };
                    self.note(visit, self.see(head, peer, is_form_post));
                }
                let headers = self.caching.headers(&route, now);
                let status = if is_form_post { 303 } else { route.status.number() };
                redirect(status, location, headers)
            }
            Verdict::Gone => Err(DeadEnd::Gone),
            Verdict::Unsupported => Err(DeadEnd::Unavailable),
        }
    }
}

/// For a method other than `GET` and `HEAD`. Gives those that are allowed, if it is not among them.
fn refuse_method(
    head: &Head,
    found: Result<&Route, &DeadEnd>,
    is_preview: bool,
    is_form_post: bool,
    now: Time,
) -> Option<&'static str> {
    const READING: Option<&str> = Some("GET,HEAD");
    let route = match found {
        Ok(route) if !is_preview => route,
        Ok(_) | Err(DeadEnd::Missing) => return READING,
        Err(_) => return None,
    };
    match &route.policy {
        // Until its start, it must look like no link at all.
        Some(policy) if !policy.has_started(now) => READING,
        Some(policy) if policy.has_form() => (head.method != "POST").then_some("GET,HEAD,POST"),
        _ => READING.filter(|_| !route.status.keeps_method() && !is_form_post),
    }
}
