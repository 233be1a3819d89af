//! A bulkhead: bounds one kind of store call in number and in time, so that it cannot starve the
//! others.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use linklet_core::store::{Result, StoreError};
use tokio::{sync::Semaphore, time::timeout};
use tokio_util::task::TaskTracker;

use crate::report::{counted, reported};

/// Lets some calls run and some wait, and refuses the rest at once.
///
/// Each call runs in a task of its own, because the MongoDB driver is not cancel-safe. A call whose
/// caller has given up keeps its permit a little longer, since the server may still be working on it.
pub(crate) struct Bulkhead {
    kind: &'static str,
    running: Arc<Semaphore>,
    waiting: Semaphore,
    tasks: TaskTracker,
}

/// A call that is this late may never return, as when the network swallowed it. It gives up its permit.
const GRACE: Duration = Duration::from_secs(1);
/// Such a call is left to finish for this long, and is then dropped, which closes its connection.
/// Dropped at once, a write could leave its session busy on the server for the next write to wait on.
const OVERDUE_TIME: Duration = Duration::from_secs(60);
pub(crate) const MAX_OVERDUE: usize = 256;
static OVERDUE: Semaphore = Semaphore::const_new(MAX_OVERDUE);

impl Bulkhead {
    pub(crate) fn new(
        kind: &'static str,
        running: usize,
        waiting: usize,
        tasks: &TaskTracker,
    ) -> Self {
        Self {
            kind,
            running: Arc::new(Semaphore::new(running)),
            waiting: Semaphore::new(waiting),
            tasks: tasks.clone(),
        }
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        deadline: Duration,
        call: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        reported(self.kind, self.bounded(deadline, Box::pin(call)).await)
    }

    /// For a call whose caller tells the operator of its error, as a failed start does.
    pub(crate) async fn run_unlogged<T: Send + 'static>(
        &self,
        deadline: Duration,
        call: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        counted(self.kind, self.bounded(deadline, Box::pin(call)).await)
    }

    /// The call is boxed so that this is compiled once for each type of answer, and not for each call.
    async fn bounded<T: Send + 'static>(
        &self,
        deadline: Duration,
        mut call: BoxFuture<'static, Result<T>>,
    ) -> Result<T> {
        let outcome = timeout(deadline, async {
            let in_queue = self.waiting.try_acquire().map_err(|_| busy())?;
            let permit = self.running.clone().acquire_owned().await.map_err(|_| busy())?;
            drop(in_queue);
            let task = self.tasks.spawn(async move {
                if let Ok(outcome) = timeout(deadline + GRACE, &mut call).await {
                    return outcome;
                }
                drop(permit);
                if let Ok(_room) = OVERDUE.try_acquire() {
                    let _ = timeout(OVERDUE_TIME, call).await;
                }
                Err(late(deadline))
            });
            task.await.map_err(|panic| StoreError::Internal(panic.to_string()))?
        });
        outcome.await.unwrap_or_else(|_| Err(late(deadline)))
    }
}

pub(crate) fn busy() -> StoreError {
    StoreError::Unavailable("too many calls are waiting".into())
}

pub(crate) fn late(deadline: Duration) -> StoreError {
    StoreError::Unavailable(format!("no answer within {deadline:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_call_that_never_returns_gives_up_its_place() {
        let (tasks, deadline) = (TaskTracker::new(), Duration::from_secs(2));
        let bulkhead = Bulkhead::new("test", 1, 1, &tasks);
        assert_eq!(bulkhead.run::<()>(deadline, std::future::pending()).await, Err(late(deadline)));
        assert_eq!(bulkhead.run(deadline, async { Ok(7) }).await, Ok(7));
        tasks.close();
        assert!(timeout(OVERDUE_TIME + GRACE, tasks.wait()).await.is_ok());
    }
}
