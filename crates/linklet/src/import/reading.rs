//! A file that is being read, and what is said of its rows.

use std::io::{Write, stderr};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use linklet_transfer::{Batch, Batches, Place};

/// A file that is being read, and the batch of it that comes next.
pub(super) struct Reading {
    pub(super) next: Option<Batch>,
    pub(super) rest: Batches,
    pub(super) progress: ProgressBar,
}

impl Reading {
    pub(super) async fn finish(self) -> Result<()> {
        let (notes, outcome) = self.rest.finish().await;
        notes.iter().for_each(|note| eprintln!("{}", note.replace(char::is_control, " ")));
        outcome
    }

    pub(super) async fn batch(&mut self) -> Option<Batch> {
        let batch = match self.next.take() {
            None => self.rest.next().await,
            first => first,
        };
        if batch.is_none() {
            self.progress.finish_and_clear();
        }
        batch
    }
}

pub(super) fn complain(place: Place, why: &str) {
    let _ = writeln!(stderr(), "{place}: {}", why.replace(char::is_control, " "));
}

pub(super) fn all_or(failed: u64, message: &'static str) -> Result<()> {
    ensure!(failed == 0, message);
    Ok(())
}
