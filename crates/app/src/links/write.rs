//! The only code that writes a link.
//!
//! What must follow every write hangs on `insert_links` and `replace_links`, so that no use case can
//! forget it: the version, the purge time, its domain's audience, the event, the caches and the line in the log.

use std::{borrow::Borrow, time::Duration};

use futures_util::{StreamExt, stream};
use linklet_core::{
    Time,
    event::{Event, LINK_ERASED, Via},
    links::{Code, Link, Replacement, Route, link_changes},
    store::{Part, StoreError, Weighed},
};
use tokio::time::{Instant, timeout_at};

use super::Links;
use crate::{
    Principal,
    context::Context,
    failure::{Failure, Result},
};

/// The link as the store now holds it.
pub(crate) struct Written {
    pub(crate) link: Link,
    pub(crate) effect: Effect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Created,
    Changed,
    Unchanged,
}

/// How long a write goes on trying while others keep getting in first.
const RETRY_TIME: Duration = Duration::from_secs(5);
/// How many links to give [`Links::write_links`]. Other writes get their turn between batches.
pub(crate) const BATCH: usize = 500;

impl Links {
    /// Writes new links, in one batch unless they are large, with one outcome for each. A taken code is a `Conflict`.
    pub(crate) async fn insert_links(
        &self,
        cx: &Context,
        links: &[&Link],
    ) -> Vec<Result<(), StoreError>> {
        let mut outcomes = Vec::with_capacity(links.len());
        while outcomes.len() < links.len() {
            let part = Part::of(links[outcomes.len()..].iter().copied(), usize::MAX);
            outcomes.extend(self.insert_part(cx, &part.items).await);
        }
        outcomes
    }

    async fn insert_part(&self, cx: &Context, links: &[&Link]) -> Vec<Result<(), StoreError>> {
        let links: Vec<_> =
            links.iter().map(|&link| self.domains.with_audience(link.clone())).collect();
        let with_events = links.iter().map(|link| (link.clone(), self.link_event(cx, None, link)));
        let outcomes = self.store.insert(with_events.collect()).await;
        let stored = links.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok());
        let stored: Vec<_> = stored.map(|(link, _)| link).collect();
        stored.iter().for_each(|link| cx.log(&link.code, "created"));
        self.note_write(stored.len());
        self.publisher.created(&stored).await;
        outcomes
    }

    /// [`Links::write_name`], for a link that must be there, by any of its names.
    pub(crate) async fn write_link(
        &self,
        cx: &Context,
        code: &Code,
        change: impl Fn(&Link, Time) -> Result<Link>,
    ) -> Result<Written> {
        self.write_named(cx, code, |old, now| change(as_link(old)?, now)).await
    }

    /// Reads what holds the name `code`, asks `change` what should be there, and writes that by
    /// compare-and-swap. It starts over if someone else wrote in between.
    ///
    /// `change` gets `None` for a free code. If it returns the link as it is, nothing is written.
    pub(crate) async fn write_name(
        &self,
        cx: &Context,
        code: &Code,
        change: impl Fn(Option<&Link>, Time) -> Result<Link>,
    ) -> Result<Written> {
        let deadline = Instant::now() + RETRY_TIME;
        // One caller's writes to a link wait in line. However many it sends, others then race
        // against only one of them.
        let turn = self.locks.lock(format!("{cx} {code}"));
        let _turn = timeout_at(deadline, turn).await.map_err(|_| Failure::contended())?;
        while Instant::now() < deadline {
            let (stored, now) = (self.store.link(code).await?, self.shared.now());
            let old = stored.as_ref().filter(|link| !self.lifetimes.is_free(link, now));
            let new = change(old, now)?;
            self.refuse_to_cut_off(old, &new).await?;
            let effect = Effect::of(old, &new);
            let new = match (effect, &stored) {
                (Effect::Unchanged, _) => return Ok(Written { link: new, effect }),
                // A copy keeps the version of its original, and with that the id of its event.
                (Effect::Changed, Some(old))
                    if cx.via == Via::Import && new.version > old.version =>
                {
                    Link { purge_at: self.lifetimes.purge_time(&new, now), ..new }
                }
                (Effect::Changed, _) => self.lifetimes.stamp(new, now),
                (Effect::Created, Some(other)) => Link { version: other.next_version(now), ..new },
                (Effect::Created, None) => new,
            };
            let outcome = match &stored {
                Some(stored) => self.replace_links(cx, &[(stored, &new)]).await.remove(0),
                None => self.insert_links(cx, &[&new]).await.remove(0),
            };
            if outcome != Err(StoreError::Conflict) {
                return Ok(outcome.map(|()| Written { link: new, effect })?);
            }
        }
        Err(Failure::contended())
    }

    /// What [`Links::write_name`] would do.
    pub(crate) async fn preview_name(
        &self,
        code: &Code,
        change: impl Fn(Option<&Link>, Time) -> Result<Link>,
    ) -> Result<Written> {
        let old = self.holder(code).await?;
        let link = change(old.as_ref(), self.shared.now())?;
        self.refuse_to_cut_off(old.as_ref(), &link).await?;
        Ok(Written { effect: Effect::of(old.as_ref(), &link), link })
    }

    /// Applies `change` to links that were just read, in one batch and with one outcome for each.
    /// A link that someone else has written since is read again.
    ///
    /// Where the change makes links large, only the first few are written, and only they have an outcome.
    pub(crate) async fn write_links(
        &self,
        cx: &Context,
        links: &[Link],
        change: impl Fn(&Link, Time) -> Result<Link>,
    ) -> Vec<Result<Written>> {
        let (now, change) = (self.shared.now(), &change);
        let plan = |old: &Link| {
            let new = change(old, now)?;
            Ok(match Effect::of(Some(old), &new) {
                Effect::Unchanged => Written { link: new, effect: Effect::Unchanged },
                effect => Written { link: self.lifetimes.stamp(new, now), effect },
            })
        };
        let planned = Part::of(links.iter().map(plan), usize::MAX).items;
        let is_due = |it: &&Written| it.effect != Effect::Unchanged;
        let due = links
            .iter()
            .zip(&planned)
            .filter_map(|(old, new)| Some((old, &new.as_ref().ok().filter(is_due)?.link)));
        let mut outcomes = self.replace_links(cx, &due.collect::<Vec<_>>()).await.into_iter();
        let finish = links.iter().zip(planned).map(|(old, planned)| {
            let outcome = planned.as_ref().ok().filter(is_due).and_then(|_| outcomes.next());
            async move {
                match outcome {
                    Some(Err(StoreError::Conflict)) => {
                        let again = |link: Option<&Link>, now| {
                            change(
                                link.filter(|link| link.id == old.id).ok_or(Failure::NoSuchLink)?,
                                now,
                            )
                        };
                        self.write_name(cx, &old.code, again).await
                    }
                    Some(Err(error)) => Err(error.into()),
                    _ => planned,
                }
            }
        });
        stream::iter(finish.collect::<Vec<_>>()).buffered(16).collect().await
    }

    /// `old` is whatever stood under the link's code.
    fn link_event(&self, cx: &Context, old: Option<&Link>, new: &Link) -> Option<Event> {
        if !self.shared.keeps_history || matches!(cx.principal, Principal::System) {
            return None;
        }
        if new.is_remnant() {
            let (old, kind) = match old? {
                old if new.is_erased() && !old.is_erased() => (old, LINK_ERASED),
                old if new.is_free() => (old, "link.released"),
                _ => return None,
            };
            let (owner, event) =
                (old.owner.clone(), self.shared.bare_event(cx, kind.into(), old.name().as_str()));
            return Some(Event { id: new.event_id(false), owner, ..event });
        }
        let old = old.filter(|old| old.id == new.id && !old.is_remnant());
        let kind = match old.map(|old| (old.deleted_at, new.deleted_at)) {
            None => "link.created",
            Some((None, Some(_))) => "link.deleted",
            Some((Some(_), None)) => "link.restored",
            Some(_) => "link.updated",
        };
        let event = self.shared.event(
            cx,
            kind.into(),
            new.owner.as_ref(),
            new.name().as_str(),
            link_changes(old, new),
        )?;
        let former_owner =
            old.and_then(|old| old.owner.clone()).filter(|it| Some(it) != new.owner.as_ref());
        Some(Event { id: new.event_id(old.is_none()), former_owner, ..event })
    }

    /// Writes each pair's second link over its first.
    pub(super) async fn replace_links(
        &self,
        cx: &Context,
        pairs: &[(&Link, &Link)],
    ) -> Vec<Result<(), StoreError>> {
        if pairs.is_empty() {
            return Vec::new();
        }
        let marked: Vec<_> =
            pairs.iter().map(|pair| self.domains.with_audience(pair.1.clone())).collect();
        let pairs = &Vec::from_iter(pairs.iter().map(|pair| pair.0).zip(&marked));
        let is_dropped = |(old, new): &&(&Link, &Link)| {
            !old.is_remnant() && (new.is_remnant() || new.id != old.id)
        };
        let notes = async {
            self.note_dropped(pairs.iter().filter(is_dropped).map(|pair| pair.0)).await?;
            self.note_erasures(cx, pairs).await?;
            self.counts.note_handovers(pairs).await
        };
        if let Err(failure) = notes.await {
            let error = if let Failure::Store(error) = failure {
                error
            } else {
                StoreError::Internal(failure.to_string())
            };
            return vec![Err(error); pairs.len()];
        }
        let replacements = pairs.iter().map(|&(old, new)| Replacement {
            link: new.clone(),
            old: old.clone(),
            concerns_visitors: concerns_visitors(old, new),
            event: self.link_event(cx, Some(old), new),
        });
        let outcomes = self.store.replace(replacements.collect()).await;
        let written = pairs.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok());
        let written: Vec<_> = written.map(|(pair, _)| *pair).collect();
        written.iter().for_each(|(old, new)| cx.log(&new.code, describe(old, new)));
        self.note_write(written.len());
        let noticeable = written.iter().filter(|(old, new)| concerns_visitors(old, new));
        self.publisher.changed(&noticeable.map(|pair| pair.1).collect::<Vec<_>>()).await;
        for (old, new) in written {
            self.settle_names(cx, old, new).await;
        }
        outcomes
    }

    /// The one write that keeps a link's version, since nobody can see it. A link that has changed
    /// meanwhile got its time then.
    pub(super) async fn set_purge_times(&self, links: Vec<(Link, Option<Time>)>) -> Result<()> {
        if links.is_empty() {
            return Ok(());
        }
        let with_time = |(old, purge_at): (Link, _)| Replacement {
            link: Link { purge_at, ..old.clone() },
            old,
            concerns_visitors: false,
            event: None,
        };
        let outcomes = self.store.replace(links.into_iter().map(with_time).collect()).await;
        Ok(outcomes
            .into_iter()
            .filter(|it| *it != Err(StoreError::Conflict))
            .collect::<Result<(), _>>()?)
    }

    fn note_write(&self, links: usize) {
        if links > 0 {
            self.shared.steps.note_write();
        }
    }
}

/// For a caller who asks about the link under a name.
pub(super) fn as_link<L: Borrow<Link>>(holder: Option<L>) -> Result<L> {
    let holder = holder.ok_or(Failure::NoSuchLink)?;
    if holder.borrow().is_remnant() { Err(Failure::Gone) } else { Ok(holder) }
}

fn concerns_visitors(old: &Link, new: &Link) -> bool {
    let new = new.route();
    Route { version: new.version, owner: new.owner, ..old.route() } != new
}

impl Written {
    /// What writing `link` over `old` would come to.
    pub(crate) fn over(old: &Link, link: Link) -> Self {
        Self { effect: Effect::of(Some(old), &link), link }
    }
}

impl Weighed for Written {
    fn bytes(&self) -> usize {
        self.link.bytes()
    }
}

impl Effect {
    fn of(old: Option<&Link>, new: &Link) -> Self {
        match old {
            Some(old) if old == new => Self::Unchanged,
            Some(old) if old.id == new.id && (new.is_remnant() || !old.is_remnant()) => {
                Self::Changed
            }
            _ => Self::Created,
        }
    }
}

fn describe(old: &Link, new: &Link) -> &'static str {
    match ((old.deleted_at, new.deleted_at), (old.blocked, new.blocked)) {
        _ if new.is_further_name()
            || (old.names != new.names && !new.is_remnant() && old.id == new.id) =>
        {
            "renamed"
        }
        _ if new.is_erased() && !old.is_erased() => "erased",
        _ if new.is_free() && old.owner.is_some() => "released",
        _ if new.is_remnant() && !old.is_remnant() => "purged",
        _ if Effect::of(Some(old), new) == Effect::Created => "created",
        ((None, Some(_)), _) => "deleted",
        ((Some(_), None), _) => "restored",
        (_, (false, true)) => "blocked",
        (_, (true, false)) => "unblocked",
        _ => "edited",
    }
}
