//! Spends the visits of links that have a limit. Only the store can count those exactly.
//!
//! Each link has one call to the store at a time, which stands for everyone who is waiting.

use std::sync::Arc;

use foldhash::HashMap;
use linklet_cache::Unresolved;
use linklet_core::{
    links::VisitCounts,
    links::{LinkId, Route},
};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::sync::oneshot;

pub(crate) struct VisitLimits {
    store: Arc<dyn VisitCounts>,
    /// By link and limit, while a call for them is under way.
    waiting: Mutex<HashMap<(LinkId, u32), Vec<Waiter>>>,
    /// Counts that have reached their limit. A count never falls, so they never go stale.
    spent: Cache<LinkId, u32>,
}

struct Waiter {
    spends: bool,
    reply: oneshot::Sender<bool>,
}

const REMEMBERED: usize = 100_000;

impl VisitLimits {
    pub(crate) fn new(store: Arc<dyn VisitCounts>) -> Arc<Self> {
        Arc::new(Self { store, waiting: Mutex::default(), spent: Cache::new(REMEMBERED) })
    }

    /// For when the store has gone back to a backup.
    pub(crate) fn forget(&self) {
        self.spent.clear();
    }

    /// Whether the link has a visit left. With `spends`, that visit is now the caller's.
    pub(crate) async fn has_one_left(
        self: &Arc<Self>,
        route: &Route,
        spends: bool,
    ) -> Result<bool, Unresolved> {
        let Some(limit) = route.policy.as_ref().and_then(|it| it.max_visits) else {
            return Ok(true);
        };
        if self.spent.get(&route.id).is_some_and(|spent| spent >= limit) {
            return Ok(false);
        }
        let (reply, answer) = oneshot::channel();
        let start = || {
            tokio::spawn(self.clone().serve(route.clone(), limit));
            Vec::new()
        };
        self.waiting
            .lock()
            .entry((route.id, limit))
            .or_insert_with(start)
            .push(Waiter { spends, reply });
        answer.await.map_err(|_| Unresolved)
    }

    /// After a failure those who are waiting are dropped, and so answered at once.
    async fn serve(self: Arc<Self>, route: Route, limit: u32) {
        while let Some(mut waiters) = self.next(&(route.id, limit)) {
            waiters.retain(|waiter| !waiter.reply.is_closed());
            let wanted = waiters.iter().filter(|waiter| waiter.spends).count() as u32;
            let Some(mut spent) = self.spend(&route, wanted, limit).await else {
                self.waiting.lock().remove(&(route.id, limit));
                return;
            };
            if spent.saturating_add(wanted) >= limit {
                self.spent.insert(route.id, spent.max(limit));
            }
            for Waiter { spends, reply } in waiters {
                let _ = reply.send(spent < limit);
                spent = spent.saturating_add(spends.into());
            }
        }
    }

    /// The count as it was before.
    async fn spend(&self, route: &Route, wanted: u32, limit: u32) -> Option<u32> {
        match self.spent.get(&route.id) {
            Some(spent) if spent >= limit => Some(spent),
            _ if wanted > 0 => self.store.spend_visits(route.id, wanted, limit).await.ok(),
            _ => Some(
                self.store.spent_visits(&[route.id]).await.ok()?.remove(&route.id).unwrap_or(0),
            ),
        }
    }

    fn next(&self, key: &(LinkId, u32)) -> Option<Vec<Waiter>> {
        let mut waiting = self.waiting.lock();
        let waiters = waiting.remove(key).filter(|waiters| !waiters.is_empty())?;
        waiting.insert(*key, Vec::new());
        Some(waiters)
    }
}
