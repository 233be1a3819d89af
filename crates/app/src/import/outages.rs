//! An import waits while the store is out of reach, and then writes the same batch again.

use std::time::Duration;

use linklet_core::{links::Link, store::StoreError};
use tokio::time::{Instant, sleep};

use super::{Import, Item, Outcome};
use crate::{App, Failure, Result, links::Effect};

/// For one batch.
const PATIENCE: Duration = Duration::from_mins(10);
pub(super) const PAUSE: Duration = Duration::from_secs(1);

impl App {
    /// Whether to try once more what was first tried at `started`.
    pub(super) fn is_patient(&self, started: Instant) -> bool {
        started.elapsed() < PATIENCE && !self.shared.tasks.is_stopping()
    }
}

impl Import<'_> {
    /// One outcome for each item, in order. `waiting` is told the cause when an outage begins.
    pub async fn write(
        &mut self,
        items: Vec<Item>,
        waiting: impl FnOnce(&StoreError),
    ) -> Result<Vec<Outcome>> {
        let (started, mut waiting) = (Instant::now(), Some(waiting));
        if self.app.shared.tasks.is_stopping() {
            return Err(StoreError::Unavailable("this server is stopping".into()).into());
        }
        let outcomes = loop {
            match self.try_to_write(items.clone()).await {
                Err(Failure::Store(cause @ StoreError::Unavailable(_)))
                    if self.app.is_patient(started) =>
                {
                    waiting.take().into_iter().for_each(|tell| tell(&cause));
                    sleep(PAUSE).await;
                }
                outcomes => break outcomes,
            }
        };
        let mut inserted = std::mem::take(self.inserted.get_mut());
        let made = inserted.len() + std::mem::take(self.made_otherwise.get_mut());
        let unused = std::mem::take(self.paid.get_mut()).saturating_sub(made as u32);
        self.app.access.refund(&self.cx, unused).await;
        // What an earlier attempt inserted, the last one found unchanged.
        let mut outcomes = outcomes?;
        for outcome in &mut outcomes {
            if let Outcome::Link(row) = outcome
                && inserted.remove(&(row.link.code.clone(), row.link.version))
            {
                row.effect = Effect::Created;
            }
        }
        self.done += items.len() as u64;
        Ok(outcomes)
    }

    pub(super) fn note_inserted(&self, links: &[&Link], outcomes: &[Result<(), StoreError>]) {
        let not_refused =
            links.iter().zip(outcomes).filter(|it| *it.1 != Err(StoreError::Conflict));
        self.inserted.lock().extend(not_refused.map(|(link, _)| (link.code.clone(), link.version)));
    }
}
