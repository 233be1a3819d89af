//! Visits to links that are not public. A pass is checked in memory, and a visitor without one is sent to a shortener.

use axum::{
    http::{
        StatusCode,
        header::{CACHE_CONTROL, LOCATION},
    },
    response::{IntoResponse, Response},
};
use linklet_core::{
    Host, MAX_LOCATION_BYTES, Time,
    access::{Pass, PassIssuer, PendingVisit, Session},
    domains::DomainList,
    links::{Code, TeamId},
};
use linklet_serve::{Head, Peer};
use percent_encoding::{CONTROLS, utf8_percent_encode};

use crate::{compatible, dead_ends::DeadEnd, handler::VisitHandler, pages::is_for_a_browser};

impl VisitHandler {
    /// `domain` is that of the request, or `None` for the default one.
    pub(crate) fn pass(
        &self,
        head: &Head,
        peer: Peer,
        domain: Option<&Host>,
        now: Time,
    ) -> Result<Pass, DeadEnd> {
        self.with_issuer(|all, issuer| {
            let pass =
                cookie(head, issuer, Pass::COOKIE).and_then(|it| issuer.verify::<Pass>(domain, it));
            let pass = pass.filter(|pass| !pass.time_left(now).is_zero());
            pass.filter(|_| !self.is_on_other_host(all, issuer, head, peer, domain))
                .ok_or(DeadEnd::NeedsPass(None))
        })?
    }

    /// A pass is for a domain's own host alone. So a visit to `www.` or to `go` goes there first, where one may be waiting.
    pub(crate) fn send_for_pass(
        &self,
        head: &Head,
        peer: Peer,
        domain: Option<&Host>,
        team: Option<TeamId>,
    ) -> Result<Response, DeadEnd> {
        let status = match head.method {
            "GET" | "HEAD" => StatusCode::FOUND,
            _ if is_for_a_browser(head) => StatusCode::SEE_OTHER,
            // A program would lose its body on the way.
            _ => return Err(DeadEnd::NeedsPass(team)),
        };
        let path =
            head.query.map_or_else(|| head.path.into(), |query| format!("{}?{query}", head.path));
        let path = utf8_percent_encode(&path, CONTROLS).to_string();
        let url = self.with_issuer(|all, issuer| {
            match self.is_on_other_host(all, issuer, head, peer, domain) {
                true => issuer.base_of(domain) + &path,
                false => issuer.url_to_fetch(domain, &PendingVisit { path, team }),
            }
        })?;
        if url.len() > MAX_LOCATION_BYTES {
            Err(DeadEnd::TooLong)
        } else {
            Ok(never_kept(status, &url))
        }
    }

    /// Sends someone who is signed in from a name that leads nowhere to the similar ones.
    pub(crate) fn offer_near_matches(
        &self,
        head: &Head,
        peer: Peer,
        domain: Option<&Host>,
    ) -> Option<Response> {
        if head.method != "GET" || !is_for_a_browser(head) {
            return None;
        }
        let name = Code::from_visit(compatible::code_in(head.path))?;
        let name = name.previewed().unwrap_or(name);
        let is_signed_in = self.pass(head, peer, domain, Time::now()).is_ok();
        let url = self.with_issuer(|_, issuer| {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query
                .append_pair("near", name.as_str())
                .extend_pairs(domain.map(|host| ("domain", host.as_str())));
            // A redirector cannot check a session. The page does.
            let has_session = cookie(head, issuer, Session::COOKIE).is_some();
            (is_signed_in || has_session)
                .then(|| format!("{}/-/#/directory?{}", issuer.url, query.finish()))
        });
        Some(never_kept(StatusCode::FOUND, &url.ok()??))
    }

    /// Without the keys, nothing can be checked.
    fn with_issuer<T>(
        &self,
        read: impl FnOnce(&DomainList, &PassIssuer) -> T,
    ) -> Result<T, DeadEnd> {
        self.domains
            .with(|all| Some(read(all, all.passes.as_ref()?)))
            .flatten()
            .ok_or(DeadEnd::Unavailable)
    }

    /// A host that is not known at all may be a proxy's name for this service.
    fn is_on_other_host(
        &self,
        all: &DomainList,
        issuer: &PassIssuer,
        head: &Head,
        peer: Peer,
        domain: Option<&Host>,
    ) -> bool {
        let public_host = issuer.url.host();
        let mut hosts = self.visitors.proxies.hosts(peer, head).filter_map(Host::of_authority);
        let own = domain.unwrap_or(&public_host);
        hosts
            .find(|host| host == own || all.place_of(host, &public_host).is_some())
            .is_some_and(|host| host != *own)
    }
}

fn cookie<'a>(head: &Head<'a>, issuer: &PassIssuer, name: &str) -> Option<&'a [u8]> {
    let prefix = issuer.url.cookie_prefix().as_bytes();
    let mut pairs = head.all("cookie").flat_map(|line| line.split(|&byte| byte == b';'));
    pairs.find_map(|pair| {
        pair.trim_ascii().strip_prefix(prefix)?.strip_prefix(name.as_bytes())?.strip_prefix(b"=")
    })
}

fn never_kept(status: StatusCode, location: &str) -> Response {
    (status, [(LOCATION, location), (CACHE_CONTROL, "no-store")]).into_response()
}
