//! Removes what has outlived its retention. It goes by the settings of that moment, so a longer retention
//! saves all that is still there.

use std::time::Duration;

use linklet_core::links::{Position, Retention};
use tokio::time::Instant;

use crate::{
    App, Result,
    jobs::{Job, Step},
};

pub struct Purge {
    app: App,
    /// Among the links that are due.
    after: Option<Position>,
}

const PAUSE: Duration = Duration::from_secs(10);
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);

impl Purge {
    pub fn new(app: &App) -> Self {
        Self { app: app.clone(), after: None }
    }

    /// Purges some links that are due, and removes the counts of some that went a while ago. It says
    /// whether there may be more.
    pub async fn some(&mut self) -> Result<bool> {
        let App { links, stats, .. } = &self.app;
        let is_rescheduling = links.reschedule().await?;
        self.after = links.purge_due(self.after.clone()).await?;
        let dropped = links.next_dropped().await?;
        if let Some((note, ids)) = &dropped {
            stats.counts.store.remove_counts(ids).await?;
            links.forget_dropped(note).await?;
        }
        Ok(is_rescheduling || self.after.is_some() || dropped.is_some())
    }
}

impl Job for Purge {
    async fn step(&mut self) -> Result<Step> {
        let pause = match self.app.links.lifetimes.retention {
            Retention::For(time) => (time.duration() / 4).clamp(SHORTEST_PAUSE, PAUSE),
            _ => PAUSE,
        };
        Ok(Step::after(Instant::now(), self.some().await?, pause))
    }
}
