//! Finds the links whose events a crash or an outage has kept from the log, by the stamps of their writes.
//!
//! Its watermark is a document in `meta`, which is written by compare-and-swap.

use std::time::{Duration, Instant};

use linklet_core::{
    Time,
    store::{Result, Watermark},
};
use mongodb::bson::{Document, Timestamp, doc};

use super::{link_events::STAMP, outbox::Outbox};
use crate::mongo::{
    driver::{
        failure::failure,
        query::Query,
        timeouts::{READ_DEADLINE, WRITE_DEADLINE},
    },
    links::{document::read, routes::commit_point},
};

struct Scan<'a> {
    outbox: &'a Outbox,
    mark: Watermark,
    /// It rises with every write of the document.
    turn: i64,
}

const ID: &str = "history-scan";
const SAVING_PAUSE: Duration = Duration::from_secs(2);
const PAGE: usize = 1000;

/// The time before which every link's events are in the log.
pub(super) async fn settled(outbox: &Outbox) -> Result<Time> {
    Ok(Scan::resume(outbox).await?.mark.settled)
}

pub(super) async fn take_turn(outbox: &Outbox) -> Result<()> {
    let mut scan = Scan::resume(outbox).await?;
    let mark = scan.mark;
    let any = scan.query(doc! { "$gte": stamp(mark.settled) }).only("_id").first();
    if outbox.bulkhead.run(READ_DEADLINE, any).await?.is_none() {
        return Ok(());
    }
    let committed = outbox.bulkhead.run(READ_DEADLINE, commit_point(outbox.db.clone())).await?;
    let next = mark.advanced(committed.by_cluster);
    scan.log(|mark| &mut mark.settled, next.settled.min(mark.committed)).await?;
    scan.log(|mark| &mut mark.committed, next.committed).await?;
    scan.mark = next;
    scan.save().await
}

/// Before every stamp of that second.
pub(super) fn stamp(time: Time) -> Timestamp {
    Timestamp { time: (time.millis() / 1000).max(0) as u32, increment: 0 }
}

impl<'a> Scan<'a> {
    async fn resume(outbox: &'a Outbox) -> Result<Self> {
        let find = Query::new(&outbox.db, "meta", doc! { "_id": ID }).first();
        let stored = outbox.bulkhead.run(READ_DEADLINE, find).await?.unwrap_or_default();
        let mark = stored.get_str("mark").ok().and_then(|it| serde_json::from_str(it).ok());
        let mark = mark.unwrap_or(Watermark::at(Time::from_millis(0)));
        Ok(Self { outbox, mark, turn: stored.get_i64("turn").unwrap_or(0) })
    }

    /// From one of the marks on, which it moves as it goes.
    async fn log(&mut self, mark: fn(&mut Watermark) -> &mut Time, until: Time) -> Result<()> {
        let (mut from, until) = (stamp(*mark(&mut self.mark)), stamp(until));
        let mut saved_at = Instant::now();
        while from < until {
            let find = self.query(doc! { "$gte": from, "$lt": until }).limit(PAGE).part();
            let mut part = self.outbox.bulkhead.run(READ_DEADLINE, find).await?;
            let mut next = part.last_before_more().and_then(|it| it.get_timestamp(STAMP).ok());
            // A few large links can fill a part. Only writes on different shards share a stamp.
            if next == Some(from) {
                let all = self.query(doc! { "$eq": from }).all();
                part.items = self.outbox.bulkhead.run(READ_DEADLINE, all).await?;
                next = Some(Timestamp { increment: from.increment + 1, ..from });
            }
            let entries = part.items.iter().flat_map(|it| self.outbox.entries_in(it, &read(it)));
            self.outbox.append(entries.collect()).await?;
            let Some(next) = next else { break };
            from = next;
            if saved_at.elapsed() >= SAVING_PAUSE {
                *mark(&mut self.mark) = Time::from_millis(i64::from(from.time) * 1000);
                self.save().await?;
                saved_at = Instant::now();
            }
        }
        Ok(())
    }

    fn query(&self, stamps: Document) -> Query {
        let query = Query::new(&self.outbox.db, "links", doc! { STAMP: stamps });
        query.index("by_event").sort(doc! { STAMP: 1 })
    }

    /// It fails if another shortener has taken a turn meanwhile.
    async fn save(&mut self) -> Result<()> {
        let filter = doc! { "_id": ID, "turn": self.turn };
        let update = doc! { "$set": {
            "turn": self.turn + 1,
            "mark": serde_json::json!(self.mark).to_string(),
        } };
        let meta = self.outbox.db.collection::<Document>("meta");
        let write =
            async move { meta.update_one(filter, update).upsert(true).await.map_err(failure) };
        self.outbox.bulkhead.run(WRITE_DEADLINE, write).await?;
        self.turn += 1;
        Ok(())
    }
}
