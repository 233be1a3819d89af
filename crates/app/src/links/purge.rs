//! Purges dead links, and keeps track of those whose counts are still to be removed.

use std::time::Duration;

use linklet_core::{
    Time,
    links::{Code, Lifetimes, Link, LinkId, Position, Scope},
    store::Recorded,
};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Links, write::BATCH};
use crate::{Context, Result};

/// Links that were about to be purged or replaced, each by its code and its id.
///
/// Their counts may be on other shards, so no write covers both. This note is therefore written first,
/// and counts are removed only for a link that is then seen to be gone.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Dropped {
    due: Time,
    links: Vec<(String, String)>,
}

impl Recorded for Dropped {
    const KIND: &str = "dropped";
}

/// The settings that the links' purge times follow, and how far they have been brought into line.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Schedule {
    settings: String,
    is_done: bool,
    /// The creation time and the code of the last link that was looked at.
    before: Option<(Time, String)>,
}

impl Recorded for Schedule {
    const KIND: &str = "schedule";
}

const SCHEDULE_ID: &str = "purge";
const RESCHEDULING_TIME: Duration = Duration::from_secs(5);
/// For the clicks that redirectors still hold.
const WAIT_FOR_CLICKS: Duration = Duration::from_hours(1);

impl Links {
    /// After the settings have changed, it goes through all links once, and brings forward the purge of
    /// those that would be kept too long. Each call does a part, and says whether more is left.
    pub(crate) async fn reschedule(&self) -> Result<bool> {
        let (settings, started) = (self.lifetimes.purge_settings(), Instant::now());
        let stored = self.records.get::<Schedule>(SCHEDULE_ID).await?;
        let is_done = stored.is_none() && settings == Lifetimes::default().purge_settings();
        let new = Schedule { settings, is_done, before: None };
        let mut schedule = stored.filter(|it| it.settings == new.settings).unwrap_or(new);
        while !schedule.is_done && started.elapsed() < RESCHEDULING_TIME {
            let before = schedule
                .before
                .map(|(time, code)| Position { time, code: Code::from_stored(&code) });
            let links = self.store.list(&Scope::All, before.as_ref(), BATCH).await?;
            schedule.before =
                links.items.last().map(|link| (link.created_at, link.code.to_string()));
            schedule.is_done = !links.has_more;
            let sooner = links.items.into_iter().filter(is_understood).filter_map(|link| {
                let time = self.lifetimes.purge_time(&link, link.updated_at())?;
                link.purge_at.is_none_or(|old| time < old).then_some((link, Some(time)))
            });
            self.set_purge_times(sooner.collect()).await?;
            self.records.write(SCHEDULE_ID, |_| Ok(Some(schedule.clone()))).await?;
        }
        Ok(!schedule.is_done)
    }

    /// Purges some of the links that are due, and gives where to go on if there may be more.
    pub(crate) async fn purge_due(&self, after: Option<Position>) -> Result<Option<Position>> {
        let after = after.unwrap_or(Position::start_of(Time::from_millis(0)));
        let due = self.store.links_due(&after, self.shared.now(), BATCH).await?;
        let next = due.last_before_more().map(|it| it.0.clone());
        self.purge_some(due.items.into_iter().map(|it| it.1).collect()).await.map(|()| next)
    }

    /// One that has changed meanwhile is left as it is.
    async fn purge_some(&self, links: Vec<Link>) -> Result<()> {
        let (now, mut later, mut ended, mut gone) =
            (self.shared.now(), Vec::new(), Vec::new(), Vec::new());

        for link in links.into_iter().filter(is_understood) {
            match self.lifetimes.purge_time(&link, link.updated_at()) {
                time if time.is_none_or(|time| time > now) => later.push((link, time)),
                _ if link.is_free() => gone.push(link),
                _ if link.is_remnant() => ended.push((link.released(now), link)),
                _ => ended.push((link.purged(now), link)),
            }
        }
        self.set_purge_times(later).await?;
        ended.iter_mut().for_each(|(new, _)| *new = self.lifetimes.stamp(new.clone(), now));
        let pairs: Vec<_> = ended.iter().map(|(new, old)| (old, new)).collect();
        self.replace_links(&Context::system(), &pairs).await;
        if !gone.is_empty() {
            self.store.remove(&gone).await?;
        }
        Ok(())
    }

    pub(super) async fn note_dropped(&self, links: impl Iterator<Item = &Link>) -> Result<()> {
        let links: Vec<_> = links.map(|it| (it.code.to_string(), it.id.to_string())).collect();
        if links.is_empty() {
            return Ok(());
        }
        let note = Dropped { due: self.shared.now() + WAIT_FOR_CLICKS, links };
        let id = format!("{:015}-{:016x}", note.due.millis(), rand::random::<u64>());
        self.records.write(&id, |_| Ok(Some(note.clone()))).await.map(drop)
    }

    /// The oldest note that is due, and those of its links that are gone.
    pub(crate) async fn next_dropped(&self) -> Result<Option<(String, Vec<LinkId>)>> {
        let first = self.records.first::<Dropped>().await?;
        let Some((id, note)) = first.filter(|(_, note)| note.due <= self.shared.now()) else {
            return Ok(None);
        };
        // Or a fold could bring some of their counts back.
        if self.counts.manifest().await?.all_segments().any(|it| it.since <= note.due) {
            return Ok(None);
        }
        let codes: Vec<_> = note.links.iter().map(|(code, _)| Code::from_stored(code)).collect();
        let mut standing = self.store.outlines(&codes).await?;
        standing.retain(|link| !link.is_remnant());
        let ids = note.links.iter().filter_map(|(_, id)| id.parse().ok());
        Ok(Some((id, ids.filter(|id| standing.iter().all(|link| link.id != *id)).collect())))
    }

    pub(crate) async fn forget_dropped(&self, note: &str) -> Result<()> {
        self.records.write::<Dropped>(note, |_| Ok(None)).await.map(drop)
    }
}

/// Whether a link with an unknown feature has ended cannot be told.
fn is_understood(link: &Link) -> bool {
    link.requires.is_empty() || link.is_remnant()
}
