//! Sends each request either to the router or to whoever answers visits.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::Request,
    http::{HeaderValue, header::CONNECTION, request::Parts},
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use linklet_core::reserved;
use tokio::sync::oneshot;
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

    /// Over a body that is left unread, hyper may end the connection without a word, and a client
    /// would lose its next request to it. So the answer says that it ends.
    pub(crate) async fn answer(&self, request: Request<Incoming>, peer: Peer) -> Response {
        let (request, body) = request.into_parts();
        if body.is_end_stream() {
            return self.route(request, Body::empty(), peer).await;
        }
        let (at_end, mut was_read) = oneshot::channel();
        let body = body.with_trailers(async {
            let _ = at_end.send(());
            None
        });
        let mut response = self.route(request, Body::new(body), peer).await;
        if was_read.try_recv().is_err() {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    /// Every route is on the reserved list, so a visit need not pass through the router at all.
    async fn route(&self, mut request: Parts, body: Body, peer: Peer) -> Response {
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
