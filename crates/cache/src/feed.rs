//! Carries edits and deletes from the store to memory and Redis.
//!
//! One routine, "apply the changes of these times", runs at two paces. The quick poll always advances, so
//! nothing can hold it up. The repair pass follows with a [`Watermark`], for writes that committed late
//! and shards that did not answer. It advances only over what it read and wrote whole.

use std::{
    ops::Range,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use linklet_core::{
    Time,
    links::Position,
    store::{Result, Watermark},
};
use metrics::{counter, gauge};
use tokio::time::{Instant, sleep, timeout};

use crate::{Redis, Resolver};

const POLL_PAUSE: Duration = Duration::from_millis(200);
const REPAIR_PAUSE: Duration = Duration::from_secs(3);
const PAGE: usize = 500;

/// Follows the store until it is dropped.
pub async fn follow_changes(resolver: Arc<Resolver>) {
    tokio::join!(poll(&resolver), repair(&resolver));
}

async fn poll(resolver: &Resolver) {
    let (lag, bytes) = (gauge!("linklet_feed_lag_seconds"), gauge!("linklet_memory_cache_bytes"));
    let polls = counter!("linklet_feed_polls_total");
    let (mut last_poll, mut last_whole) = (None, Instant::now());
    let mut final_before = None;
    loop {
        let started = Instant::now();
        let pass: Result<Pass> = async {
            let now = resolver.store.clock().await?;
            let since = last_poll.replace(now).unwrap_or(now) - Watermark::MARGIN;
            // A time to come is from before the clock was set back.
            let since = since.max(final_before.filter(|&time| time <= now).unwrap_or(since));
            let pass = apply(resolver, since..Time::MAX, since).await?;
            final_before = pass.final_before;
            Ok(pass)
        }
        .await;
        resolver.store_is_down.store(pass.is_err(), Ordering::Relaxed);
        resolver
            .redis_missed_a_change
            .fetch_or(pass.as_ref().is_ok_and(|it| !it.written), Ordering::Relaxed);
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
    let mut mark = Watermark::at(Time::now() - Watermark::SETTLING_TIME);
    // From when on Redis must be given every change again.
    let (mut rewrite_from, mut repaired_epoch) = (None, None);
    let mut looked_at = None;
    loop {
        let epoch = redis.and_then(Redis::epoch);
        let mut done = false;
        if let Ok(now) = resolver.store.clock().await {
            if let Some((redis, new)) = redis.zip(epoch).filter(|_| epoch != repaired_epoch) {
                // Without a mark, any entry that it holds may be wrong, back to the oldest.
                let oldest_entry = now - redis.lifetime();
                let repaired = redis.repaired_until(new).await.map(|it| it.max(oldest_entry));
                // An old mark may stand before a write that still waits for its majority.
                mark = repaired.map_or(mark, |time| mark.back_to(time));
                rewrite_from = Some(repaired.unwrap_or(oldest_entry).min(mark.settled));
                repaired_epoch = epoch;
            }
            if resolver.redis_missed_a_change.swap(false, Ordering::Relaxed) {
                rewrite_from.get_or_insert(mark.committed);
            }
            let next = resolver.store.committed_until().await.map_or(mark, |it| mark.advanced(it));
            if let Ok(mut pass) = catch_up(resolver, (mark, next), rewrite_from).await {
                pass.written &= look_back(resolver, next, &mut looked_at).await;
                // A Redis that is away gets a full repair on its return, so it holds nothing up.
                done = pass.read_whole && (pass.written || epoch.is_none());
                if let Some(redis) = redis.filter(|_| done || !pass.written) {
                    redis.trust(epoch.filter(|_| done));
                    rewrite_from = (!done).then(|| rewrite_from.unwrap_or(mark.settled));
                }
            }
            if done {
                mark = next;
                resolver.memory.forget_changes_before(mark.settled);
                if let Some((redis, epoch)) = redis.zip(epoch) {
                    redis.mark_repaired(epoch, mark.settled).await;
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

/// Reads what the watermark passes on its way to `next`, and all that is later. A change that has
/// committed is written to Redis once more, since whoever saw it first may have failed to.
async fn catch_up(
    resolver: &Resolver,
    (mark, next): (Watermark, Watermark),
    rewrite_from: Option<Time>,
) -> Result<Pass> {
    let from = rewrite_from.map_or(mark.committed, |time| time.min(mark.committed));
    let rewrite_until = if rewrite_from.is_some() { Time::MAX } else { next.committed };
    let recent = apply(resolver, from..Time::MAX, rewrite_until).await?;
    let settling = apply(resolver, mark.settled..next.settled.min(from), mark.settled).await?;
    Ok(settling.and(recent))
}

/// A shard whose clock is slow stamps its writes behind the watermark, where they would wait until they
/// settle. So that stretch is gone round too, a page at a time. It is false if Redis missed a change.
async fn look_back(resolver: &Resolver, mark: Watermark, after: &mut Option<Position>) -> bool {
    let from = after.take().filter(|it| it.time >= mark.settled);
    let from = from.unwrap_or(Position::start_of(mark.settled));
    let page = apply_page(resolver, &from, mark.committed, mark.settled).await;
    let Ok((pass, next)) = page else { return true };
    *after = next;
    pass.written
}

struct Pass {
    read_whole: bool,
    written: bool,
    /// No change from before this can still turn up.
    final_before: Option<Time>,
}

impl Pass {
    fn and(self, later: Self) -> Self {
        Self {
            read_whole: self.read_whole && later.read_whole,
            written: self.written && later.written,
            final_before: later.final_before.or(self.final_before),
        }
    }
}

/// Redis is given the changes that are news, and all from before `rewrite_until`.
async fn apply(resolver: &Resolver, times: Range<Time>, rewrite_until: Time) -> Result<Pass> {
    let mut pass = Pass { read_whole: true, written: true, final_before: None };
    let mut next = Some(Position::start_of(times.start));
    while let Some(after) = next.filter(|it| it.time < times.end) {
        let page;
        (page, next) = apply_page(resolver, &after, times.end, rewrite_until).await?;
        pass = pass.and(page);
    }
    Ok(pass)
}

/// Also gives where the next page begins, if there may be one.
async fn apply_page(
    resolver: &Resolver,
    after: &Position,
    until: Time,
    rewrite_until: Time,
) -> Result<(Pass, Option<Position>)> {
    let asked_at = Time::now();
    let page = resolver.store.changes(after, until, PAGE).await?;
    let shared: Vec<_> = (page.changes.items.iter())
        .filter(|(_, route)| !route.is_unreadable)
        .filter(|(at, route)| resolver.memory.apply(at, route) || at.time < rewrite_until)
        .map(|(at, route)| (&at.code, route))
        .collect();
    let final_before = page.changes.items.last().filter(|_| page.in_order).map(|(at, _)| at.time);
    let mut pass = Pass { read_whole: !page.partial, written: true, final_before };
    if let Some(redis) = &resolver.redis {
        pass.written = redis.put(&shared, asked_at).await;
    }
    Ok((pass, page.changes.last_before_more().map(|(last, _)| last.clone())))
}
