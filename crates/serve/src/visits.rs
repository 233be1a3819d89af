//! Requests that no route takes, in a form that both the visit loop and hyper can give.

use std::time::SystemTime;

use arcstr::ArcStr;
use axum::{
    body::Body,
    http::{HeaderName, HeaderValue, StatusCode, Version, header::LOCATION, request::Parts},
    response::{IntoResponse, Response},
};
use httparse::Header;

use crate::{Peer, Problem};

/// Answers every request that no route takes.
pub trait Visits: Send + Sync + 'static {
    fn answer(&self, request: &Parts, peer: Peer) -> impl Future<Output = Response> + Send;

    /// The same, before any route is tried. `None` leaves the request to the router.
    fn reply(&self, head: &Head<'_>, peer: Peer) -> impl Future<Output = Option<Reply>> + Send;
}

/// A request, borrowed from wherever it was parsed.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub is_http_10: bool,
    pub headers: &'a [Header<'a>],
    /// `None` if there is one and it has not been read.
    pub body: Option<&'a [u8]>,
    /// One reading of the clock serves the decision, the metrics and the `Date` header.
    pub received_at: SystemTime,
}

pub enum Reply {
    /// The one answer that the visit loop writes itself.
    Redirect(Redirect),
    Other(Response),
    /// Read the body, which should be a small form, and ask again.
    NeedsBody,
}

pub struct Redirect {
    status: StatusCode,
    location: ArcStr,
    headers: [Option<(HeaderName, HeaderValue)>; 2],
}

/// For a service that has the same refusal for every visit.
impl Visits for Problem {
    async fn reply(&self, _: &Head<'_>, _: Peer) -> Option<Reply> {
        None
    }

    async fn answer(&self, _: &Parts, _: Peer) -> Response {
        self.clone().into_response()
    }
}

impl<'a> Head<'a> {
    /// `headers` come from [`Head::headers_of`].
    pub fn of(request: &'a Parts, headers: &'a [Header<'a>]) -> Self {
        Self {
            method: request.method.as_str(),
            path: request.uri.path(),
            query: request.uri.query(),
            is_http_10: request.version == Version::HTTP_10,
            headers,
            body: None,
            received_at: SystemTime::now(),
        }
    }

    pub fn headers_of(request: &'a Parts) -> Vec<Header<'a>> {
        let headers = request.headers.iter();
        headers
            .map(|(name, value)| Header { name: name.as_str(), value: value.as_bytes() })
            .collect()
    }

    /// The first header of this name.
    #[inline]
    pub fn header(&self, name: &str) -> Option<&'a [u8]> {
        self.all(name).next()
    }

    #[inline]
    pub fn all(&self, name: &str) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        let named =
            self.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
        named.map(|header| header.value)
    }
}

impl Redirect {
    /// `None` if `location` holds a control character, which could end its header.
    pub fn new(
        status: StatusCode,
        location: ArcStr,
        headers: [Option<(HeaderName, HeaderValue)>; 2],
    ) -> Option<Self> {
        // Without an early exit, this is done with vector instructions.
        let is_safe =
            location.bytes().fold(true, |is_safe, byte| is_safe & !byte.is_ascii_control());
        is_safe.then_some(Self { status, location, headers })
    }

    /// Writes the status line and these headers as hyper would.
    pub(crate) fn write_start(&self, out: &mut Vec<u8>) {
        let reason = self.status.canonical_reason().unwrap_or_default();
        let start = [
            "HTTP/1.1 ",
            self.status.as_str(),
            " ",
            reason,
            "\r\nlocation: ",
            &self.location,
            "\r\n",
        ];
        start.iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
        for (name, value) in self.headers.iter().flatten() {
            let line = [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"];
            line.iter().for_each(|part| out.extend_from_slice(part));
        }
    }
}

impl Reply {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Redirect(redirect) => redirect.status,
            Self::Other(response) => response.status(),
            Self::NeedsBody => StatusCode::BAD_REQUEST,
        }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let Redirect { status, location, headers } = match self {
            Self::Redirect(redirect) => redirect,
            Self::Other(response) => return response,
            Self::NeedsBody => return self.status().into_response(),
        };
        let mut response = Response::new(Body::empty());
        *response.status_mut() = status;
        let location =
            HeaderValue::from_bytes(location.as_bytes()).ok().map(|value| (LOCATION, value));
        response.headers_mut().extend(location.into_iter().chain(headers.into_iter().flatten()));
        response
    }
}
