//! The routes that this process holds: bounded in bytes, and proof against scans.

use std::time::Duration;

use linklet_core::{
    Time,
    links::{Code, Position, Route},
};
use parking_lot::Mutex;

use crate::{
    recent::Recent,
    table::{Entry, Table},
};

pub struct Memory {
    entries: Table,
    /// Every write to `entries` holds this lock, so that comparing versions and writing are one
    /// step. Reads do not take it.
    recent: Mutex<Recent>,
    freshness: Duration,
    pub domains: std::sync::Arc<crate::KnownDomains>,
}

/// How soon to try again when a refresh fails, or an entry came from a doubtful source.
const RETRY: Duration = Duration::from_secs(2);

impl Memory {
    pub fn new(max_bytes: u64, freshness: Duration) -> Self {
        let entries = Table::new(max_bytes);
        Self { entries, recent: Mutex::default(), freshness, domains: Default::default() }
    }

    pub(crate) fn get(&self, code: &Code) -> Option<Entry> {
        self.entries.get(code)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.entries.bytes()
    }

    pub(crate) fn is_half_empty(&self) -> bool {
        self.bytes() < self.entries.max_bytes / 2
    }

    /// Keeps what a lookup found, unless something newer is known, and returns the newest.
    pub(crate) fn fill(&self, code: &Code, found: Route, doubtful: bool) -> Route {
        let (recent, now) = (self.recent.lock(), Time::now());
        let held = self.entries.peek(code).and_then(|entry| entry.route);
        // Once the record of a free name is gone, an import may bring a lower version.
        let known = [recent.get(code), held.filter(|old| !old.is_free)].into_iter().flatten();
        let known = known.max_by_key(|route| route.version);
        let newest = known.filter(|known| known.version >= found.version);
        let newest = newest.unwrap_or(found);
        let refresh_at = now + if doubtful { RETRY } else { self.freshness };
        self.entries.insert(code, Entry { route: Some(newest.clone()), refresh_at });
        newest
    }

    /// Notes that the store has no link of exactly this name, but has an alias in lower case.
    pub(crate) fn remember_case_variant(&self, code: &Code) {
        let _writing = self.recent.lock();
        self.entries.insert(code, Entry { route: None, refresh_at: Time::now() + self.freshness });
    }

    pub(crate) fn forget(&self, code: &Code) {
        let _writing = self.recent.lock();
        self.entries.remove(code);
    }

    /// Puts off the next refresh, so that an outage costs one attempt now and then, not one a visit.
    pub(crate) fn postpone(&self, code: &Code, now: Time) {
        self.entries.refresh_at(code, now + RETRY);
    }

    /// Takes in a change, and says whether it was news. It evicts nothing to make room for it.
    pub(crate) fn apply(&self, at: &Position, route: &Route) -> bool {
        let mut recent = self.recent.lock();
        if recent.get(&at.code).is_some_and(|known| known.version >= route.version) {
            return false;
        }
        recent.insert(at.clone(), route.clone());
        let is_older =
            |entry: &Entry| entry.route.as_ref().is_none_or(|r| r.version < route.version);
        if self.entries.peek(&at.code).as_ref().is_some_and(is_older) {
            let entry =
                Entry { route: Some(route.clone()), refresh_at: Time::now() + self.freshness };
            self.entries.insert(&at.code, entry);
        }
        true
    }

    /// For when the store has gone back to a backup.
    pub fn clear(&self) {
        let mut recent = self.recent.lock();
        *recent = Recent::default();
        self.entries.clear();
        self.domains.doubt();
    }

    pub(crate) fn forget_changes_before(&self, time: Time) {
        self.recent.lock().forget_before(time);
    }
}
