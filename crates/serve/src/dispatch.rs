//! Sends each request either to the router or to whoever answers visits.

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    http::request::Parts,
    response::{IntoResponse, Response},
};
use hyper::body::Incoming;
use linklet_core::reserved;
use tower::Service;

use crate::{Peer, Problem};

/// Answers every path that is not Linklet's own.
pub trait Visits: Send + Sync + 'static {
    fn answer(&self, request: &Parts, peer: Peer) -> impl Future<Output = Response> + Send;
}

/// For a service that has the same refusal for every visit.
impl Visits for Problem {
    async fn answer(&self, _: &Parts, _: Peer) -> Response {
        self.clone().into_response()
    }
}

pub(crate) struct Dispatch<V> {
    routes: Router,
    visits: Arc<V>,
    prefix: String,
}

impl<V: Visits> Dispatch<V> {
    pub(crate) fn new(routes: Router, visits: Arc<V>, prefix: &str) -> Self {
        let unrouted = visits.clone();
        let routes = routes.method_not_allowed_fallback(async || Problem::method_not_allowed());
        let routes = routes.fallback(async move |request: Request| {
            let (request, _) = request.into_parts();
            unrouted.answer(&request, Peer::of(&request.extensions)).await
        });
        Self { routes, visits, prefix: prefix.to_owned() }
    }

    /// Every route is on the reserved list, so a visit need not pass through the router at all.
    pub(crate) async fn answer(&self, request: Request<Incoming>, peer: Peer) -> Response {
        let (mut request, body) = request.into_parts();
        self.strip_prefix(&mut request);
        let path = request.uri.path().strip_prefix('/').unwrap_or_default();
        if !path.is_empty() && !reserved::contains(path) {
            return self.visits.answer(&request, peer).await;
        }
        request.extensions.insert(peer);
        let Ok(response) = self.routes.clone().call(Request::from_parts(request, body)).await;
        response
    }

    /// With a public URL such as `https://example.com/go`, a proxy may pass `/go` on or take it off.
    fn strip_prefix(&self, request: &mut Parts) {
        let whole = request.uri.path_and_query().filter(|_| !self.prefix.is_empty());
        let rest = whole.and_then(|whole| whole.as_str().strip_prefix(&self.prefix));
        if let Some(uri) =
            rest.filter(|rest| rest.starts_with('/')).and_then(|rest| rest.parse().ok())
        {
            request.uri = uri;
        }
    }
}
