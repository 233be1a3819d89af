//! People and teams as this process last read them.

use std::{sync::Arc, time::Duration};

use linklet_core::access::{Person, PersonId, Team};
use quick_cache::sync::Cache;
use tokio::{sync::Mutex, time::Instant};

/// Each comes with the time at which the store was asked.
pub(crate) struct Directory {
    pub(super) people: Cache<PersonId, (Arc<Person>, Instant)>,
    pub(super) teams: Mutex<Option<(Arc<Vec<Team>>, Instant)>>,
}

/// How long a change that was made on another shortener may go unnoticed here.
pub(super) const FRESHNESS: Duration = Duration::from_millis(1500);

impl Directory {
    pub(crate) fn new() -> Self {
        Self { people: Cache::new(10_000), teams: Mutex::default() }
    }

    pub(crate) async fn forget_teams(&self) {
        self.teams.lock().await.take();
    }
}
