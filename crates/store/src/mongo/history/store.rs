//! Reads the log of events, and forgets its oldest.

use async_trait::async_trait;
use linklet_core::{
    Time,
    event::{ClickBatch, Event},
    history::{EventQuery, HistoryStore, Logged},
    links::{Link, Position},
    store::{Part, Result},
};
use mongodb::bson::{Document, RawDocumentBuf, doc};

use super::{
    batch::{self, Entry},
    click_batches, log, reads,
};
use crate::mongo::{
    connection::Mongo,
    driver::{
        failure::failure,
        timeouts::{READ_DEADLINE, REPORT_DEADLINE, WRITE_DEADLINE},
        values::date,
    },
};

const FORGET_BATCH: usize = 200;

#[async_trait]
impl HistoryStore for Mongo {
    async fn events(&self, query: EventQuery) -> Result<Part<Logged>> {
        self.queries.run(REPORT_DEADLINE, reads::events(self.db.clone(), query)).await
    }

    async fn events_of(&self, link: &Link, before: &str, limit: usize) -> Result<Part<Event>> {
        let read = reads::events_of(self.db.clone(), link.clone(), before.into(), limit);
        self.queries.run(REPORT_DEADLINE, read).await
    }

    async fn last_position(&self) -> Result<i64> {
        let db = self.db.clone();
        self.queries.run(READ_DEADLINE, async move { log::last_position(&db).await }).await
    }

    async fn append(&self, events: Vec<Event>) -> Result<usize> {
        self.outbox.append(events.iter().map(Entry::of).collect()).await
    }

    async fn overwrite(&self, events: Vec<Event>) -> Result<()> {
        self.overwrite_entries(&Vec::from_iter(events.iter().map(Entry::of))).await
    }

    async fn anonymize_links(
        &self,
        actors: &[String],
        before: Option<&Position>,
    ) -> Result<Option<Position>> {
        self.anonymize_some(actors, before).await
    }

    async fn forget(&self, history: Time, clicks: Time) -> Result<bool> {
        *self.outbox.forgotten.lock() = history;
        let db = self.db.clone();
        let forget = async move {
            let [first, end] = [Time::from_millis(0), clicks].map(Event::clicks_id_prefix);
            let filter = doc! { "ids": { "$elemMatch": { "$gt": first, "$lt": &end } } };
            let of_clicks = log::query(&db, filter).index("by_id").only("ids").limit(FORGET_BATCH);
            let mut due = of_clicks.all().await?;
            due.retain(|it| batch::ids(it).all(|id| *id < *end));
            let oldest = || log::query(&db, doc! {}).sort(doc! { "_id": 1 }).only("loggedAt");
            let is_old = |it: &RawDocumentBuf| {
                it.get_datetime("loggedAt").is_ok_and(|at| at < date(history))
            };
            if oldest().first().await?.iter().any(is_old) {
                due.extend(oldest().limit(FORGET_BATCH).all().await?.into_iter().filter(is_old));
            }
            if !due.is_empty() {
                let firsts: Vec<_> = due.iter().flat_map(|it| it.get_i64("_id")).collect();
                let last = log::last_position(&db).await?;
                let filter = doc! { "_id": { "$in": firsts }, "last": { "$lt": last } };
                let batches = db.collection::<Document>(log::COLLECTION);
                batches.delete_many(filter).await.map_err(failure)?;
            }
            Ok(due.len() >= FORGET_BATCH)
        };
        let has_more = self.bulk_writes.run(WRITE_DEADLINE, forget).await?;
        Ok(self.bulk_writes.run(WRITE_DEADLINE, self.outbox.old_log.clone().retire()).await?
            || has_more)
    }

    async fn want_clicks(&self, until: Time) -> Result<()> {
        self.clicks.run(WRITE_DEADLINE, click_batches::want(self.db.clone(), until)).await
    }

    async fn click_batches(&self, limit: usize) -> Result<Vec<(String, Option<ClickBatch>)>> {
        self.clicks.run(READ_DEADLINE, click_batches::oldest(self.db.clone(), limit)).await
    }

    async fn remove_click_batches(&self, ids: Vec<String>) -> Result<()> {
        self.clicks.run(WRITE_DEADLINE, click_batches::remove(self.db.clone(), ids)).await
    }
}
