//! Linklet's values as BSON, and back.

use linklet_core::{Time, store::Result};
use mongodb::bson::{
    DateTime, Document, RawDocument, RawDocumentBuf, deserialize_from_slice, doc,
    serialize_to_raw_document_buf,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::report::damaged;

pub(crate) fn date(time: Time) -> DateTime {
    DateTime::from_millis(time.millis())
}

pub(crate) fn time(date: DateTime) -> Time {
    Time::from_millis(date.timestamp_millis())
}

pub(crate) fn decode<T: DeserializeOwned>(raw: &RawDocument) -> Result<T> {
    deserialize_from_slice(raw.as_bytes()).map_err(damaged)
}

pub(crate) fn encode(value: &impl Serialize) -> Result<RawDocumentBuf> {
    serialize_to_raw_document_buf(value).map_err(damaged)
}

/// For a filter: a text, or an array with a text, that holds one of `parts`.
pub(crate) fn holding_any(parts: &[String]) -> Document {
    let escape = |it: char| it.is_ascii_punctuation().then_some('\\').into_iter().chain([it]);
    let escaped = |part: &String| part.chars().flat_map(escape).collect::<String>();
    doc! { "$regex": parts.iter().map(escaped).collect::<Vec<_>>().join("|") }
}
