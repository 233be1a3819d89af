//! How far a webhook's deliveries have come.
//!
//! Events wait in the log until they get one of a few places, in which they are tried. One that the receiver
//! refuses gives way to the next, and stays listed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Delivery;
use crate::Time;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    /// Every wanted event up to this position in the log is waiting, or is done with.
    pub position: i64,
    /// For each kind of event that was added later, the position of the log at that time.
    pub wanted_after: BTreeMap<String, i64>,
    pub waiting: Vec<Waiting>,
    /// The positions of the events that the receiver refused, or that were given up, each with the last status.
    pub refused: BTreeMap<i64, Option<u16>>,
    /// Those of them that are to be sent again, and have no place yet.
    pub to_resend: BTreeSet<i64>,
    /// Since when there have been more events than room among those that wait.
    pub behind_since: Option<Time>,
    /// It came from another store, and so has no position in this one's log yet.
    pub is_imported: bool,
    /// Until then, one shortener is delivering and the others keep away.
    pub taken_until: Option<Time>,
    /// The receiver has asked to be sent nothing until then.
    pub paused_until: Option<Time>,
    pub last_success_at: Option<Time>,
    /// The first failure after the last success.
    pub failing_since: Option<Time>,
    /// Newest first.
    pub recent: Vec<Delivery>,
}

/// An event that is yet to be delivered.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Waiting {
    pub position: i64,
    pub queued_at: Time,
    pub attempts: u32,
    pub due_at: Time,
}

impl Progress {
    /// While so many are waiting and none of them was refused, later events stay in the log.
    pub const MAX_WAITING: usize = 200;
    /// Past this, the oldest are only in the history.
    pub const MAX_REFUSED: usize = 10_000;

    /// The end of the pause that the receiver asked for, while that lasts.
    pub fn pause_at(&self, now: Time) -> Option<Time> {
        self.paused_until.filter(|until| *until > now)
    }

    /// How many events [`Progress::queue`] can take.
    pub fn room(&self) -> usize {
        let holding = self.waiting.iter().filter(|it| !self.refused.contains_key(&it.position));
        Self::MAX_WAITING.saturating_sub(holding.count())
    }

    /// Events that are to be sent again get the places that are left.
    pub fn queue(&mut self, mut positions: Vec<i64>, now: Time) {
        let spare = self.room().saturating_sub(positions.len());
        positions.extend(std::iter::from_fn(|| self.to_resend.pop_first()).take(spare));
        let excess = (self.waiting.len() + positions.len()).saturating_sub(Self::MAX_WAITING);
        let refused = self.waiting.extract_if(.., |it| self.refused.contains_key(&it.position));
        refused.take(excess).for_each(drop);
        let new = |position| Waiting { position, queued_at: now, attempts: 0, due_at: now };
        self.waiting.extend(positions.into_iter().map(new));
    }

    pub fn resend_refused(&mut self) {
        let mut refused = self.take_refused();
        self.to_resend.append(&mut refused);
    }

    /// They are neither listed nor tried any longer.
    pub fn take_refused(&mut self) -> BTreeSet<i64> {
        self.waiting.retain(|it| !self.refused.contains_key(&it.position));
        std::mem::take(&mut self.refused).into_keys().collect()
    }

    /// For one that is delivered, forgotten or no longer wanted.
    pub fn drop_event(&mut self, position: i64) {
        self.waiting.retain(|it| it.position != position);
        self.refused.remove(&position);
    }

    pub(super) fn list_as_refused(&mut self, position: i64, status: Option<u16>) {
        self.refused.insert(position, status);
        if self.refused.len() + self.to_resend.len() > Self::MAX_REFUSED {
            let firsts = self.refused.keys().next().into_iter().chain(self.to_resend.first());
            let oldest = firsts.min().copied().unwrap_or(position);
            self.to_resend.remove(&oldest);
            self.drop_event(oldest);
        }
    }

    /// Whether a failure lies with this event. Otherwise it lies with the receiver, which would fail the
    /// next ones too, so those are better kept in the log.
    pub(super) fn is_refusal(&self, failed: &Waiting, status: Option<u16>) -> bool {
        /// A wrong secret or address, or a receiver that is busy or gone.
        const NOT_ABOUT_THE_EVENT: [u16; 9] = [401, 403, 404, 405, 407, 408, 410, 425, 429];
        /// They take four minutes.
        const MANY_ATTEMPTS: u32 = 8;
        let others_came_through = self.last_success_at > Some(failed.queued_at);
        status.is_some_and(|it| (400..500).contains(&it) && !NOT_ABOUT_THE_EVENT.contains(&it))
            || (others_came_through && failed.attempts + 1 >= MANY_ATTEMPTS)
    }

    pub(super) fn is_blank(&self) -> bool {
        *self == Self::default()
    }
}
