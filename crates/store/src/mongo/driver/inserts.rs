//! Inserts of many documents, each with an outcome of its own.

use std::time::Duration;

use linklet_core::store::{Result, StoreError};
use mongodb::{
    Collection, Database,
    bson::{Document, RawDocumentBuf},
    error::{Error, ErrorKind, IndexedWriteError},
};

use super::{
    failure::{failure, from_server},
    timeouts::{WRITE_MAX_TIME, majority},
    values::encode,
};
use crate::{mongo::batcher::Outcomes, report::reported};

pub(crate) async fn insert_one(
    db: Database,
    collection: &str,
    document: RawDocumentBuf,
) -> Result<()> {
    insert_each(db.collection(collection), vec![document], WRITE_MAX_TIME).await?.remove(0)
}

/// Gives how many were inserted before the first that met a duplicate key.
pub(crate) async fn insert_in_order(
    db: &Database,
    collection: &str,
    documents: &[Document],
) -> Result<usize> {
    if documents.is_empty() {
        return Ok(0);
    }
    let raw: Vec<_> = documents.iter().map(encode).collect::<Result<_>>()?;
    let collection = db.collection::<RawDocumentBuf>(collection);
    let Err(error) = collection.insert_many(raw).ordered(true).await else {
        return Ok(documents.len());
    };
    let Some(refusal) = refusals(&error).and_then(<[_]>::first) else { return Err(failure(error)) };
    match from_server(refusal.code, &refusal.message) {
        StoreError::Conflict => Ok(refusal.index),
        error => Err(error),
    }
}

pub(crate) async fn insert_each(
    collection: Collection<RawDocumentBuf>,
    documents: Vec<RawDocumentBuf>,
    max_wait: Duration,
) -> Outcomes<()> {
    let mut outcomes = vec![Ok(()); documents.len()];
    // Ordered, mongos would send the documents to the shards one by one.
    let insert = collection.insert_many(documents).ordered(false);
    let Err(error) = insert.write_concern(majority(max_wait)).await else {
        return Ok(outcomes);
    };
    let Some(refusals) = refusals(&error) else { return Err(failure(error)) };
    for refusal in refusals {
        if let Some(outcome) = outcomes.get_mut(refusal.index) {
            *outcome = Err(from_server(refusal.code, &refusal.message));
        }
    }
    // Where no document got an answer, the metrics must show the command as failed.
    if !outcomes.iter().any(|outcome| matches!(outcome, Ok(()) | Err(StoreError::Conflict))) {
        outcomes[0].clone()?;
    }
    // And where one shard refuses what the others take, the operator must still hear of it.
    let is_lasting = |outcome: &&Result<()>| {
        !matches!(outcome, Ok(()) | Err(StoreError::Conflict | StoreError::Unavailable(_)))
    };
    if let Some(refusal) = outcomes.iter().find(is_lasting) {
        let _ = reported("write", refusal.clone());
    }
    Ok(outcomes)
}

/// `None` if the whole command failed. Without a majority nothing is certain, not even a conflict: that
/// may be rolled back.
fn refusals(error: &Error) -> Option<&[IndexedWriteError]> {
    match &*error.kind {
        ErrorKind::InsertMany(many) if many.write_concern_error.is_none() => {
            Some(many.write_errors.as_deref().unwrap_or_default())
        }
        _ => None,
    }
}
