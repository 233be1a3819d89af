//! Finds the links whose events a crash or an outage has kept from the log, by the stamps of their writes.
//!
//! Shorteners take turns at it. The watermark and the lease are one document in `meta`.

use std::time::{Duration, Instant};

use linklet_core::{
    Time,
    store::{Result, Watermark},
};
use mongodb::bson::{Document, Timestamp, doc};

use super::{
    link_events::STAMP,
    outbox::{Outbox, SWEEP_PAUSE},
};
use crate::mongo::{
    driver::{
        failure::failure,
        query::Query,
        timeouts::{READ_DEADLINE, WRITE_DEADLINE},
        values::date,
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
const LEASE: Duration = Duration::from_secs(10);
const PAGE: usize = 1000;
const PAGE_OF_LARGE_LINKS: usize = 50;

/// Gives the time before which every link's events are in the log.
pub(super) async fn take_turn(outbox: &Outbox) -> Result<Time> {
    let find = Query::new(&outbox.db, "meta", doc! { "_id": ID }).first();
    let stored = outbox.bulkhead.run(READ_DEADLINE, find).await?.unwrap_or_default();
    let mark = stored.get_str("mark").ok().and_then(|it| serde_json::from_str(it).ok());
    let mark = mark.unwrap_or(Watermark::at(Time::from_millis(0)));
    let mut scan = Scan { outbox, mark, turn: stored.get_i64("turn").unwrap_or(0) };
    let is_taken = stored.get_datetime("takenUntil").is_ok_and(|until| until > date(Time::now()));
    let any = scan.query(doc! { "$gte": stamp(mark.settled) }).only("_id").first();
    if is_taken || outbox.bulkhead.run(READ_DEADLINE, any).await?.is_none() {
        return Ok(mark.settled);
    }
    let committed = outbox.bulkhead.run(READ_DEADLINE, commit_point(outbox.db.clone())).await?;
    let next = mark.advanced(committed.by_cluster);
    scan.save(LEASE).await?;
    scan.log(|mark| &mut mark.settled, next.settled.min(mark.committed)).await?;
    scan.log(|mark| &mut mark.committed, next.committed).await?;
    scan.mark = next;
    scan.save(SWEEP_PAUSE / 2).await.map(|()| next.settled)
}

/// Before every stamp of that second.
pub(super) fn stamp(time: Time) -> Timestamp {
    Timestamp { time: (time.millis() / 1000).max(0) as u32, increment: 0 }
}

impl Scan<'_> {
    /// From one of the marks on, which it moves as it goes.
    async fn log(&mut self, mark: fn(&mut Watermark) -> &mut Time, until: Time) -> Result<()> {
        let (mut from, until) = (stamp(*mark(&mut self.mark)), stamp(until));
        let (mut size, mut saved_at) = (PAGE, Instant::now());
        while from < until {
            let find = self.query(doc! { "$gte": from, "$lt": until }).limit(size).all();
            let page = match self.outbox.bulkhead.run(READ_DEADLINE, find).await {
                Err(_) if size == PAGE => {
                    size = PAGE_OF_LARGE_LINKS;
                    continue;
                }
                page => page?,
            };
            let entries = page.iter().flat_map(|it| self.outbox.entries_in(it, &read(it)));
            self.outbox.append(entries.collect()).await?;
            // Only writes on different shards can share a stamp, so a full page always leads further.
            match page.last().filter(|_| page.len() == size).map(|it| it.get_timestamp(STAMP)) {
                Some(Ok(last)) if last > from => from = last,
                _ => break,
            }
            if saved_at.elapsed() >= LEASE / 4 {
                *mark(&mut self.mark) = Time::from_millis(i64::from(from.time) * 1000);
                self.save(LEASE).await?;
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
    async fn save(&mut self, taken_for: Duration) -> Result<()> {
        let filter = doc! { "_id": ID, "turn": self.turn };
        let update = doc! { "$set": {
            "turn": self.turn + 1,
            "mark": serde_json::json!(self.mark).to_string(),
            "takenUntil": date(Time::now() + taken_for),
        } };
        let meta = self.outbox.db.collection::<Document>("meta");
        let write =
            async move { meta.update_one(filter, update).upsert(true).await.map_err(failure) };
        self.outbox.bulkhead.run(WRITE_DEADLINE, write).await?;
        self.turn += 1;
        Ok(())
    }
}
