//! Sends each request either to the router or to whoever answers visits.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, HttpBody, to_bytes},
    extract::Request,
    http::{HeaderValue, header::CONNECTION, request::Parts},
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::{
    sync::{Semaphore, oneshot},
    time::timeout,
};
use tower::Service;

use crate::{Head, Kind, Peer, Problem, Reply, Visits, host};

pub struct Dispatch<V> {
    routes: Router,
    visits: Arc<V>,
    prefix: String,
    forms: Arc<Semaphore>,
}

const MAX_FORM_BYTES: usize = 4096;
/// So many at a time are answered to the end even if their clients leave.
const LASTING_FORMS: usize = 1024;
const FORM_TIME: Duration = Duration::from_secs(10);

impl<V: Visits> Dispatch<V> {
    pub fn new(routes: Router, visits: Arc<V>, prefix: &str) -> Self {
        let unrouted = visits.clone();
        let routes = routes.method_not_allowed_fallback(async || Problem::method_not_allowed());
        let routes = routes.fallback(async move |request: Request| {
            let (request, _) = request.into_parts();
            unrouted.answer(&request, Peer::of(&request.extensions)).await
        });
        Self {
            routes,
            visits,
            prefix: prefix.to_owned(),
            forms: Semaphore::new(LASTING_FORMS).into(),
        }
    }

    /// If the handler did not read the whole body, hyper may close the connection, and the client
    /// would lose its next request. So such an answer carries `Connection: close`.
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

    /// The one way to whoever answers visits, for the visit loop and for hyper.
    pub(crate) async fn visit(&self, head: Head<'_>, peer: Peer) -> Option<Reply> {
        self.visits
            .reply(&Head { path: self.below_prefix(head.path).unwrap_or(head.path), ..head }, peer)
            .await
    }

    async fn route(&self, mut request: Parts, body: Body, peer: Peer) -> Response {
        if let Err(refusal) = host::settle(&mut request) {
            return refusal.into_response();
        }
        let headers = Head::headers_of(&request);
        let head = Head::of(&request, &headers);
        match self.visit(head, peer).await {
            Some(Reply::NeedsBody) => {
                drop(headers);
                return self.visit_with_form(request, body, peer).await;
            }
            Some(reply) => return reply.into_response(),
            None => drop(headers),
        }
        let below =
            request.uri.path_and_query().and_then(|whole| self.below_prefix(whole.as_str()));
        if let Some(uri) = below.and_then(|rest| rest.parse().ok()) {
            request.uri = uri;
        }
        request.extensions.insert(peer);
        let Ok(response) = self.routes.clone().call(Request::from_parts(request, body)).await;
        response
    }

    /// A browser drops the first post of a double click. That may have spent a visit, and must still be counted.
    async fn visit_with_form(&self, request: Parts, body: Body, peer: Peer) -> Response {
        let Ok(Ok(form)) = timeout(FORM_TIME, to_bytes(body, MAX_FORM_BYTES)).await else {
            let why = format!(
                "A form may have {MAX_FORM_BYTES} bytes, and must arrive within {FORM_TIME:?}."
            );
            return Problem::new(Kind::InvalidInput, why).into_response();
        };
        let path = self.below_prefix(request.uri.path()).unwrap_or(request.uri.path()).to_owned();
        let (visits, place) = (self.visits.clone(), self.forms.clone().try_acquire_owned());
        let is_lasting = place.is_ok();
        let answer = async move {
            let (headers, _place) = (Head::headers_of(&request), place);
            let head = Head { path: &path, body: Some(&form), ..Head::of(&request, &headers) };
            visits.reply(&head, peer).await.unwrap_or(Reply::NeedsBody).into_response()
        };
        match is_lasting {
            true => tokio::spawn(answer).await.unwrap_or_else(|_| {
                Problem::new(Kind::Internal, "The form could not be answered.").into_response()
            }),
            false => answer.await,
        }
    }

    /// With a public URL such as `https://example.com/go`, a proxy may pass `/go` on or take it off.
    fn below_prefix<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.prefix)
            .filter(|rest| !self.prefix.is_empty() && rest.starts_with('/'))
    }
}
