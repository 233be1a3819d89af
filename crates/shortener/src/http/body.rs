//! Request bodies: bounded in size and time, and JSON whatever their content type says.

use std::time::Duration;

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{FromRequest, Request},
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use linklet_serve::{Kind, Problem};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::error::Category;
use tokio::time::timeout;

use super::{Result, params::misread};

pub(super) struct JsonBody<T>(pub(super) T);

pub(super) const MAX_BYTES: usize = 128 * 1024;
const TIME_LIMIT: Duration = Duration::from_secs(20);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        parse(&read(request.into_body(), MAX_BYTES).await?).map(Self)
    }
}

pub(super) async fn read(body: Body, limit: usize) -> Result<Bytes> {
    let too_large =
        || Problem::new(Kind::TooLarge, format!("The body may have at most {limit} bytes."));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match timeout(TIME_LIMIT, Limited::new(body, limit).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err(Problem::new(Kind::InvalidInput, "The body broke off; send it again.")),
        Err(_) => {
            Err(Problem::new(Kind::Timeout, format!("The body must arrive within {TIME_LIMIT:?}.")))
        }
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    let not_an_object = |why: &dyn std::fmt::Display| {
        let detail = format!(
            r#"Expected a JSON object, such as {{"longUrl": "https://example.com/"}}{why}."#
        );
        Problem::new(Kind::InvalidInput, detail)
    };
    // Windows tools put a byte-order mark first, and serde would take an array for a struct.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(not_an_object(&""));
    }
    let mut json = serde_json::Deserializer::from_slice(bytes);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        match error.inner().classify() {
            Category::Data => misread(&error),
            _ => not_an_object(&format_args!(": {}", error.inner())),
        }
    })?;
    json.end().map(|()| value).map_err(|error| not_an_object(&format_args!(": {error}")))
}

/// With `#[serde(default)]`, tells a field that is `null` from one that is absent.
pub(super) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}
