//! The log of events in MongoDB.
//!
//! An event's `_id` is its position. A writer reads the last one and inserts the next ones in
//! order, and of two who try the same position one fails and starts again. So no position appears
//! after a higher one, without a transaction or a clock. That needs the collection on one shard.

use std::collections::HashSet;

use linklet_core::{
    Owner,
    event::Event,
    store::{Result, StoreError},
};
use mongodb::{
    Database,
    bson::{DateTime, Document, RawDocument, RawDocumentBuf, doc},
    error::ErrorKind,
};

use crate::{
    mongo::driver::{
        failure::{failure, from_server},
        query::Query,
        timeouts::READ_MAX_TIME,
        values::encode,
    },
    report::read_event,
};

const MAX_RACES: usize = 50;

/// See [`HistoryStore::append`](linklet_core::history::HistoryStore::append).
pub(crate) async fn append(db: Database, mut events: Vec<Event>) -> Result<usize> {
    let (log, mut seen, mut added) = (db.collection::<RawDocumentBuf>("events"), HashSet::new(), 0);
    events.retain(|event| seen.insert(event.id.clone()));
    for _ in 0..MAX_RACES {
        if events.is_empty() {
            return Ok(added);
        }
        let first = last_position(db.clone()).await? + 1;
        let documents =
            events.iter().zip(first..).map(|(event, position)| encode(&document(event, position)));
        let documents: Vec<_> = documents.collect::<Result<_>>()?;
        let Err(error) = log.insert_many(documents).ordered(true).await else {
            return Ok(added + events.len());
        };
        let refusal = match &*error.kind {
            ErrorKind::InsertMany(many) if many.write_concern_error.is_none() => {
                many.write_errors.iter().flatten().next()
            }
            _ => None,
        };
        let Some(refusal) = refusal else { return Err(failure(error)) };
        match from_server(refusal.code, &refusal.message) {
            // Another writer took the position, or has logged this very event.
            StoreError::Conflict => added += events.drain(..refusal.index).len(),
            error => return Err(error),
        }
        let ids: Vec<_> = events.iter().map(|event| &event.id).collect();
        let logged = log
            .distinct("id", doc! { "id": { "$in": ids } })
            .max_time(READ_MAX_TIME)
            .await
            .map_err(failure)?;
        let logged: HashSet<_> = logged.iter().filter_map(|id| id.as_str()).collect();
        events.retain(|event| !logged.contains(&*event.id));
    }
    Err(StoreError::Unavailable("too many writers at the log of events".into()))
}

fn document(event: &Event, position: i64) -> Document {
    let owners: Vec<_> = event.owner.iter().chain(&event.former_owner).map(Owner::as_str).collect();
    doc! { "_id": position, "id": &event.id, "type": &event.kind, "owners": owners, "loggedAt": DateTime::now(), "json": event.to_json() }
}

pub(crate) fn event_in(document: &RawDocument) -> Option<Event> {
    read_event(document.get_str("json").unwrap_or_default())
}

pub(crate) async fn last_position(db: Database) -> Result<i64> {
    let last =
        Query::new(&db, "events", doc! {}).index("_id_").sort(doc! { "_id": -1 }).first().await?;
    Ok(last.and_then(|it| it.get_i64("_id").ok()).unwrap_or(0))
}
