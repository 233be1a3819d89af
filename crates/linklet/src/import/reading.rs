//! A file that is being read, and what is said of its rows.

use std::{
    io::{Write, stderr},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use linklet_core::store::StoreError;
use linklet_transfer::{Batch, Batches, Place};

/// A file that is being read, and the batch of it that comes next.
pub(super) struct Reading {
    pub(super) next: Option<Batch>,
    pub(super) rest: Batches,
    pub(super) progress: ProgressBar,
    rows_done: usize,
    /// When the count of rows is next printed, where no bar is shown.
    report_at: Instant,
    is_waiting: bool,
}

const REPORT_PAUSE: Duration = Duration::from_secs(10);

impl Reading {
    pub(super) fn new(rest: Batches, progress: ProgressBar) -> Self {
        let report_at = Instant::now() + REPORT_PAUSE;
        Self { next: None, rest, progress, rows_done: 0, report_at, is_waiting: false }
    }

    pub(super) fn note_outage(&mut self, cause: &StoreError) {
        self.is_waiting = true;
        self.progress
            .suspend(|| eprintln!("Waiting, since {cause}. Rows done: {}.", self.rows_done));
    }

    pub(super) fn note_progress(&mut self, rows: usize) {
        self.rows_done += rows;
        let is_due = self.progress.is_hidden() && self.report_at <= Instant::now();
        if std::mem::take(&mut self.is_waiting) || is_due {
            self.report_at = Instant::now() + REPORT_PAUSE;
            self.progress.suspend(|| eprintln!("Rows done: {}.", self.rows_done));
        }
    }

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
