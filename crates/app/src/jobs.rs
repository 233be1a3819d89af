//! Runs the work that nobody asks for, in the one shortener that holds the lease.
//!
//! Each job has a task of its own, so none holds up another. A job may run in two processes at once, while the
//! lease changes hands.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use linklet_core::store::Upkeep;
use metrics::{counter, gauge};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use crate::{Result, tasks::Tasks};

pub(crate) trait Job: Send + 'static {
    /// Does a bounded part of the work. What fails must still be there the next time.
    fn step(&mut self) -> impl Future<Output = Result<Step>> + Send;
}

/// Each holds how long to pause before the next step.
pub(crate) enum Step {
    CaughtUp(Duration),
    Behind(Duration),
}

#[derive(Clone)]
pub(crate) struct Scheduler {
    tasks: Tasks,
    has_lease: watch::Receiver<bool>,
}

const LEASE: Duration = Duration::from_secs(10);
const LEASE_PAUSE: Duration = Duration::from_secs(3);
const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(16);

impl Scheduler {
    pub(crate) fn start(store: Arc<dyn Upkeep>, tasks: &Tasks) -> Self {
        let (lease, has_lease) = watch::channel(false);
        tokio::spawn(hold_lease(store, tasks.clone(), lease));
        Self { tasks: tasks.clone(), has_lease }
    }

    /// For a job that follows from this process's own settings, and so needs no lease.
    pub(crate) fn in_every_process(&self) -> Self {
        Self { tasks: self.tasks.clone(), has_lease: watch::channel(true).1 }
    }

    /// The job is made anew whenever this process gets the lease, and dropped when it loses that.
    pub(crate) fn run<J: Job>(&self, name: &'static str, new: impl Fn() -> J + Send + 'static) {
        let mut this = self.clone();
        tokio::spawn(async move {
            while !this.tasks.is_stopping() {
                gauge!("linklet_job_backlog_seconds", "name" => name).set(0);
                if this.has_lease.wait_for(|has_lease| *has_lease).await.is_err() {
                    return;
                }
                // No other shortener would take over a job that has panicked here.
                if AssertUnwindSafe(this.while_leased(name, new())).catch_unwind().await.is_err() {
                    sleep(LONGEST_BACK_OFF).await;
                }
            }
        });
    }

    async fn while_leased(&self, name: &'static str, mut job: impl Job) {
        let (mut behind_since, mut back_off) = (None, FIRST_BACK_OFF);
        while *self.has_lease.borrow() && !self.tasks.is_stopping() {
            let (started, step) = (Instant::now(), job.step().await);
            let outcome = if step.is_ok() { "ok" } else { "error" };
            counter!("linklet_job_steps_total", "name" => name, "outcome" => outcome).increment(1);
            let is_behind = !matches!(step, Ok(Step::CaughtUp(_)));
            behind_since = behind_since.or(Some(started)).filter(|_| is_behind);
            let backlog = behind_since.map_or(Duration::ZERO, |since| since.elapsed());
            gauge!("linklet_job_backlog_seconds", "name" => name).set(backlog);
            let pause;
            (pause, back_off) = match step {
                Ok(Step::CaughtUp(pause) | Step::Behind(pause)) => (pause, FIRST_BACK_OFF),
                Err(_) => (back_off, LONGEST_BACK_OFF.min(2 * back_off)),
            };
            sleep(pause).await;
        }
    }
}

/// Without an answer the jobs go on as they were, and back off by themselves if the store is down.
async fn hold_lease(store: Arc<dyn Upkeep>, tasks: Tasks, lease: watch::Sender<bool>) {
    while !tasks.is_stopping() {
        if let Ok(is_held) = store.hold_lease(LEASE).await {
            lease.send_replace(is_held);
        }
        gauge!("linklet_job_lease").set(u8::from(*lease.borrow()));
        sleep(LEASE_PAUSE).await;
    }
}

/// A job that keeps nothing from one step to the next.
pub(crate) struct Repeated<T, F>(pub(crate) T, pub(crate) fn(T) -> F);

impl<T: Clone + Send + 'static, F: Future<Output = Result<Step>> + Send + 'static> Job
    for Repeated<T, F>
{
    fn step(&mut self) -> impl Future<Output = Result<Step>> + Send {
        self.1(self.0.clone())
    }
}

impl Step {
    /// While there is more, half of the store's time is left to other work.
    pub(crate) fn after(started: Instant, has_more: bool, pause: Duration) -> Self {
        if has_more { Self::Behind(started.elapsed()) } else { Self::CaughtUp(pause) }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use linklet_core::store::{self, StoreError};
    use parking_lot::Mutex;

    use super::*;

    struct Lease(AtomicBool);

    #[async_trait::async_trait]
    impl Upkeep for Lease {
        async fn hold_lease(&self, _: Duration) -> store::Result<bool> {
            Ok(self.0.load(Relaxed))
        }

        async fn recover_events(&self) -> store::Result<bool> {
            Ok(false)
        }

        async fn scrub(&self) -> store::Result<bool> {
            Ok(true)
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_job_runs_only_under_the_lease_and_backs_off_while_it_fails() {
        let (lease, start) = (Arc::new(Lease(false.into())), Instant::now());
        let steps = Arc::new(Mutex::new(Vec::new()));
        let state = (steps.clone(), start);
        Scheduler::start(lease.clone(), &Tasks::default()).run("test", move || {
            Repeated(state.clone(), |(steps, start)| async move {
                steps.lock().push(start.elapsed().as_secs());
                match steps.lock().len() {
                    7 => Ok(Step::CaughtUp(Duration::from_secs(5))),
                    _ => Err(StoreError::Full.into()),
                }
            })
        });
        sleep(Duration::from_secs(8)).await;
        lease.0.store(true, Relaxed);
        sleep(Duration::from_secs(57)).await;
        lease.0.store(false, Relaxed);
        sleep(Duration::from_secs(100)).await;
        assert_eq!(*steps.lock(), [9, 10, 12, 16, 24, 40, 56, 61, 62, 64]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_job_that_panics_is_started_again() {
        let steps = Arc::new(Mutex::new(Vec::new()));
        let state = (steps.clone(), Instant::now());
        Scheduler::start(Arc::new(Lease(true.into())), &Tasks::default()).run("test", move || {
            Repeated(state.clone(), |(steps, start)| async move {
                steps.lock().push(start.elapsed().as_secs());
                assert!(steps.lock().len() > 1, "the first step panics");
                Ok(Step::CaughtUp(Duration::from_secs(5)))
            })
        });
        sleep(Duration::from_secs(22)).await;
        assert_eq!(*steps.lock(), [0, 16, 21]);
    }
}
