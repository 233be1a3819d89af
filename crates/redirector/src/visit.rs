//! From a request for a short URL to its redirect.

use std::{sync::Arc, time::Instant};

use axum::{
    body::Body,
    http::{
        HeaderValue, Method, StatusCode,
        header::{ALLOW, LOCATION},
        request::Parts,
    },
    response::{IntoResponse, Response},
};
use linklet_cache::{Reach, Resolver, Unresolved};
use linklet_core::{Code, Route, Time, Verdict};
use linklet_serve::{MissLimit, Peer, Problem, Proxies, RequestMeter, Visits};

use crate::{
    caching::Caching,
    clicks::{Classifier, Pending},
    pages::{self, DeadEnd, Pages},
    spellings,
};

/// All that answering a visit takes.
pub(crate) struct Desk {
    pub(crate) resolver: Arc<Resolver>,
    pub(crate) clicks: Option<Arc<Pending>>,
    pub(crate) classifier: Classifier,
    pub(crate) pages: Pages,
    pub(crate) caching: Caching,
    pub(crate) proxies: Proxies,
    pub(crate) scans: MissLimit,
    pub(crate) meter: RequestMeter,
}

impl Visits for Desk {
    async fn answer(&self, request: &Parts, peer: Peer) -> Response {
        let started = Instant::now();
        let response =
            self.visit(request, peer).await.unwrap_or_else(|end| self.pages.show(end, request));
        self.meter.record(response.status(), started);
        response
    }
}

impl Desk {
    async fn visit(&self, request: &Parts, peer: Peer) -> Result<Response, DeadEnd> {
        let path = spellings::code_in(request.uri.path());
        let previewed = path.strip_suffix('+').or_else(|| path.strip_suffix("%2B"));
        let code = Code::from_visit(previewed.unwrap_or(path)).ok_or(DeadEnd::Missing)?;
        if request.method != Method::GET && request.method != Method::HEAD {
            return Ok(([(ALLOW, "GET,HEAD")], Problem::method_not_allowed()).into_response());
        }
        let now = Time::now();
        let (route, now) = match self.resolver.remembered(&code, now) {
            Some(route) => (route, now),
            // Boxed, so that the common visit does not carry the space for this rare one.
            None => (Box::pin(self.look_up(&code, request, peer)).await?, Time::now()),
        };
        match route.verdict(now) {
            Verdict::Redirect if previewed.is_some() => Ok(pages::preview(&code, &route.target)),
            Verdict::Redirect => {
                if let Some(clicks) = &self.clicks
                    && let Some(visitor) =
                        self.classifier.classify(request, self.proxies.trusts(peer))
                {
                    clicks.count(&route, visitor, now);
                }
                redirect(&route, request.uri.query(), &self.caching, now)
            }
            Verdict::Gone => Err(DeadEnd::Gone),
            Verdict::Unsupported => Err(DeadEnd::Unavailable),
        }
    }

    async fn look_up(
        &self,
        code: &Code,
        request: &Parts,
        peer: Peer,
    ) -> Result<Arc<Route>, DeadEnd> {
        let client = self.proxies.client(peer, &request.headers);
        let limited = self.scans.check(client).err();
        let reach = if limited.is_some() { Reach::Caches } else { Reach::Store };
        match self.resolver.resolve(code, reach).await {
            Ok(Some(route)) => {
                // Each new spelling of an alias costs the store a miss, and there are millions.
                if route.is_alias && code.lower_case().is_some() {
                    self.scans.missed(client);
                }
                Ok(route)
            }
            Ok(None) => {
                self.scans.missed(client);
                Err(DeadEnd::Missing)
            }
            Err(Unresolved) => Err(limited.map_or(DeadEnd::Unavailable, DeadEnd::Scanning)),
        }
    }
}

fn redirect(
    route: &Route,
    query: Option<&str>,
    caching: &Caching,
    now: Time,
) -> Result<Response, DeadEnd> {
    let location =
        HeaderValue::from_str(&route.location(query)).map_err(|_| DeadEnd::Unavailable)?;
    let mut response = Response::new(Body::empty());
    *response.status_mut() =
        StatusCode::from_u16(route.status.number()).unwrap_or(StatusCode::FOUND);
    response.headers_mut().insert(LOCATION, location);
    caching.allow(route, now, response.headers_mut());
    Ok(response)
}
