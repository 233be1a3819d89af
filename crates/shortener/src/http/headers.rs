//! The headers that make a change safe: `Idempotency-Key` and `If-Match`.

use axum::http::{HeaderMap, HeaderName, header::IF_MATCH};
use linklet_app::{Failure, Retry, links::IfMatch};
use linklet_core::Digest;
use serde::Serialize;
use utoipa::IntoParams;

pub(crate) const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it describes a header that is read as bytes")]
pub(crate) struct RetryHeader {
    /// For 24 hours, the same request under the same key gives the first result. A caller
    /// without a key of its own sends at least 32 random characters, and keeps them secret.
    #[param(rename = "Idempotency-Key", nullable = false, min_length = 1, max_length = 255)]
    key: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it describes a header that is read as bytes")]
pub(crate) struct IfMatchHeader {
    /// The link's `ETag` as you last saw it. If the link has changed since, the answer is 412.
    #[param(rename = "If-Match", nullable = false)]
    tags: Option<String>,
}

/// `request` is compared as it was understood, so its spacing and the order of its fields are
/// free. Its serialised form must stay the same, or a retry across an upgrade would be refused.
pub(crate) fn retry(
    headers: &HeaderMap,
    request: &impl Serialize,
) -> Result<Option<Retry>, Failure> {
    let Some(key) = headers.get(IDEMPOTENCY_KEY) else { return Ok(None) };
    if !(1..=255).contains(&key.len()) {
        return Err(Failure::invalid("Idempotency-Key", "must be 1 to 255 bytes long"));
    }
    let request = Digest::of(&[&serde_json::to_vec(request).unwrap_or_default()]);
    Ok(Some(Retry { key: key.as_bytes().into(), request }))
}

pub(crate) fn if_match(headers: &HeaderMap) -> IfMatch {
    let lines =
        headers.get_all(IF_MATCH).iter().flat_map(|line| line.as_bytes().split(|&b| b == b','));
    let tags: Vec<String> =
        lines.map(|tag| String::from_utf8_lossy(tag.trim_ascii()).into()).collect();
    IfMatch(Some(tags).filter(|tags| !tags.is_empty() && tags != &["*"]))
}
