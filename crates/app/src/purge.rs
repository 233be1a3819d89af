//! Removes what has outlived its retention. Every shortener does this, by its settings of that moment,
//! so a longer retention saves all that is still there.

use std::time::Duration;

use linklet_core::links::Retention;
use tokio::time::{Instant, sleep};

use crate::{App, Result};

const PAUSE: Duration = Duration::from_secs(10);
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const DETAIL_PAUSE: Duration = Duration::from_hours(1);

impl App {
    /// Purges the links that are due, and removes the counts of those that went a while ago.
    pub async fn purge(&self) -> Result<()> {
        self.links.reschedule().await?;
        self.links.purge_due().await?;
        while let Some((note, ids)) = self.links.next_dropped().await? {
            self.stats.counts.store.remove_counts(&ids).await?;
            self.links.forget_dropped(&note).await?;
        }
        Ok(())
    }

    /// What fails is still due the next time.
    pub(crate) async fn keep_purging(self) {
        let pause = match self.links.lifetimes.retention {
            Retention::For(time) => (time.duration() / 4).clamp(SHORTEST_PAUSE, PAUSE),
            _ => PAUSE,
        };
        let mut detail_due = Instant::now();
        while !self.shared.tasks.is_stopping() {
            // Unevenly, so that shorteners seldom take up the same links.
            sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
            let _ = self.purge().await;
            if detail_due <= Instant::now() && self.stats.remove_old_detail().await.is_ok() {
                detail_due = Instant::now() + DETAIL_PAUSE;
            }
        }
    }
}
