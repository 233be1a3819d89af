//! The log of format 2, which is `events`, with one document for each event.
//!
//! Shorteners of that format run beside new ones during an upgrade, and know no other. So it stays the log
//! that everyone appends to, and is copied into today's with the same positions, until none of them has
//! appended for a day. After that it is emptied.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use linklet_core::{Time, store::Result};
use mongodb::{
    Database,
    bson::{DateTime, Document, RawDocumentBuf, doc},
};

use crate::mongo::{
    driver::{
        failure::failure,
        inserts::insert_in_order,
        query::Query,
        values::{date, time},
    },
    history::{
        batch::{self, Entry},
        log::{self, MAX_RACES, too_many_writers},
    },
};

pub(crate) struct OldLog {
    db: Database,
    has_ended: AtomicBool,
}

/// Its document in `meta`, which a store that had no events lacks.
const ID: &str = "old-log";
/// It counts from when a shortener of this format first runs, or one of format 2 last appends.
const IN_USE_FOR: Duration = Duration::from_hours(24);
/// Events from this long before the end may not have been copied, since clocks differ.
const LAST_EVENTS: Duration = Duration::from_hours(1);
const PAGE: usize = 1000;
const REMOVED_AT_ONCE: usize = 20;

impl OldLog {
    pub(crate) fn new(db: &Database) -> Arc<Self> {
        Arc::new(Self { db: db.clone(), has_ended: false.into() })
    }

    pub(super) async fn convert(&self) -> Result<()> {
        if self.after(0).first().await?.is_some() {
            self.update(doc! { "$set": { "hadEvents": true } }).await?;
        }
        self.copy().await
    }

    pub(crate) async fn is_in_use(&self) -> Result<bool> {
        if !self.has_ended.load(Relaxed) && self.end().await?.is_some_and(|end| end <= Time::now())
        {
            // Which may put the end off.
            self.copy().await?;
            self.has_ended.store(self.end().await?.is_some_and(|end| end <= Time::now()), Relaxed);
        }
        Ok(!self.has_ended())
    }

    /// As far as this process has seen.
    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended.load(Relaxed)
    }

    /// Leaves out those that are in the log already, and gives how many were not.
    pub(crate) async fn append(&self, mut entries: Vec<Entry>) -> Result<usize> {
        let mut added = 0;
        for _ in 0..MAX_RACES {
            let filter =
                doc! { "id": { "$in": entries.iter().map(|it| &it.id).collect::<Vec<_>>() } };
            let known = Query::new(&self.db, "events", filter).only("id").all().await?;
            let mut known: HashSet<_> =
                known.iter().flat_map(|it| it.get_str("id")).map(String::from).collect();
            entries.retain(|entry| known.insert(entry.id.clone()));
            let last = self.after(0).sort(doc! { "_id": -1 }).first().await?;
            let first = last.map_or(0, |it| position(&it)) + 1;
            let documents: Vec<_> = entries.iter().zip(first..).map(document).collect();
            added += entries.drain(..insert_in_order(&self.db, "events", &documents).await?).len();
            if entries.is_empty() {
                return self.copy().await.map(|()| added);
            }
        }
        Err(too_many_writers())
    }

    /// The statements that put each of these in the place of the event here that has its id.
    pub(crate) fn overwriting(
        &self,
        entries: &[Entry],
    ) -> impl Future<Output = Result<Vec<Document>>> + use<> {
        let filter = doc! { "id": { "$in": entries.iter().map(|it| &it.id).collect::<Vec<_>>() } };
        let (find, entries) =
            (Query::new(&self.db, "events", filter).only("id").all(), entries.to_vec());
        async move {
            let found = find.await?;
            let here: HashSet<_> = found.iter().flat_map(|it| it.get_str("id")).collect();
            let update = |it: &Entry| doc! { "q": { "id": &it.id }, "u": { "$set": { "type": &it.kind, "json": &it.json } } };
            Ok(entries.iter().filter(|it| here.contains(&*it.id)).map(update).collect())
        }
    }

    /// To be called now and then. It brings over what shorteners of format 2 have appended.
    pub(crate) async fn follow(self: Arc<Self>) -> Result<()> {
        if self.is_in_use().await? {
            return self.copy().await;
        }
        let last = self.after(0).sort(doc! { "_id": -1 }).limit(PAGE).all().await?;
        self.append_late(last.iter().rev()).await
    }

    /// For a running shortener, and not for a command. It says whether more is left to remove.
    pub(crate) async fn retire(self: Arc<Self>) -> Result<bool> {
        if self.is_in_use().await? {
            if self.end().await?.is_none() {
                self.update(doc! { "$max": { "until": date(Time::now() + IN_USE_FOR) } }).await?;
            }
            return Ok(false);
        }
        let page = self.after(0).limit(REMOVED_AT_ONCE).all().await?;
        if !page.is_empty() {
            self.append_late(page.iter()).await?;
            let filter = doc! { "_id": { "$in": page.iter().map(position).collect::<Vec<_>>() } };
            self.db.collection::<Document>("events").delete_many(filter).await.map_err(failure)?;
        }
        Ok(page.len() == REMOVED_AT_ONCE)
    }

    /// Under new positions, unless today's log has them.
    async fn append_late(
        &self,
        events: impl ExactSizeIterator<Item = &RawDocumentBuf>,
    ) -> Result<()> {
        if events.len() > 0 {
            let from = date(self.end().await?.unwrap_or(Time::MAX) - LAST_EVENTS);
            log::append(&self.db, events.filter(|it| logged_at(it) > from).map(entry).collect())
                .await?;
        }
        Ok(())
    }

    /// Of two processes that do this at once, one finds a position taken and reads again. It ends for
    /// good once today's log has a batch of its own.
    async fn copy(&self) -> Result<()> {
        loop {
            let after = match log::last_batch(&self.db).await? {
                Some(last) if last.get_bool("isCopy").is_err() => return Ok(()),
                last => last.and_then(|it| it.get_i64("last").ok()).unwrap_or(0),
            };
            let page = self.after(after).limit(PAGE).all().await?;
            let of_format_2 = page.iter().filter(|it| it.get_i32("format").is_err());
            if let Some(at) = of_format_2.map(logged_at).max() {
                let update = doc! { "$max": { "until": date(time(at) + IN_USE_FOR) } };
                let filter = doc! { "_id": ID, "until": { "$exists": true } };
                self.db
                    .collection::<Document>("meta")
                    .update_one(filter, update)
                    .await
                    .map_err(failure)?;
            }
            let mut batches = Vec::new();
            for mut run in page.chunk_by(|a, b| position(a) + 1 == position(b)) {
                let entries: Vec<_> = run.iter().map(entry).collect();
                while let some @ [_, ..] = batch::first_of(&entries[entries.len() - run.len()..]) {
                    let at = logged_at(&run[some.len() - 1]);
                    batches
                        .push_mut(batch::document(position(&run[0]), some, at))
                        .insert("isCopy", true);
                    run = &run[some.len()..];
                }
            }
            let inserted = insert_in_order(&self.db, log::COLLECTION, &batches).await?;
            if inserted == batches.len() && page.len() < PAGE {
                return Ok(());
            }
        }
    }

    /// `None` while it is not set.
    async fn end(&self) -> Result<Option<Time>> {
        let found = Query::by_ids(&self.db, "meta", [ID]).first().await?;
        Ok(found.map_or(Some(Time::from_millis(0)), |it| it.get_datetime("until").ok().map(time)))
    }

    async fn update(&self, update: Document) -> Result<()> {
        let meta = self.db.collection::<Document>("meta");
        meta.update_one(doc! { "_id": ID }, update).upsert(true).await.map(drop).map_err(failure)
    }

    fn after(&self, position: i64) -> Query {
        Query::new(&self.db, "events", doc! { "_id": { "$gt": position } }).sort(doc! { "_id": 1 })
    }
}

fn document((Entry { id, kind, owners, json }, position): (&Entry, i64)) -> Document {
    doc! {
        "_id": position,
        "id": id,
        "type": kind,
        "owners": owners,
        "loggedAt": DateTime::now(),
        "json": json,
        "format": 3,
    }
}

fn entry(document: &RawDocumentBuf) -> Entry {
    let [id, kind, json] =
        ["id", "type", "json"].map(|it| document.get_str(it).unwrap_or_default().into());
    Entry { id, kind, owners: batch::texts(document, "owners").map(String::from).collect(), json }
}

fn position(document: &RawDocumentBuf) -> i64 {
    document.get_i64("_id").unwrap_or_default()
}

fn logged_at(document: &RawDocumentBuf) -> DateTime {
    document.get_datetime("loggedAt").unwrap_or(DateTime::MIN)
}
