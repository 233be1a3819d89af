//! The job that brings clicks from rounds to their links' counts, in small steps.
//!
//! Rounds are gathered into a segment, segments are merged into larger ones, and now and then all that
//! there are become one, which is folded link by link. So the more links are clicked, the longer a fold
//! takes and the more clicks each of its writes carries, while its cost in a second stays the same.
//!
//! Unlike other jobs it must never run twice at once, so the manifest has a lease of its own. Its holder
//! writes packs first, and then names them in the manifest by compare-and-swap. So it can be killed at
//! any moment, and one that has lost the lease changes nothing.

mod fold;
mod gather;
mod merge;
mod sweep;
mod writer;

use std::{sync::Arc, time::Duration};

use linklet_core::{
    Time,
    stats::{Key, Round, names_below},
    store::StoreError,
};
use metrics::gauge;
use tokio::time::sleep;

use self::merge::Merge;
use super::Stats;
use crate::{
    Failure, Result,
    counts::{Manifest, Segment},
    jobs::{Job, Step},
};

pub(super) struct Folding {
    stats: Arc<Stats>,
    folder: Option<Folder>,
}

/// Holds the manifest's lease. After an error it must be dropped.
pub struct Folder {
    stats: Arc<Stats>,
    /// As it was last saved.
    manifest: Manifest,
    segments_begun: u64,
    /// A long one waits for the shorter ones after it.
    merges: Vec<Merge>,
    /// The key from which the running fold goes on.
    fold_from: Key,
    needs_sweeping: bool,
    /// The last step left rounds to gather, or segments to merge or remove.
    has_more: bool,
    gather_at: Time,
    fold_at: Time,
    /// The first and the last moment of a spell in which visitors have had to wait for the store.
    lookups_waited: Option<(Time, Time)>,
}

const LEASE: Duration = Duration::from_secs(30);
const LOOKING_PAUSE: Duration = Duration::from_secs(7);
const GATHERING_PAUSE: Duration = Duration::from_secs(10);
const STEP_PAUSE: Duration = Duration::from_secs(1);
/// After each step it rests so many times as long, so the slower the store, the less it is asked.
const REST: u32 = 2;
const MAX_REPEATS: usize = 10;
const ROUNDS_AT_ONCE: usize = 1000;
/// How long it holds back after lookups have waited, and how long at most if they keep doing so.
const CALM_TIME: Duration = Duration::from_secs(5);
const MAX_HOLDING_BACK: Duration = Duration::from_mins(2);

impl Folding {
    pub(super) fn new(stats: &Arc<Stats>) -> Self {
        Self { stats: stats.clone(), folder: None }
    }
}

impl Job for Folding {
    async fn step(&mut self) -> Result<Step> {
        let folder = match self.folder.take() {
            None => self.stats.take_lease().await?,
            folder => folder,
        };
        let Some(mut folder) = folder else { return Ok(Step::CaughtUp(LOOKING_PAUSE)) };
        let Some(pause) = folder.step().await? else { return Ok(Step::CaughtUp(LOOKING_PAUSE)) };
        let is_behind = self.folder.insert(folder).has_more;
        Ok(if is_behind { Step::Behind(pause) } else { Step::CaughtUp(pause) })
    }
}

impl Drop for Folding {
    fn drop(&mut self) {
        clear_gauges();
    }
}

impl Stats {
    /// `None` if another shortener holds it, or there is nothing to do.
    pub async fn take_lease(self: &Arc<Self>) -> Result<Option<Folder>> {
        let (manifest, now) = (self.counts.manifest().await?, self.shared.now());
        show_backlog(&manifest, now);
        let packs = names_below(Round::PREFIX).start..names_below(Segment::PREFIX).end;
        if manifest.held_until.is_some_and(|until| until > now)
            || self.counts.store.pack_names(packs, 1).await?.is_empty()
        {
            return Ok(None);
        }
        let mut folder = Folder {
            stats: self.clone(),
            segments_begun: 0,
            merges: Vec::new(),
            fold_from: manifest.fold.as_ref().map_or(Key::FIRST, |it| Key::from_bytes(it.next)),
            needs_sweeping: true,
            has_more: false,
            gather_at: now,
            fold_at: now,
            lookups_waited: None,
            manifest,
        };
        folder.save(|manifest| manifest.term = now.millis().max(manifest.term + 1)).await?;
        Ok(Some(folder))
    }
}

impl Folder {
    /// Gives how long to pause before the next, or `None` once every click is folded.
    pub async fn step(&mut self) -> Result<Option<Duration>> {
        let started = self.now();
        let rounds = patiently(|| self.stats.counts.rounds(ROUNDS_AT_ONCE)).await?;
        gauge!("linklet_click_rounds").set(rounds.len() as f64);
        show_backlog(&self.manifest, started);
        if rounds.is_empty()
            && self.manifest.all_segments().next().is_none()
            && !self.needs_sweeping
        {
            return Ok(None);
        }
        let holds_back = self.holds_back(rounds.iter().any(|it| it.lookups_waited));
        let mut has_more = false;
        if !rounds.is_empty() && self.gather_at <= started {
            has_more = self.gather(&rounds).await?;
            self.gather_at = if has_more { started } else { started + GATHERING_PAUSE };
        }
        if !holds_back {
            has_more |= self.merge().await?;
            has_more |= self.sweep().await?;
            if self.fold_at <= started {
                self.fold().await?;
                self.fold_at = started + STEP_PAUSE;
            }
        }
        if self.manifest.held_until < Some(self.now() + LEASE / 2) {
            self.save(|_| {}).await?;
        }
        self.has_more = has_more;
        let rest = self.now().since(started) * REST;
        let until_next =
            if has_more { Duration::ZERO } else { (started + STEP_PAUSE).since(self.now()) };
        Ok(Some(rest.max(until_next).min(LEASE / 3)))
    }

    fn holds_back(&mut self, lookups_waited: bool) -> bool {
        let now = self.now();
        let spell = self.lookups_waited.filter(|(_, last)| now < *last + CALM_TIME);
        self.lookups_waited =
            if lookups_waited { Some((spell.map_or(now, |it| it.0), now)) } else { spell };
        self.lookups_waited.is_some_and(|(first, _)| now < first + MAX_HOLDING_BACK)
    }

    /// It also renews the lease, and fails if another shortener has taken that.
    async fn save(&mut self, change: impl FnOnce(&mut Manifest)) -> Result<()> {
        let mut new = Manifest { held_until: Some(self.now() + LEASE), ..self.manifest.clone() };
        new.fold.iter_mut().for_each(|fold| fold.next = self.fold_from.to_bytes());
        change(&mut new);
        let swap = |stored: Option<Manifest>| match stored.unwrap_or_default() == self.manifest {
            true => Ok(Some(new.clone())),
            false => Err(Failure::contended()),
        };
        self.stats.counts.records.write(Manifest::ID, swap).await?;
        self.manifest = new;
        Ok(())
    }

    fn now(&self) -> Time {
        self.stats.shared.now()
    }
}

/// For a process that does not fold.
pub(super) fn clear_gauges() {
    gauge!("linklet_click_rounds").set(0);
    show_backlog(&Manifest::default(), Time::from_millis(0));
}

fn show_backlog(manifest: &Manifest, now: Time) {
    let bytes: u64 = manifest.all_segments().map(|it| it.bytes).sum();
    gauge!("linklet_unfolded_bytes").set(bytes as f64);
    let oldest = manifest.all_segments().map(|it| it.since).min();
    gauge!("linklet_unfolded_seconds").set(now.since(oldest.unwrap_or(now)));
}

/// For a call that may be repeated. A failover should not cost a long merge all that it has done.
async fn patiently<T, F: Future<Output = Result<T>>>(call: impl Fn() -> F) -> Result<T> {
    for _ in 0..MAX_REPEATS {
        match call().await {
            Err(Failure::Store(StoreError::Unavailable(_))) => sleep(STEP_PAUSE).await,
            outcome => return outcome,
        }
    }
    call().await
}
