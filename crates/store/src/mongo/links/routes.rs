//! What a redirector reads from MongoDB: single routes, and the changes.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use linklet_core::{
    Time,
    links::{ChangedRoutes, Code, Position, Route, Routes},
    store::{PART_BYTES, Part, Result, StoreError},
};
use mongodb::{
    Database,
    bson::{Document, RawDocumentBuf, doc},
};

use super::document::{read, route_fields};
use crate::mongo::{
    connection::Mongo,
    driver::{
        commands::{ClusterTime, FindReply, Hello, run},
        timeouts::READ_DEADLINE,
        values::{date, time},
    },
    migrations::steps,
    shards::LONG_WAIT,
};

#[async_trait]
impl Routes for Mongo {
    async fn route(&self, code: &Code) -> Result<Option<Route>> {
        self.lookups.route(code).await
    }

    async fn routes(&self, codes: &[Code]) -> Result<Vec<(Code, Route)>> {
        self.queries.run(READ_DEADLINE, self.lookups.many(codes)).await
    }

    /// A raw command, because the driver's cursor hides whether every shard answered. It goes to
    /// primaries, because a lagging secondary leaves changes out without saying so.
    async fn changes(&self, after: &Position, until: Time, limit: usize) -> Result<ChangedRoutes> {
        let (command, started) =
            (changes_command(after, until, limit, self.shards.wait()), Instant::now());
        let FindReply { cursor } =
            self.feed.run(READ_DEADLINE, poll(self.db.clone(), command)).await?;
        if cursor.partial_results_returned {
            let (feed, probe) = (
                self.feed.clone(),
                poll(self.db.clone(), changes_command(after, until, 1, LONG_WAIT)),
            );
            self.shards.clone().one_was_late(async move {
                let FindReply { cursor } = feed.run(READ_DEADLINE, probe).await?;
                Ok(!cursor.partial_results_returned)
            });
        } else {
            self.shards.all_answered(started.elapsed());
        }
        let change = |raw: &RawDocumentBuf| {
            let (link, time) = (read(raw), raw.get_datetime("changedAt").map_or(after.time, time));
            let route = link.route();
            (Position { time, code: link.code }, route)
        };
        // MongoDB ends a reply at 16 MB, so one this heavy may be short and yet not the last.
        let bytes: usize = cursor.first_batch.iter().map(|it| it.as_bytes().len()).sum();
        let has_more = cursor.first_batch.len() == limit || bytes >= PART_BYTES;
        let changes = Part { items: cursor.first_batch, has_more }.decoded(change);
        Ok(ChangedRoutes { changes, partial: cursor.partial_results_returned, in_order: false })
    }

    async fn clock(&self) -> Result<Time> {
        Ok(time(self.feed.run(READ_DEADLINE, Hello::of(self.db.clone())).await?.local_time))
    }

    async fn committed_until(&self) -> Result<Time> {
        Ok(self.feed.run(READ_DEADLINE, commit_point(self.db.clone())).await?.by_clock)
    }
}

/// A moment before which every write to a link has reached its majority, in MongoDB's two kinds of time.
pub(crate) struct CommitPoint {
    by_clock: Time,
    pub(crate) by_cluster: Time,
}

/// Reads with `afterClusterTime`, which each shard answers only once a majority holds all that it has
/// written up to that time.
pub(crate) async fn commit_point(db: Database) -> Result<CommitPoint> {
    let hello = Hello::of(db.clone()).await?;
    let now = time(hello.local_time);
    let Some(ClusterTime { cluster_time }) = hello.cluster_time else {
        return Ok(CommitPoint { by_clock: now, by_cluster: now });
    };
    let mut command = changes_command(&Position::start_of(now), Time::MAX, 1, LONG_WAIT);
    let committed = doc! { "level": "majority", "afterClusterTime": cluster_time };
    command.extend(doc! { "readConcern": committed, "allowPartialResults": false });
    let by_cluster = Time::from_millis(i64::from(cluster_time.time) * 1000);
    poll(db, command).await.map(|_| CommitPoint { by_clock: now, by_cluster })
}

/// For a moment a new store has its links' collection and not yet the index. That needs no operator.
async fn poll(db: Database, command: Document) -> Result<FindReply> {
    let reply = run(db.clone(), command).await;
    if matches!(reply, Err(StoreError::Internal(_))) && steps::format(db).await == Ok(None) {
        return Err(StoreError::Unavailable("a shortener has yet to finish making it".into()));
    }
    reply
}

fn changes_command(after: &Position, until: Time, limit: usize, wait: Duration) -> Document {
    let (time, code) = (date(after.time), after.code.as_str());
    doc! {
        "find": "links",
        "filter": { "$or": [
            { "changedAt": { "$gt": time, "$lt": date(until) } },
            { "changedAt": time, "_id": { "$gt": code } },
        ] },
        "sort": { "changedAt": 1, "_id": 1 },
        "hint": "by_change",
        "limit": limit as i64,
        "batchSize": limit as i64,
        "singleBatch": true,
        "projection": route_fields(),
        "readConcern": { "level": "majority" },
        "allowPartialResults": true,
        "maxTimeMS": wait.as_millis() as i64,
    }
}
