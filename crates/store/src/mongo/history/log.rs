//! Appends to the log of events in MongoDB.
//!
//! A writer reads the last position and inserts the next batches in order, and of two who try the same
//! position one fails and starts again. So no position appears after a higher one, without a transaction
//! or a clock. The log is sharded by ranges of positions, so MongoDB spreads it as it grows.

use std::collections::HashSet;

use linklet_core::store::{Result, StoreError};
use mongodb::{
    Database,
    bson::{DateTime, Document, RawDocumentBuf, doc},
};

use super::batch::{self, Entry};
use crate::mongo::driver::{inserts::insert_in_order, query::Query};

pub(crate) const COLLECTION: &str = "history";
pub(crate) const MAX_RACES: usize = 50;

/// Leaves out those that are in the log already, and gives how many were not.
pub(crate) async fn append(db: &Database, mut entries: Vec<Entry>) -> Result<usize> {
    let mut added = 0;
    for _ in 0..MAX_RACES {
        // In this order, whatever the second read misses takes the position that the first has found.
        let mut position = last_position(db).await? + 1;
        let mut known = logged(db, entries.iter().map(|it| &it.id)).await?;
        entries.retain(|entry| known.insert(entry.id.clone()));
        let (mut batches, mut sizes, mut left) = (Vec::new(), Vec::new(), &entries[..]);
        while let some @ [_, ..] = batch::first_of(left) {
            batches.push(batch::document(position, some, DateTime::now()));
            sizes.push(some.len());
            (position, left) = (position + some.len() as i64, &left[some.len()..]);
        }
        let inserted = insert_in_order(db, COLLECTION, &batches).await?;
        added += entries.drain(..sizes[..inserted].iter().sum::<usize>()).len();
        if entries.is_empty() {
            return Ok(added);
        }
    }
    Err(too_many_writers())
}

pub(crate) fn too_many_writers() -> StoreError {
    StoreError::Unavailable("too many writers at the log of events".into())
}

/// At least those of `ids` that are in the log.
pub(crate) async fn logged(
    db: &Database,
    ids: impl Iterator<Item = &String>,
) -> Result<HashSet<String>> {
    let filter = doc! { "ids": { "$in": ids.collect::<Vec<_>>() } };
    let found = query(db, filter).index("by_id").only("ids").all().await?;
    Ok(found.iter().flat_map(|it| batch::ids(it)).map(String::from).collect())
}

pub(crate) async fn last_position(db: &Database) -> Result<i64> {
    Ok(last_batch(db).await?.and_then(|it| it.get_i64("last").ok()).unwrap_or(0))
}

/// Without its events.
pub(crate) async fn last_batch(db: &Database) -> Result<Option<RawDocumentBuf>> {
    let newest_first = query(db, doc! {}).index("_id_").sort(doc! { "_id": -1 });
    newest_first.only_these(&["last", "isCopy"]).first().await
}

pub(crate) fn query(db: &Database, filter: Document) -> Query {
    Query::new(db, COLLECTION, filter)
}
