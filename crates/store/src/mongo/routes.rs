//! What a redirector reads from MongoDB: single routes, and the changes.

use std::time::Duration;

use async_trait::async_trait;
use linklet_core::{
    Code, Route, Time,
    store::{Changes, Position, Result, Routes, StoreError},
};
use mongodb::{
    bson::{DateTime, Document, deserialize_from_document, doc},
    options::{ReadPreference, SelectionCriteria},
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    Mongo, READ_DEADLINE,
    document::{LinkDocument, date, time},
    failure,
};
use crate::damaged;

/// Two of these in a row still answer a visitor within two seconds.
const LOOKUP_MAX_TIME: Duration = Duration::from_millis(600);
const LOOKUP_DEADLINE: Duration = Duration::from_millis(750);
/// While a shard is down, every poll takes this long before it gives the others' changes.
const POLL_MAX_TIME_MS: i32 = 400;
#[async_trait]
impl Routes for Mongo {
    async fn route(&self, code: &Code) -> Result<Option<Route>> {
        match self.look_up_first(code).await {
            // A secondary may have answered, and may not have a new link yet.
            Ok(None) => self.look_up(code, ReadPreference::Primary.into()).await,
            Err(error @ StoreError::Unavailable(_)) => {
                self.look_up(code, self.members.second.clone()).await?.map(Some).ok_or(error)
            }
            found => found,
        }
    }

    /// A raw command, because the driver's cursor hides whether every shard answered. It goes to
    /// primaries, because a lagging secondary leaves changes out without saying so.
    async fn changes(&self, after: &Position, limit: usize) -> Result<Changes> {
        let reply: FindReply = self.poll(changes_command(after, limit)).await?;
        let change = |document: LinkDocument| {
            let time = document.changed_at.map_or(after.time, time);
            let link = document.into_link()?;
            Ok((Position { time, code: link.code.clone() }, link.route()))
        };
        let items = reply.cursor.first_batch.into_iter().map(change).collect::<Result<_>>()?;
        Ok(Changes { items, partial: reply.cursor.partial_results_returned })
    }

    async fn clock(&self) -> Result<Time> {
        Ok(time(self.poll::<Hello>(doc! { "hello": 1 }).await?.local_time))
    }
}

impl Mongo {
    async fn look_up_first(&self, code: &Code) -> Result<Option<Route>> {
        let Some(preference) = &self.members.first_with_tags else {
            return self.look_up(code, self.members.first.clone()).await;
        };
        let ask = async || {
            self.poll::<Hello>(doc! { "hello": 1 }).await.map(|hello| hello.msg == "isdbgrid")
        };
        if !*self.is_behind_mongos.get_or_try_init(ask).await? {
            return self.look_up(code, self.members.first.clone()).await;
        }
        let (db, command) = (
            self.db.clone(),
            doc! {
                "find": "links",
                "filter": { "_id": code.as_str() },
                "singleBatch": true,
                "readConcern": { "level": "majority" },
                "maxTimeMS": LOOKUP_MAX_TIME.as_millis() as i64,
                "$readPreference": preference,
            },
        );
        let find = async move { db.run_command(command).await.map_err(failure) };
        let reply = self.lookups.of(code).run(LOOKUP_DEADLINE, find).await?;
        let mut reply: FindReply = deserialize_from_document(reply).map_err(damaged)?;
        reply.cursor.first_batch.pop().map(|document| Ok(document.into_link()?.route())).transpose()
    }

    async fn look_up(&self, code: &Code, member: SelectionCriteria) -> Result<Option<Route>> {
        let (links, filter) = (self.links.clone(), doc! { "_id": code.as_str() });
        let find = async move {
            let find = links.find_one(filter).max_time(LOOKUP_MAX_TIME).selection_criteria(member);
            find.await.map_err(failure)
        };
        let found = self.lookups.of(code).run(LOOKUP_DEADLINE, find).await?;
        found.map(|document| Ok(document.into_link()?.route())).transpose()
    }

    async fn poll<T: DeserializeOwned>(&self, command: Document) -> Result<T> {
        let db = self.db.clone();
        let run = async move { db.run_command(command).await.map_err(failure) };
        deserialize_from_document(self.feed.run(READ_DEADLINE, run).await?).map_err(damaged)
    }
}

fn changes_command(after: &Position, limit: usize) -> Document {
    let (time, code) = (date(after.time), after.code.as_str());
    doc! {
        "find": "links",
        "filter": { "$or": [
            { "changedAt": { "$gt": time } },
            { "changedAt": time, "_id": { "$gt": code } },
        ] },
        "sort": { "changedAt": 1, "_id": 1 },
        "hint": "by_change",
        "limit": limit as i64,
        "batchSize": limit as i64,
        "singleBatch": true,
        "projection": { "title": 0, "tags": 0 },
        "readConcern": { "level": "majority" },
        "allowPartialResults": true,
        "maxTimeMS": POLL_MAX_TIME_MS,
    }
}

#[derive(Deserialize)]
struct FindReply {
    cursor: Batch,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Batch {
    first_batch: Vec<LinkDocument>,
    #[serde(default)]
    partial_results_returned: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hello {
    local_time: DateTime,
    #[serde(default)]
    msg: String,
}
