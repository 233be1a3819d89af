//! Request bodies: bounded in size and time, and JSON whatever their content type says.

use std::{fmt, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{FromRequest, Request},
    http::request::Parts,
};
use futures_util::TryStreamExt;
use linklet_app::{Context, Place};
use linklet_serve::{Kind, Problem};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny, SeqAccess, Visitor},
};
use serde_json::{Map, Value, error::Category, value::RawValue};
use tokio::time::timeout;

use super::{
    api::Api,
    budget::{Allotment, MAX_BODY_BYTES},
    params::misread,
    problem::{Refusal, Result},
};

pub(crate) struct JsonBody<T>(pub(crate) T);

#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it describes a body that is sent as bytes")]
pub(crate) struct File(Vec<u8>);

pub(crate) const MAX_BYTES: usize = 128 * 1024;
const TIME_LIMIT: Duration = Duration::from_secs(20);

impl<T: DeserializeOwned> FromRequest<Arc<Api>> for JsonBody<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, api: &Arc<Api>) -> Result<Self> {
        parse(&api.body_of(request, MAX_BYTES).await?).map(Self)
    }
}

impl Api {
    /// Reads a body whose sender was identified before.
    pub(crate) async fn body_of(&self, request: Request, limit: usize) -> Result<Bytes> {
        let (head, body) = request.into_parts();
        let bytes = read(&head, body, limit).await?;
        self.check_caller_again(&head).await.map(|()| bytes)
    }

    /// The same for a large body, with room to work on it.
    pub(crate) async fn bulk_body_of(
        &self,
        request: Request,
        cx: &Context,
    ) -> Result<(Bytes, Place)> {
        let (head, body) = request.into_parts();
        let bytes = read(&head, body, MAX_BODY_BYTES).await?;
        let place = self.budget.start_work(cx, bytes.len()).await?;
        self.check_caller_again(&head).await.map(|()| (bytes, place))
    }
}

pub(crate) async fn read(head: &Parts, body: Body, limit: usize) -> Result<Bytes> {
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large(limit));
    }
    let (allotment, mut pieces, mut whole) =
        (Allotment::of(&head.extensions), body.into_data_stream(), Vec::new());
    let broke_off = |_| Problem::new(Kind::InvalidInput, "The body broke off; send it again.");
    let read = async {
        while let Some(piece) = pieces.try_next().await.map_err(broke_off)? {
            if whole.len() + piece.len() > limit {
                return Err(too_large(limit));
            }
            allotment.as_ref().map_or(Ok(()), |it| it.count(piece.len()))?;
            whole.extend_from_slice(&piece);
        }
        Ok(whole.into())
    };
    let too_slow =
        |_| Problem::new(Kind::Timeout, format!("The body must arrive within {TIME_LIMIT:?}."));
    timeout(TIME_LIMIT, read).await.map_err(too_slow)?
}

fn too_large(limit: usize) -> Refusal {
    Problem::new(Kind::TooLarge, format!("This may have at most {limit} bytes.")).into()
}

/// One item of a larger body, held to the size of a body of its own.
pub(crate) fn parse_item<T: DeserializeOwned>(item: &RawValue) -> Result<T> {
    if item.get().len() > MAX_BYTES {
        Err(too_large(MAX_BYTES))
    } else {
        parse(item.get().as_bytes())
    }
}

/// An object that was read as part of a larger body.
pub(crate) fn parse_value<T: DeserializeOwned>(fields: &Map<String, Value>) -> Result<T> {
    parse_item(&serde_json::value::to_raw_value(fields).unwrap_or_default())
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    let not_an_object = |why: &dyn std::fmt::Display| {
        let detail = format!(
            r#"Expected a JSON object, such as {{"longUrl": "https://example.com/"}}{why}."#
        );
        Refusal(Problem::new(Kind::InvalidInput, detail))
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
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

/// Keeps the first `N` of an array, so that millions of tiny items cost no memory.
pub(crate) fn first<'de, const N: usize, T: Deserialize<'de>, D: Deserializer<'de>>(
    array: D,
) -> Result<Vec<T>, D::Error> {
    struct First<const N: usize, T>(Vec<T>);

    impl<'de, const N: usize, T: Deserialize<'de>> Visitor<'de> for First<N, T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an array")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Vec<T>, A::Error> {
            while self.0.len() < N {
                let Some(item) = items.next_element()? else { return Ok(self.0) };
                self.0.push(item);
            }
            while items.next_element::<IgnoredAny>()?.is_some() {}
            Ok(self.0)
        }
    }
    array.deserialize_seq(First::<N, T>(Vec::new()))
}
