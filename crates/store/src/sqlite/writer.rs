//! The one connection that writes. Whatever is waiting goes into one transaction, so many
//! callers share one sync to disk, and none is answered before it.

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    thread,
    time::{Duration, Instant},
};

use linklet_core::store::{Result, StoreError};
use parking_lot::RwLock;
use rusqlite::{Connection, TransactionBehavior};
use tokio::{sync::oneshot, time::timeout};
use tokio_util::task::TaskTracker;

use super::{failure, purge};
use crate::gate::{busy, counted, late};

pub(super) struct Writer(RwLock<Option<SyncSender<Box<dyn Job>>>>);

const QUEUE: usize = 4096;
const DEADLINE: Duration = Duration::from_secs(10);
/// A group takes no more jobs after this long, which bounds the wait of its first.
const GROUP_TIME: Duration = Duration::from_millis(20);

impl Writer {
    pub(super) fn start(db: Connection, tasks: &TaskTracker) -> Self {
        let (sender, jobs) = mpsc::sync_channel(QUEUE);
        let running = tasks.token();
        thread::spawn(move || {
            work(db, &jobs);
            drop(running);
        });
        Self(RwLock::new(Some(sender)))
    }

    /// An error from `work` undoes its whole group, so a conflict must be a value instead.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let job = Box::new(Call { work: Some(work), value: None, reply });
        // A job that finds no room is dropped, and its reply with it.
        let _ = self.0.read().as_ref().map(|jobs| jobs.try_send(job));
        let outcome = timeout(DEADLINE, answer).await.unwrap_or_else(|_| Ok(Err(late(DEADLINE))));
        counted("write", outcome.unwrap_or_else(|_| Err(busy())))
    }

    /// The thread ends once it has written what is waiting.
    pub(super) fn stop(&self) {
        self.0.write().take();
    }
}

fn work(mut db: Connection, jobs: &Receiver<Box<dyn Job>>) {
    let mut purge_due = Instant::now() + purge::PAUSE;
    let mut failing = false;
    loop {
        match jobs.recv_timeout(purge_due.saturating_duration_since(Instant::now())) {
            Ok(first) => {
                let mut group = vec![first];
                let outcome = commit(&mut db, &mut group, jobs).map_err(failure);
                match (&outcome, failing) {
                    (Err(error), false) => tracing::error!(%error, "writes are failing"),
                    (Ok(()), true) => tracing::info!("writes succeed again"),
                    _ => {}
                }
                failing = outcome.is_err();
                group.into_iter().for_each(|job| job.answer(outcome.clone()));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if purge_due <= Instant::now() {
            let pause = purge::step(&db);
            purge_due = Instant::now() + pause;
        }
    }
}

fn commit(
    db: &mut Connection,
    group: &mut Vec<Box<dyn Job>>,
    waiting: &Receiver<Box<dyn Job>>,
) -> rusqlite::Result<()> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let started = Instant::now();
    while let Some(job) = group.last_mut() {
        job.run(&transaction)?;
        let next = (started.elapsed() < GROUP_TIME).then(|| waiting.try_recv().ok()).flatten();
        let Some(next) = next else { break };
        group.push(next);
    }
    transaction.commit()
}

trait Job: Send {
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()>;
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Call<F, T> {
    work: Option<F>,
    value: Option<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<F: FnOnce(&Connection) -> rusqlite::Result<T> + Send, T: Send> Job for Call<F, T> {
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()> {
        self.value = self.work.take().map(|work| work(db)).transpose()?;
        Ok(())
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let value = self.value.ok_or_else(|| StoreError::Internal("a write did not run".into()));
        let _ = self.reply.send(committed.and(value));
    }
}
