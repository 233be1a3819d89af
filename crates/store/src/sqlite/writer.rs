//! The one connection that writes. Whatever is waiting goes into one transaction, so many
//! callers share one sync to disk, and none is answered before it.

use std::{
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

use linklet_core::store::{Result, StoreError};
use parking_lot::RwLock;
use rusqlite::{Connection, TransactionBehavior};
use tokio::{sync::oneshot, time::timeout};
use tokio_util::task::TaskTracker;

use super::{failure::failure, file::StoreFile, purge};
use crate::{
    bulkhead::{busy, late},
    report::reported,
};

pub(crate) struct Writer(RwLock<Option<SyncSender<Box<dyn Job>>>>);

const QUEUE: usize = 4096;
const DEADLINE: Duration = Duration::from_secs(10);
/// A batch takes no more jobs after this long, which bounds the wait of its first.
const BATCH_TIME: Duration = Duration::from_millis(20);

impl Writer {
    pub(super) fn start(db: Connection, file: Arc<StoreFile>, tasks: &TaskTracker) -> Self {
        let (sender, jobs) = mpsc::sync_channel(QUEUE);
        let running = tasks.token();
        thread::spawn(move || {
            work(db, &file, &jobs);
            drop(running);
        });
        Self(RwLock::new(Some(sender)))
    }

    /// `work` is undone and run again if another job of its batch fails.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let job = Box::new(Call { work, value: None, reply });
        // A job that finds no room is dropped, and its reply with it.
        let _ = self.0.read().as_ref().map(|jobs| jobs.try_send(job));
        let outcome = timeout(DEADLINE, answer).await.unwrap_or_else(|_| Ok(Err(late(DEADLINE))));
        reported("write", outcome.unwrap_or_else(|_| Err(busy())))
    }

    /// The thread ends once it has written what is waiting.
    pub(crate) fn stop(&self) {
        self.0.write().take();
    }
}

fn work(db: Connection, file: &StoreFile, jobs: &Receiver<Box<dyn Job>>) {
    let mut purge_due = Instant::now() + purge::PAUSE;
    let (mut db, mut failing) = (Ok(db), false);
    loop {
        match jobs.recv_timeout(purge_due.saturating_duration_since(Instant::now())) {
            Ok(first) => {
                let mut batch = vec![first];
                let outcome = db
                    .as_mut()
                    .map_err(|error| StoreError::clone(error))
                    .and_then(|db| commit(db, &mut batch, jobs));
                match (&outcome, failing) {
                    (Err(error), false) => tracing::error!(%error, "writes are failing"),
                    (Ok(()), true) => tracing::info!("writes succeed again"),
                    _ => {}
                }
                failing = outcome.is_err();
                batch.into_iter().for_each(|job| job.answer(outcome.clone()));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if purge_due <= Instant::now() {
            db = file.share_again(db.ok());
            let pause = db.as_ref().map_or(purge::PAUSE, purge::step);
            purge_due = Instant::now() + pause;
        }
    }
}

/// A job that fails for a reason of its own gets its error, and the rest are run again without it.
fn commit(
    db: &mut Connection,
    batch: &mut Vec<Box<dyn Job>>,
    waiting: &Receiver<Box<dyn Job>>,
) -> Result<()> {
    let started = Instant::now();
    'again: loop {
        let transaction =
            db.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failure)?;
        let mut next = 0;
        while let Some(job) = batch.get_mut(next) {
            match job.run(&transaction).map_err(failure) {
                Ok(()) => next += 1,
                Err(own @ StoreError::Internal(_)) => {
                    batch.remove(next).answer(Err(own));
                    continue 'again;
                }
                Err(error) => return Err(error),
            }
            if next == batch.len() && started.elapsed() < BATCH_TIME {
                batch.extend(waiting.try_recv());
            }
        }
        return transaction.commit().map_err(failure);
    }
}

trait Job: Send {
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()>;
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Call<F, T> {
    work: F,
    value: Option<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<F: Fn(&Connection) -> rusqlite::Result<T> + Send, T: Send> Job for Call<F, T> {
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()> {
        self.value = Some((self.work)(db)?);
        Ok(())
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let value = self.value.ok_or_else(|| StoreError::Internal("a write did not run".into()));
        let _ = self.reply.send(committed.and(value));
    }
}
