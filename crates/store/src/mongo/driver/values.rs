//! Linklet's values as BSON, and back.

use linklet_core::{Time, store::Result};
use mongodb::bson::{
    DateTime, RawDocument, RawDocumentBuf, deserialize_from_slice, serialize_to_raw_document_buf,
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
