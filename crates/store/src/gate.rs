//! Bounds store calls in number and in time.

use std::{sync::Arc, time::Duration};

use linklet_core::store::{Result, StoreError};
use metrics::counter;
use tokio::{sync::Semaphore, time::timeout};
use tokio_util::task::TaskTracker;

/// Lets some calls run and some wait, and refuses the rest at once.
///
/// A call runs in a task of its own, because the MongoDB driver must not be dropped halfway and a
/// handler is dropped when its client leaves. It keeps its place until it really ends.
pub(crate) struct Gate {
    kind: &'static str,
    running: Arc<Semaphore>,
    waiting: Semaphore,
    tasks: TaskTracker,
}

impl Gate {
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
        let outcome = timeout(deadline, async {
            let in_queue = self.waiting.try_acquire().map_err(|_| busy())?;
            let place = self.running.clone().acquire_owned().await.map_err(|_| busy())?;
            drop(in_queue);
            let task = self.tasks.spawn(async move {
                let _place = place;
                call.await
            });
            task.await.map_err(|panic| StoreError::Internal(panic.to_string()))?
        });
        counted(self.kind, outcome.await.unwrap_or_else(|_| Err(late(deadline))))
    }
}

pub(crate) fn busy() -> StoreError {
    StoreError::Unavailable("too many calls are waiting".into())
}

pub(crate) fn late(deadline: Duration) -> StoreError {
    StoreError::Unavailable(format!("no answer within {deadline:?}"))
}

pub(crate) fn counted<T>(kind: &'static str, result: Result<T>) -> Result<T> {
    let outcome = match &result {
        Ok(_) | Err(StoreError::Conflict) => "ok",
        Err(StoreError::Unavailable(_)) => "unavailable",
        Err(StoreError::Full) => "full",
        Err(StoreError::Refused(_) | StoreError::Internal(_)) => "error",
    };
    counter!("linklet_store_calls_total", "kind" => kind, "outcome" => outcome).increment(1);
    result
}
