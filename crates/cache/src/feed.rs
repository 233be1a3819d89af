//! Carries edits and deletes from the store to memory and Redis.
//!
//! One routine, "apply the changes since T", runs at two paces. The quick poll always advances, so
//! nothing can hold it up. The repair pass rereads the last minutes, for writes that committed late
//! and shards that did not answer. It advances only over what it read and wrote whole, and never past
//! a write that still waits for its majority.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use linklet_core::{
    Time,
    links::{Position, Routes},
    store::Result,
};
use metrics::{counter, gauge};
use tokio::time::{Instant, sleep, timeout};

use crate::{Redis, Resolver, weight::weigh};

const POLL_PAUSE: Duration = Duration::from_millis(200);
/// Covers the time between a write's stamp and its commit, and clocks that differ a little.
const POLL_OVERLAP: Duration = Duration::from_secs(2);
const REPAIR_PAUSE: Duration = Duration::from_secs(3);
const REPAIR_WINDOW: Duration = Duration::from_secs(120);
const COMMIT_CHECK_PAUSE: Duration = Duration::from_secs(30);
const PAGE: usize = 500;
/// MongoDB ends a reply at 16 MB. So a page that weighs this much may be short and yet not the last.
const HEAVY_PAGE: usize = 2 << 20;

/// Follows the store until it is dropped.
pub async fn follow_changes(resolver: Arc<Resolver>) {
    tokio::join!(poll(&resolver), repair(&resolver));
}

async fn poll(resolver: &Resolver) {
    let (lag, bytes) = (gauge!("linklet_feed_lag_seconds"), gauge!("linklet_memory_cache_bytes"));
    let polls = counter!("linklet_feed_polls_total");
    let (mut last_poll, mut last_whole) = (None, Instant::now());
    loop {
        let started = Instant::now();
        let pass = async {
            let now = resolver.store.clock().await?;
            let since = last_poll.replace(now).unwrap_or(now) - POLL_OVERLAP;
            apply_since(resolver, since, ToRedis::News).await
        }
        .await;
        resolver.store_is_down.store(pass.is_err(), Ordering::Relaxed);
        if pass.is_ok_and(|pass| pass.read_whole) {
            last_whole = started;
            polls.increment(1);
        }
        lag.set(last_whole.elapsed());
        bytes.set(resolver.memory.bytes() as f64);
        sleep(POLL_PAUSE).await;
    }
}

async fn repair(resolver: &Resolver) {
    let caught_up = gauge!("linklet_feed_caught_up");
    let redis = resolver.redis.as_ref();
    // Memory may have been filled before the store's clock could first be read.
    let mut start = Time::now() - REPAIR_WINDOW;
    let mut committed = Committed { until: start, next: None, checked_at: None };
    let mut repaired_epoch = None;
    loop {
        let epoch = redis.and_then(Redis::epoch);
        let mut done = false;
        if let Ok(now) = resolver.store.clock().await {
            if let Some((redis, new)) = redis.zip(epoch).filter(|_| epoch != repaired_epoch) {
                // Without a mark, any entry that it holds may be wrong, back to the oldest.
                let oldest_entry = now - redis.lifetime();
                let mark = redis.repaired_until(new).await.map(|mark| mark.max(oldest_entry));
                start = start.min(mark.unwrap_or(oldest_entry));
                // An old mark may stand before a write that still waits for its majority.
                committed.until = committed.until.min(mark.unwrap_or(committed.until));
                repaired_epoch = epoch;
            }
            committed.check(&*resolver.store).await;
            if let Ok(pass) = apply_since(resolver, start, ToRedis::Everything).await {
                // A Redis that is away gets a full repair on its return, so it holds nothing up.
                done = pass.read_whole && (pass.written || epoch.is_none());
                if let Some(redis) = redis.filter(|_| done || !pass.written) {
                    redis.trust(epoch.filter(|_| done));
                }
            }
            if done {
                start = (now - REPAIR_WINDOW).min(committed.until);
                resolver.memory.forget_changes_before(start);
                if let Some((redis, epoch)) = redis.zip(epoch) {
                    redis.mark_repaired(epoch, start).await;
                }
            }
        }
        caught_up.set(u8::from(done));
        match redis {
            Some(redis) => drop(timeout(REPAIR_PAUSE, redis.epoch_changed(epoch)).await),
            None => sleep(REPAIR_PAUSE).await,
        }
    }
}

/// How far the store's writes are known to have committed.
struct Committed {
    until: Time,
    /// The latest answer. It counts only once there is a later one, since a server that was frozen
    /// may have stamped a write before it answered, and made that write a moment after.
    next: Option<Time>,
    checked_at: Option<Instant>,
}

impl Committed {
    async fn check(&mut self, store: &dyn Routes) {
        if self.checked_at.is_some_and(|at| at.elapsed() < COMMIT_CHECK_PAUSE) {
            return;
        }
        self.checked_at = Some(Instant::now());
        if let Ok(time) = store.committed_until().await {
            self.until = self.next.replace(time - POLL_OVERLAP).unwrap_or(self.until);
        }
    }
}

/// Which changes go to Redis.
#[derive(PartialEq)]
enum ToRedis {
    News,
    /// Also those seen before, since Redis may have lost or refused them.
    Everything,
}

struct Pass {
    read_whole: bool,
    written: bool,
}

async fn apply_since(resolver: &Resolver, since: Time, to_redis: ToRedis) -> Result<Pass> {
    let mut pass = Pass { read_whole: true, written: true };
    let mut after = Position::start_of(since);
    loop {
        let asked_at = Time::now();
        let mut page = resolver.store.changes(&after, PAGE).await?;
        pass.read_whole &= !page.partial;
        let shared: Vec<_> = (page.items.iter())
            .filter(|(_, route)| !route.is_unreadable)
            .filter(|(at, route)| {
                resolver.memory.apply(at, route) || to_redis == ToRedis::Everything
            })
            .map(|(at, route)| (&at.code, route))
            .collect();
        if let Some(redis) = &resolver.redis {
            pass.written &= redis.put(&shared, asked_at).await;
        }
        let weight: usize = page.items.iter().map(|(at, route)| weigh(&at.code, Some(route))).sum();
        let may_go_on = page.items.len() == PAGE || weight >= HEAVY_PAGE;
        match page.items.pop() {
            Some((last, _)) if may_go_on => after = last,
            _ => return Ok(pass),
        }
    }
}
