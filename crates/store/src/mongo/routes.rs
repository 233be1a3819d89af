//! What a redirector reads from MongoDB: single routes, and the changes.

use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use linklet_core::{
    Code, Route, Time,
    store::{Changes, Position, Result, Routes},
};
use mongodb::bson::{Document, doc};

use super::{
    Mongo, READ_DEADLINE,
    commands::{FindReply, Hello, run},
    document::{LinkDocument, date, time},
};

/// While a shard is down, every poll takes this long before it gives the others' changes.
const POLL_MAX_TIME_MS: i32 = 400;

#[async_trait]
impl Routes for Mongo {
    async fn route(&self, code: &Code) -> Result<Option<Route>> {
        self.lookups.route(code).await
    }

    /// A raw command, because the driver's cursor hides whether every shard answered. It goes to
    /// primaries, because a lagging secondary leaves changes out without saying so.
    async fn changes(&self, after: &Position, limit: usize) -> Result<Changes> {
        let poll = run(self.db.clone(), changes_command(after, limit));
        let FindReply { cursor } = self.feed.run(READ_DEADLINE, poll).await?;
        self.shard_is_out.store(cursor.partial_results_returned, Relaxed);
        let change = |document: LinkDocument| {
            let time = document.changed_at.map_or(after.time, time);
            Ok((Position { time, code: document.code() }, document.into_link()?.route()))
        };
        let items = cursor.first_batch.into_iter().map(change).collect::<Result<_>>()?;
        Ok(Changes { items, partial: cursor.partial_results_returned })
    }

    async fn clock(&self) -> Result<Time> {
        Ok(time(self.feed.run(READ_DEADLINE, Hello::of(self.db.clone())).await?.local_time))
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
