//! Brings events from the documents that they were written with to the log.
//!
//! The two may be on different shards, so no write covers both. A change therefore adds its event to
//! the document's own `pendingEvents`. Behind the caller's back, the writer then appends that to the
//! log and takes it out of the document. A sweep does the same for any that a crash has left.

use std::{
    collections::BTreeSet,
    sync::{Arc, Weak},
    time::Duration,
};

use linklet_core::{Time, event::Event, store::Result};
use mongodb::{
    Database,
    bson::{Bson, Document, RawDocumentBuf, doc},
    options::WriteConcern,
};
use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use super::log::{append, event_in};
use crate::{
    bulkhead::Bulkhead,
    mongo::driver::{failure::failure, query::Query, timeouts::READ_DEADLINE, values::date},
};

pub(crate) struct Outbox {
    db: Database,
    bulkhead: Bulkhead,
    tasks: TaskTracker,
    due: Mutex<Due>,
}

#[derive(Default)]
struct Due {
    /// The `_id` of each document that this process has given an event, oldest first.
    documents: Vec<(Source, String)>,
    is_being_moved: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Links,
    Keys,
    Records,
    Meta,
}

pub(crate) const FIELD: &str = "pendingEvents";
pub(crate) const INDEX: &str = "pending_events";
/// So many pile up only while the log is out of reach. The document then takes no more changes.
const MAX_PENDING: usize = 200;
/// What does not fit is left to the sweep.
const MAX_DUE: usize = 100_000;
const BATCH: usize = 1000;
const MOVE_DEADLINE: Duration = Duration::from_secs(20);
/// Each move costs some flushes of the journal, whatever its size.
const LINGER: Duration = Duration::from_millis(200);
const SWEEP_PAUSE: Duration = Duration::from_secs(5);

impl Source {
    const ALL: [Self; 4] = [Self::Links, Self::Keys, Self::Records, Self::Meta];

    fn name(self) -> &'static str {
        match self {
            Self::Links => "links",
            Self::Keys => "keys",
            Self::Records => "records",
            Self::Meta => "meta",
        }
    }

    /// What marks a document that is deleted, and stays only to hold its last events.
    fn tombstone(self) -> Option<Document> {
        match self {
            Self::Keys => Some(doc! { "revoked": true }),
            Self::Records => Some(doc! { "json": null }),
            Self::Links | Self::Meta => None,
        }
    }
}

/// An event as an item of [`FIELD`].
pub(crate) fn item(event: &Event) -> Document {
    doc! { "id": &event.id, "at": date(Time::now()), "json": event.to_json() }
}

/// For a pipeline: the value of [`FIELD`] with `event` added.
pub(crate) fn with(event: Option<&Event>) -> Bson {
    let earlier = format!("${FIELD}");
    let Some(event) = event else { return earlier.into() };
    let earlier = doc! { "$cond": [{ "$isArray": [&earlier] }, earlier, []] };
    doc! { "$concatArrays": [earlier, [{ "$literal": item(event) }]] }.into()
}

/// Adds to a write's filter that there is room for one more event.
pub(crate) fn if_there_is_room(mut filter: Document) -> Document {
    filter.insert(format!("{FIELD}.{}", MAX_PENDING - 1), doc! { "$exists": false });
    filter
}

/// Each document's events come in their order.
pub(crate) async fn pending(db: &Database, source: Source, ids: &[String]) -> Result<Vec<Event>> {
    Ok(items(db, source, ids).await?.iter().filter_map(|it| event_in(it)).collect())
}

async fn items(db: &Database, source: Source, ids: &[String]) -> Result<Vec<RawDocumentBuf>> {
    let found = Query::by_ids(db, source.name(), ids).only(FIELD).all().await?;
    let mut lists: Vec<_> = found.iter().filter_map(|it| it.get_array(FIELD).ok()).collect();
    // Times order the documents. Within one, no clock overrules the order of the writes.
    lists.sort_by_key(|list| list.get_document(0).ok()?.get_datetime("at").ok());
    Ok(lists
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|it| Some(it.as_document()?.to_owned()))
        .collect())
}

impl Outbox {
    pub(crate) fn new(db: &Database, tasks: &TaskTracker) -> Arc<Self> {
        let bulkhead = Bulkhead::new("event", 4, 16, tasks);
        Arc::new(Self { db: db.clone(), bulkhead, tasks: tasks.clone(), due: Mutex::default() })
    }

    /// To be called once these documents have been given events, or have become tombstones.
    pub(crate) fn written(
        self: &Arc<Self>,
        source: Source,
        ids: impl IntoIterator<Item = impl ToString>,
    ) {
        let mut due = self.due.lock();
        let room = MAX_DUE.saturating_sub(due.documents.len());
        due.documents.extend(ids.into_iter().take(room).map(|id| (source, id.to_string())));
        if !due.documents.is_empty() && !std::mem::replace(&mut due.is_being_moved, true) {
            self.tasks.spawn(self.clone().move_due());
        }
    }

    /// What fails is found again by the sweep.
    async fn move_due(self: Arc<Self>) {
        loop {
            if self.due.lock().documents.len() < BATCH {
                sleep(LINGER).await;
            }
            let batch: Vec<_> = {
                let mut due = self.due.lock();
                let count = due.documents.len().min(BATCH);
                due.is_being_moved = count > 0;
                due.documents.drain(..count).collect()
            };
            if batch.is_empty() {
                return;
            }
            for source in Source::ALL {
                let ids: BTreeSet<_> =
                    batch.iter().filter(|it| it.0 == source).map(|it| it.1.clone()).collect();
                let _ = self.move_events(source, ids.into_iter().collect()).await;
            }
        }
    }

    /// Ends when the store is dropped.
    pub(crate) async fn keep_sweeping(this: Weak<Self>) {
        loop {
            sleep(SWEEP_PAUSE).await;
            let Some(this) = this.upgrade() else { return };
            for source in Source::ALL {
                // A process that is behind with its own events would only find those.
                while this.due.lock().documents.len() < BATCH {
                    let ids = this.left_behind(source).await.unwrap_or_default();
                    let is_last = ids.len() < BATCH;
                    if this.move_events(source, ids).await.is_err() || is_last {
                        break;
                    }
                }
            }
        }
    }

    async fn left_behind(&self, source: Source) -> Result<Vec<String>> {
        let filter = doc! { format!("{FIELD}.at"): { "$lt": date(Time::now() - SWEEP_PAUSE) } };
        let query = Query::new(&self.db, source.name(), filter).only("_id").limit(BATCH);
        let query = if source == Source::Links { query.index(INDEX) } else { query };
        let found = self.bulkhead.run(READ_DEADLINE, query.all()).await?;
        Ok(found.iter().filter_map(|it| it.get_str("_id").ok()).map(String::from).collect())
    }

    async fn move_events(&self, source: Source, ids: Vec<String>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let (db, collection) = (self.db.clone(), self.db.collection::<Document>(source.name()));
        let work = async move {
            let items = items(&db, source, &ids).await?;
            append(db, items.iter().filter_map(|it| event_in(it)).collect()).await?;
            let moved: Vec<_> = items.iter().flat_map(|item| item.get_str("id")).collect();
            let all = doc! { "_id": { "$in": &ids } };
            let mut emptied = all.clone();
            emptied.insert(FIELD, doc! { "$not": { "$elemMatch": { "id": { "$nin": &moved } } } });
            if let Some(mut tombstones) = source.tombstone() {
                tombstones.extend(emptied.clone());
                collection.delete_many(tombstones).await.map_err(failure)?;
            }
            // If a failover undoes these, the log refuses the events when they come again.
            let update = async |filter, update: Document| {
                collection
                    .update_many(filter, update)
                    .write_concern(WriteConcern::nodes(1))
                    .await
                    .map_err(failure)
            };
            if update(emptied, doc! { "$unset": { FIELD: 1 } }).await?.matched_count
                < ids.len() as u64
            {
                update(all, doc! { "$pull": { FIELD: { "id": { "$in": &moved } } } }).await?;
            }
            Ok(())
        };
        self.bulkhead.run(MOVE_DEADLINE, work).await
    }
}
