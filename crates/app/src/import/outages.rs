//! An import waits while the store is out of reach, and then writes the same batch again.

use std::time::Duration;

use linklet_core::{links::Link, store::StoreError};
use tokio::time::{Instant, sleep};

use super::{Import, Item, Outcome};
use crate::{Failure, Result, links::Effect};

/// For one batch.
const PATIENCE: Duration = Duration::from_mins(10);
const PAUSE: Duration = Duration::from_secs(1);

impl Import<'_> {
    /// One outcome for each item, in order. `waiting` is told the cause when an outage begins.
    pub async fn write(
        &mut self,
        items: Vec<Item>,
        waiting: impl FnOnce(&StoreError),
    ) -> Result<Vec<Outcome>> {
        let (started, mut waiting) = (Instant::now(), Some(waiting));
        let mut outcomes = loop {
            match self.try_to_write(items.clone()).await {
                Err(Failure::Store(cause @ StoreError::Unavailable(_)))
                    if started.elapsed() < PATIENCE && !self.app.shared.tasks.is_stopping() =>
                {
                    waiting.take().into_iter().for_each(|tell| tell(&cause));
                    sleep(PAUSE).await;
                }
                outcomes => break outcomes?,
            }
        };
        // What an earlier attempt inserted, the last one found unchanged.
        let mut inserted = std::mem::take(self.inserted.get_mut());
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
