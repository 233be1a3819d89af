//! Carries edits and deletes from the store to memory and Redis.
//!
//! One routine, "apply the changes since T", runs at two paces. The quick poll always advances, so
//! nothing can hold it up. The repair pass rereads the last minutes, for writes that committed late
//! and shards that did not answer, and advances only over what it read and wrote whole.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use linklet_core::{
    Time,
    store::{Position, Result},
};
use metrics::gauge;
use tokio::time::{sleep, timeout};

use crate::{Redis, Resolver};

const POLL_PAUSE: Duration = Duration::from_millis(200);
/// Covers the time between a write's stamp and its commit, and clocks that differ a little.
const POLL_OVERLAP: Duration = Duration::from_secs(2);
const REPAIR_PAUSE: Duration = Duration::from_secs(3);
const REPAIR_WINDOW: Duration = Duration::from_secs(120);
/// 500 of the longest targets still fit in one MongoDB reply.
const PAGE: usize = 500;

/// Follows the store until it is dropped.
pub async fn follow_changes(resolver: Arc<Resolver>) {
    tokio::join!(poll(&resolver), repair(&resolver));
}

async fn poll(resolver: &Resolver) {
    let (lag, bytes) = (gauge!("linklet_feed_lag_seconds"), gauge!("linklet_memory_cache_bytes"));
    let (mut last_poll, mut last_whole) = (None, Instant::now());
    loop {
        let started = Instant::now();
        let pass = async {
            let now = resolver.store.clock().await?;
            let since = last_poll.replace(now).unwrap_or(now) - POLL_OVERLAP;
            apply_since(resolver, since, Share::News).await
        }
        .await;
        resolver.store_is_down.store(pass.is_err(), Ordering::Relaxed);
        if pass.is_ok_and(|pass| pass.read_whole) {
            last_whole = started;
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
    let mut repaired_epoch = None;
    loop {
        let epoch = redis.and_then(Redis::epoch);
        let mut done = false;
        if let Ok(now) = resolver.store.clock().await {
            if let Some(redis) = redis.filter(|_| epoch.is_some() && epoch != repaired_epoch) {
                // Any entry that it holds may be wrong, and none is older than this.
                start = start.min(now - redis.lifetime());
                repaired_epoch = epoch;
            }
            if let Ok(pass) = apply_since(resolver, start, Share::Everything).await {
                // A Redis that is away gets a full repair on its return, so it holds nothing up.
                done = pass.read_whole && (pass.written || epoch.is_none());
                if let Some(redis) = redis.filter(|_| done || !pass.written) {
                    redis.trust(epoch.filter(|_| done));
                }
            }
            if done {
                start = now - REPAIR_WINDOW;
                resolver.memory.forget_changes_before(start);
            }
        }
        caught_up.set(u8::from(done));
        match redis {
            Some(redis) => drop(timeout(REPAIR_PAUSE, redis.leaves(epoch)).await),
            None => sleep(REPAIR_PAUSE).await,
        }
    }
}

/// Which changes go to Redis.
#[derive(PartialEq)]
enum Share {
    News,
    /// Also those seen before, since Redis may have lost or refused them.
    Everything,
}

struct Pass {
    read_whole: bool,
    written: bool,
}

async fn apply_since(resolver: &Resolver, since: Time, share: Share) -> Result<Pass> {
    let mut pass = Pass { read_whole: true, written: true };
    let mut after = Position::start_of(since);
    loop {
        let asked_at = Time::now();
        let mut page = resolver.store.changes(&after, PAGE).await?;
        pass.read_whole &= !page.partial;
        let shared: Vec<_> = (page.items.iter())
            .filter(|(at, route)| resolver.memory.apply(at, route) || share == Share::Everything)
            .map(|(at, route)| (&at.code, route))
            .collect();
        if let Some(redis) = &resolver.redis {
            pass.written &= redis.put(&shared, asked_at).await;
        }
        match page.items.pop() {
            Some((last, _)) if page.items.len() + 1 == PAGE => after = last,
            _ => return Ok(pass),
        }
    }
}
