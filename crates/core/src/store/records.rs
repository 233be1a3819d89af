//! Things that are few and small, such as people and teams. A store keeps each as JSON, and need
//! not know what is in it.

use async_trait::async_trait;
use serde::{Serialize, de::DeserializeOwned};

use super::Result;
use crate::event::Event;

/// A type that is kept as a [`Record`].
pub trait Recorded: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync {
    /// It holds no `/`.
    const KIND: &str;
}

#[derive(Debug, Clone)]
pub struct Record {
    pub kind: &'static str,
    pub id: String,
    /// Rises with every write.
    pub version: i64,
    /// `None` once it is deleted. The store then removes the record in its own time.
    pub json: Option<String>,
}

#[async_trait]
pub trait RecordStore: Send + Sync {
    async fn record(&self, kind: &'static str, id: &str) -> Result<Option<Record>>;

    /// In the order of their ids, starting after the id `after`.
    async fn records_after(
        &self,
        kind: &'static str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Record>>;

    /// Writes `record` over the version `expected`, or where there is none, or else is a `Conflict`.
    async fn put_record(
        &self,
        record: Record,
        expected: Option<i64>,
        event: Option<Event>,
    ) -> Result<()>;
}
