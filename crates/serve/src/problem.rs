//! Errors as programs get them: `application/problem+json` (RFC 9457).

use std::time::Duration;

use axum::{
    Json,
    http::{
        HeaderValue, StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

/// Why a request failed.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Problem {
    /// Stable, for programs to tell problems apart by.
    #[serde(rename = "type", serialize_with = "as_urn")]
    #[schema(example = "urn:linklet:invalid-input")]
    name: &'static str,
    title: &'static str,
    status: u16,
    /// The cause and the cure, for people.
    pub detail: String,
    /// The field, parameter or header at fault, where there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    field: Option<Box<str>>,
    /// A dead link is in the way, and the same request with `replace: true` would destroy it.
    #[serde(rename = "canReplace", skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    can_replace: bool,
    /// As in the header `X-Request-Id`, and in the operator's log.
    #[serde(rename = "requestId", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub request_id: Option<Box<str>>,
    #[serde(skip)]
    retry_seconds: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    InvalidInput,
    TooWide,
    KeyRequired,
    InvalidKey,
    SessionEnded,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Timeout,
    AliasTaken,
    HostTaken,
    DomainInUse,
    LinkIsLive,
    LastAdminKey,
    Gone,
    PreconditionFailed,
    TooLarge,
    UrlTooLong,
    IdempotencyKeyReused,
    RateLimited,
    AllowanceSpent,
    Internal,
    Unavailable,
    StorageFull,
}

impl Problem {
    pub fn new(kind: Kind, detail: impl Into<String>) -> Self {
        let (status, name, title) = match kind {
            Kind::InvalidInput => (400, "invalid-input", "Invalid input"),
            Kind::TooWide => (400, "too-wide", "The question is too wide"),
            Kind::KeyRequired => (401, "key-required", "A key is required"),
            Kind::InvalidKey => (401, "invalid-key", "The key is not valid"),
            Kind::SessionEnded => (401, "session-ended", "The session has ended"),
            Kind::Forbidden => (403, "forbidden", "Not allowed"),
            Kind::NotFound => (404, "not-found", "Not found"),
            Kind::MethodNotAllowed => (405, "method-not-allowed", "Method not allowed"),
            Kind::Timeout => (408, "timeout", "The request was too slow"),
            Kind::AliasTaken => (409, "alias-taken", "The alias is taken"),
            Kind::HostTaken => (409, "host-taken", "The host is taken"),
            Kind::DomainInUse => (409, "domain-in-use", "The domain has links"),
            Kind::LinkIsLive => (409, "link-is-live", "The link has not ended"),
            Kind::LastAdminKey => (409, "last-admin-key", "It is the last admin key"),
            Kind::Gone => (410, "gone", "The link has ended"),
            Kind::PreconditionFailed => (412, "precondition-failed", "The link has changed"),
            Kind::TooLarge => (413, "too-large", "The request is too large"),
            Kind::UrlTooLong => (414, "url-too-long", "The URL is too long"),
            Kind::IdempotencyKeyReused => (422, "idempotency-key-reused", "Idempotency key reused"),
            Kind::RateLimited => (429, "rate-limited", "Too many requests"),
            Kind::AllowanceSpent => (429, "allowance-spent", "The key's allowance is spent"),
            Kind::Internal => (500, "internal", "Internal error"),
            Kind::Unavailable => (503, "unavailable", "Temporarily unavailable"),
            Kind::StorageFull => (507, "storage-full", "The store is full"),
        };
        let retry_seconds = (kind == Kind::Unavailable).then_some(2);
        Self {
            name,
            title,
            status,
            detail: detail.into(),
            field: None,
            can_replace: false,
            request_id: None,
            retry_seconds,
        }
    }

    /// Its type, without `urn:linklet:`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The router adds the `Allow` header.
    pub fn method_not_allowed() -> Self {
        Self::new(
            Kind::MethodNotAllowed,
            "This path does not take that method; see the Allow header.",
        )
    }

    pub fn at(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into().into()), ..self }
    }

    pub fn replaceable(self) -> Self {
        Self { can_replace: true, ..self }
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_seconds: Some((wait.as_secs_f64().ceil() as u32).max(1)), ..self }
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    /// The status and headers of this problem, around another body. The problem itself goes into
    /// the extensions, for a layer that logs it.
    pub fn respond_with(&self, body: impl IntoResponse) -> Response {
        let mut response = (self.status(), [(CACHE_CONTROL, "no-store")], body).into_response();
        if let Some(seconds) = self.retry_seconds {
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        if self.status() == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response.extensions_mut().insert(self.clone());
        response
    }
}

fn as_urn<S: Serializer>(name: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("urn:linklet:{name}"))
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        self.respond_with(([(CONTENT_TYPE, "application/problem+json")], Json(&self)))
    }
}
