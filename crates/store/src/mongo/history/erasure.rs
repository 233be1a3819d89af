//! Rewrites events in the log, and takes names out of links.

use std::collections::HashMap;

use linklet_core::{
    Time,
    links::{Code, Position, Scope},
    store::{Result, StoreError},
};
use mongodb::bson::{Document, RawDocumentBuf, doc};

use super::{
    batch::{self, Entry},
    link_events::{self, STAMP},
    log, scan,
};
use crate::{
    mongo::{
        connection::Mongo,
        driver::{
            commands::update_each,
            query::Query,
            timeouts::{READ_DEADLINE, WRITE_DEADLINE, WRITE_MAX_TIME, time_for},
            values::{holding_any, time},
        },
        links::{document::read, store::list},
    },
    report::damaged,
};

const LINKS_AT_ONCE: usize = 2000;
const UPDATES_AT_ONCE: usize = 200;
const MAX_RACES: usize = 1000;

impl Mongo {
    pub(super) async fn overwrite_entries(&self, entries: &[Entry]) -> Result<()> {
        // First, or the old log could be copied over what is written here.
        let in_old_log = self.outbox.old_log.overwriting(entries);
        self.update_all("events", self.queries.run(READ_DEADLINE, in_old_log).await?).await?;

        let by_id: HashMap<_, _> = entries.iter().map(|it| (&*it.id, &it.json)).collect();
        let filter = doc! { "ids": { "$in": by_id.keys().collect::<Vec<_>>() } };
        let batches = log::query(&self.db, filter).index("by_id").only("ids").all();
        let update = |found: &RawDocumentBuf| {
            let places = batch::ids(found).enumerate();
            let new = places.filter_map(|(place, id)| {
                Some((format!("events.{place}"), (*by_id.get(id)?).into()))
            });
            doc! { "q": { "_id": found.get_i64("_id").ok() }, "u": { "$set": Document::from_iter(new) } }
        };
        let batches = self.queries.run(READ_DEADLINE, batches).await?;
        self.update_all(log::COLLECTION, batches.iter().map(update).collect()).await
    }

    pub(super) async fn anonymize_some(
        &self,
        actors: &[String],
        before: Option<&Position>,
    ) -> Result<Option<Position>> {
        let page = list(&self.db, &Scope::All, before).only("createdAt").limit(LINKS_AT_ONCE).all();
        let page = self.queries.run(READ_DEADLINE, page).await?;
        let codes: Vec<_> = page.iter().filter_map(|it| it.get_str("_id").ok()).collect();
        let named = doc! { "_id": { "$in": &codes }, "$or": [
            { "createdBy.id": { "$in": actors }, "createdBy.name": { "$exists": true } },
            { format!("{}.actor.id", link_events::FIELD): { "$in": actors } },
            { link_events::FIELD: holding_any(actors) },
        ] };
        for _ in 0..MAX_RACES {
            let find = Query::new(&self.db, "links", named.clone()).limit(UPDATES_AT_ONCE).part();
            let found = self.queries.run(READ_DEADLINE, find).await?.items;
            if found.is_empty() {
                let position = |last: &RawDocumentBuf| Position {
                    time: last.get_datetime("createdAt").map_or(Time::from_millis(0), time),
                    code: Code::from_stored(last.get_str("_id").unwrap_or_default()),
                };
                return Ok(page.last().filter(|_| page.len() == LINKS_AT_ONCE).map(position));
            }
            self.anonymize(actors, &found).await?;
        }
        Err(StoreError::Unavailable("links keep being written by an erased person".into()))
    }

    /// Each drops all the events that it holds, once those are in the log. One that has changed meanwhile is left.
    async fn anonymize(&self, actors: &[String], documents: &[RawDocumentBuf]) -> Result<()> {
        let settled = scan::stamp(scan::settled(&self.outbox).await?);
        let unsettled = documents
            .iter()
            .filter(|it| !it.get_timestamp(STAMP).is_ok_and(|stamp| stamp < settled));
        self.outbox
            .append(unsettled.flat_map(|it| self.outbox.entries_in(it, &read(it))).collect())
            .await?;
        let update = |document: &RawDocumentBuf| {
            let stored = Document::try_from(&**document).map_err(damaged)?;
            let creator = stored.get_document("createdBy").and_then(|it| it.get_str("id"));
            let mut cleared = doc! { link_events::FIELD: 1 };
            if creator.is_ok_and(|id| actors.iter().any(|it| it == id)) {
                cleared.insert("createdBy.name", 1);
            }
            let filter = doc! { "_id": stored.get("_id"), "version": stored.get("version") };
            Ok(doc! { "q": filter, "u": { "$unset": cleared } })
        };
        self.update_all("links", documents.iter().map(update).collect::<Result<_>>()?).await
    }

    async fn update_all(&self, collection: &'static str, updates: Vec<Document>) -> Result<()> {
        for some in updates.chunks(UPDATES_AT_ONCE) {
            let extra_time = time_for(some.len());
            let write = update_each(
                self.db.clone(),
                collection,
                some.to_vec(),
                WRITE_MAX_TIME + extra_time,
            );
            self.bulk_writes
                .run(WRITE_DEADLINE + extra_time, write)
                .await?
                .into_iter()
                .collect::<Result<()>>()?;
        }
        Ok(())
    }
}
