//! Click statistics in MongoDB: one document for each link, apart from the link's own.

use std::collections::HashMap;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use linklet_core::{
    Addition, LinkId, Round, Stats, Tally,
    store::{ClickSink, Clicks, Result, StoreError},
};
use mongodb::{
    Database,
    bson::{
        DateTime, Document, deserialize_from_document, doc, serialize_to_bson,
        serialize_to_document,
    },
};
use serde::Deserialize;

use super::{
    Mongo, READ_DEADLINE, READ_MAX_TIME, WRITE_DEADLINE, WRITE_MAX_TIME,
    document::{date, time},
    failure::{failure, from_server},
};
use crate::damaged;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StatsDocument {
    #[serde(rename = "_id")]
    id: String,
    /// Rises with every write, for compare-and-swap.
    revision: i64,
    tally: Tally,
    link_version: i64,
    purge_at: Option<DateTime>,
    rounds: Vec<Round>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UpdateReply {
    #[serde(default)]
    write_errors: Vec<WriteError>,
    write_concern_error: Option<Document>,
}

#[derive(Deserialize)]
struct WriteError {
    index: usize,
    code: i32,
    #[serde(default)]
    errmsg: String,
}

/// This many documents with ten years of days each still fit in one command.
const PER_COMMAND: usize = 100;

#[async_trait]
impl ClickSink for Mongo {
    async fn add_clicks(&self, additions: Vec<Addition>, round: Option<Round>) -> Result<()> {
        for additions in additions.chunks(PER_COMMAND) {
            let (db, mut left) = (self.db.clone(), additions.to_vec());
            let add = async move {
                for _ in 0..8 {
                    left = try_to_add(&db, left, round).await?;
                    if left.is_empty() {
                        return Ok(());
                    }
                }
                Err(StoreError::Unavailable("too many writers at one link's statistics".into()))
            };
            self.clicks.run(WRITE_DEADLINE, add).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Clicks for Mongo {
    async fn tallies(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, Tally>> {
        let (db, ids) = (self.db.clone(), ids.to_vec());
        let found = self.queries.run(READ_DEADLINE, async move { find(&db, ids).await }).await?;
        Ok(found.into_iter().map(|(id, document)| (id, document.tally)).collect())
    }
}

async fn find(db: &Database, ids: Vec<LinkId>) -> Result<HashMap<LinkId, StatsDocument>> {
    let ids: Vec<_> = ids.iter().map(LinkId::to_string).collect();
    let stats = db.collection::<StatsDocument>("stats");
    let found = stats
        .find(doc! { "_id": { "$in": ids } })
        .max_time(READ_MAX_TIME)
        .await
        .map_err(failure)?;
    let found: Vec<_> = found.try_collect().await.map_err(failure)?;
    found
        .into_iter()
        .map(|document| Ok((document.id.parse().map_err(damaged)?, document)))
        .collect()
}

/// Returns the additions that another writer got ahead of. An upsert whose revision no longer
/// matches tries to insert, and that duplicate is how a batch tells which ones they are.
async fn try_to_add(
    db: &Database,
    additions: Vec<Addition>,
    round: Option<Round>,
) -> Result<Vec<Addition>> {
    let mut found = find(db, additions.iter().map(|addition| addition.id).collect()).await?;
    let update = |addition: &Addition| {
        update(found.remove(&addition.id).unwrap_or_default(), addition, round)
    };
    let updates = additions.iter().map(update).collect::<Result<Vec<_>, _>>().map_err(damaged)?;
    let command = doc! {
        "update": "stats",
        "updates": updates,
        "ordered": false,
        "writeConcern": { "w": "majority", "j": true },
        "maxTimeMS": WRITE_MAX_TIME.as_millis() as i64,
    };
    let reply = db.run_command(command).await.map_err(failure)?;
    let reply: UpdateReply = deserialize_from_document(reply).map_err(damaged)?;
    if let Some(error) = reply.write_concern_error {
        return Err(StoreError::Unavailable(error.to_string()));
    }
    let overtaken =
        reply.write_errors.iter().map(|error| match from_server(error.code, &error.errmsg) {
            StoreError::Conflict => additions.get(error.index).cloned().ok_or(StoreError::Conflict),
            error => Err(error),
        });
    overtaken.collect()
}

fn update(
    old: StatsDocument,
    addition: &Addition,
    round: Option<Round>,
) -> mongodb::bson::error::Result<Document> {
    let StatsDocument { revision, tally, link_version, purge_at, rounds, .. } = old;
    let mut stats = Stats { tally, link_version, purge_at: purge_at.map(time), rounds };
    stats.add(addition, round);
    let mut fields = doc! {
        "revision": revision + 1,
        "linkVersion": stats.link_version,
        "purgeAt": stats.purge_at.map(date),
        "rounds": serialize_to_bson(&stats.rounds)?,
    };
    // One by one, which keeps what a newer release has put into the tally.
    fields.extend(
        serialize_to_document(&stats.tally)?
            .into_iter()
            .map(|(name, value)| (format!("tally.{name}"), value)),
    );
    let filter = doc! { "_id": addition.id.to_string(), "revision": revision };
    Ok(doc! { "q": filter, "u": { "$set": fields }, "upsert": true })
}
