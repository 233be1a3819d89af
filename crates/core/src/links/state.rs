//! Whether a link works, and if not, why.

use super::Link;
use crate::{Target, Time};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Active,
    Expired,
    Disabled,
    Deleted,
    /// It has yet to start.
    Scheduled,
    UsedUp,
    /// The visitors whom no rule takes would be sent to a blocked host.
    HostBlocked,
}

impl State {
    /// What [`Link::state`] says of such a link.
    pub fn roughly(self) -> Self {
        if matches!(self, Self::Scheduled | Self::UsedUp | Self::HostBlocked) {
            Self::Active
        } else {
            self
        }
    }
}

impl Link {
    /// One of the first four. `Active` says only that it has not ended, and is not switched off.
    pub fn state(&self, now: Time) -> State {
        if self.deleted_at.is_some() {
            State::Deleted
        } else if self.disabled || self.blocked {
            State::Disabled
        } else if self.is_expired(now) {
            State::Expired
        } else {
            State::Active
        }
    }

    /// From all who may not read the whole link. A feature of a newer release may be there to hide it too.
    pub fn hides_target(&self, now: Time) -> bool {
        self.policy.hides_target(now) || !self.requires.is_empty()
    }

    /// As it is shown: `Active` only if visitors get through.
    pub fn exact_state(
        &self,
        now: Time,
        visits_left: Option<u32>,
        is_blocked: impl Fn(&Target) -> bool,
    ) -> State {
        let mut shares = self.policy.split.iter().filter(|it| it.weight > 0).map(|it| &it.long_url);
        let is_stopped = if self.policy.split.is_empty() {
            is_blocked(&self.target)
        } else {
            shares.all(is_blocked)
        };
        match self.state(now) {
            State::Active if is_stopped => State::HostBlocked,
            State::Active if visits_left == Some(0) => State::UsedUp,
            State::Active if !self.policy.has_started(now) => State::Scheduled,
            state => state,
        }
    }
}
