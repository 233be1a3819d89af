//! Reads the log of events, and forgets its oldest.

use async_trait::async_trait;
use linklet_core::{
    Time,
    event::{ClickBatch, Event},
    history::{EventQuery, HistoryStore, Logged},
    links::Link,
    store::Result,
};
use mongodb::bson::{Document, RawDocumentBuf, doc};

use super::{
    click_batches,
    log::{append, event_in, last_position},
    outbox::{self, Source},
};
use crate::mongo::{
    connection::Mongo,
    driver::{
        failure::failure,
        query::Query,
        timeouts::{READ_DEADLINE, WRITE_DEADLINE},
        values::{date, time},
    },
};

const FORGET_BATCH: usize = 1000;

#[async_trait]
impl HistoryStore for Mongo {
    async fn events(&self, query: EventQuery) -> Result<Vec<Logged>> {
        let EventQuery { owner, kinds, positions, newest_first, limit } = query;
        let mut filter = doc! { "_id": { "$gte": positions.start, "$lt": positions.end }, "type": { "$in": kinds } };
        let index = if owner.is_some() { "by_owner" } else { "_id_" };
        filter.extend(owner.map(|owner| ("owners".into(), owner.as_str().into())));
        let order = doc! { "_id": if newest_first { -1 } else { 1 } };
        let found =
            Query::new(&self.db, "events", filter).index(index).sort(order).limit(limit).all();
        let logged = |document: &RawDocumentBuf| Logged {
            position: document.get_i64("_id").unwrap_or_default(),
            logged_at: document.get_datetime("loggedAt").map_or(Time::from_millis(0), time),
            event: event_in(document),
        };
        Ok(self.queries.run(READ_DEADLINE, found).await?.iter().map(logged).collect())
    }

    async fn events_of(&self, link: &Link, before: &str, limit: usize) -> Result<Vec<Event>> {
        let (db, code, prefix) = (self.db.clone(), link.code.to_string(), link.event_id_prefix());
        let filter = doc! { "id": { "$gt": &prefix, "$lt": before } };
        // In this order, an event that moves meanwhile is found twice rather than not at all.
        let read = async move {
            let pending = outbox::pending(&db, Source::Links, &[code]).await?;
            let logged = Query::new(&db, "events", filter).index("by_id").sort(doc! { "id": -1 });
            Ok((pending, logged.limit(limit).all().await?))
        };
        let (mut events, logged) = self.queries.run(READ_DEADLINE, read).await?;
        events.retain(|event| event.id.starts_with(&prefix) && *event.id < *before);
        events.extend(logged.iter().filter_map(|it| event_in(it)));
        events.sort_by(|a, b| b.id.cmp(&a.id));
        events.dedup_by(|a, b| a.id == b.id);
        events.truncate(limit);
        Ok(events)
    }

    async fn last_position(&self) -> Result<i64> {
        self.queries.run(READ_DEADLINE, last_position(self.db.clone())).await
    }

    async fn append(&self, events: Vec<Event>) -> Result<usize> {
        self.bulk_writes.run(WRITE_DEADLINE, append(self.db.clone(), events)).await
    }

    async fn forget(&self, history: Time, clicks: Time) -> Result<bool> {
        let db = self.db.clone();
        let forget = async move {
            let ids = doc! { "$gt": Event::clicks_id_prefix(Time::from_millis(0)), "$lt": Event::clicks_id_prefix(clicks) };
            let clicks =
                Query::new(&db, "events", doc! { "id": ids }).index("by_id").sort(doc! { "id": 1 });
            let mut due = clicks.limit(FORGET_BATCH).all().await?;
            let oldest =
                || Query::new(&db, "events", doc! {}).index("_id_").sort(doc! { "_id": 1 });
            let is_old = |it: &RawDocumentBuf| {
                it.get_datetime("loggedAt").is_ok_and(|at| at < date(history))
            };
            if oldest().first().await?.iter().any(is_old) {
                due.extend(oldest().limit(FORGET_BATCH).all().await?.into_iter().filter(is_old));
            }
            if !due.is_empty() {
                let positions: Vec<_> = due.iter().flat_map(|it| it.get_i64("_id")).collect();
                let filter =
                    doc! { "_id": { "$in": positions, "$lt": last_position(db.clone()).await? } };
                db.collection::<Document>("events").delete_many(filter).await.map_err(failure)?;
            }
            Ok(due.len() >= FORGET_BATCH)
        };
        self.bulk_writes.run(WRITE_DEADLINE, forget).await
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
