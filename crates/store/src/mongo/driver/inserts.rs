//! Inserts of many documents, each with an outcome of its own.

use std::time::Duration;

use linklet_core::store::{Result, StoreError};
use mongodb::{Collection, Database, bson::RawDocumentBuf, error::ErrorKind};

use super::{
    failure::{failure, from_server},
    timeouts::{WRITE_MAX_TIME, majority},
};
use crate::{mongo::batcher::Outcomes, report::reported};

pub(crate) async fn insert_one(
    db: Database,
    collection: &str,
    document: RawDocumentBuf,
) -> Result<()> {
    insert_each(db.collection(collection), vec![document], WRITE_MAX_TIME).await?.remove(0)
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
    let refusals = match &*error.kind {
        // Without a majority nothing is certain, not even a conflict: that may be rolled back.
        ErrorKind::InsertMany(many) if many.write_concern_error.is_none() => &many.write_errors,
        _ => return Err(failure(error)),
    };
    for refusal in refusals.iter().flatten() {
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
