//! Runs each change in a task of its own, so that it ends whether or not its caller stays.

use std::time::Duration;

use futures_util::future::BoxFuture;
use linklet_core::{links::Code, store::StoreError};
use tokio::{sync::oneshot, task::JoinHandle, time::timeout};
use tokio_util::task::TaskTracker;

use crate::{
    context::Context,
    failure::{Failure, Result},
};

#[derive(Clone, Default)]
pub(crate) struct Tasks(TaskTracker);

/// Callers that hang up could otherwise start changes without end.
const MAX_RUNNING: usize = 8192;
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

impl Tasks {
    /// A failure is the caller's to log. If the caller has left, it is logged here, under `link`.
    pub(crate) async fn run_to_end<T: Send + 'static>(
        &self,
        cx: Context,
        link: Option<Code>,
        change: BoxFuture<'static, Result<T>>,
    ) -> Result<T> {
        if self.0.len() >= MAX_RUNNING {
            return Err(StoreError::Unavailable("too many changes are running".into()).into());
        }
        let (reply, outcome) = oneshot::channel();
        self.0.spawn(async move {
            if let Err(Err(failure)) = reply.send(change.await) {
                cx.log_failure(link.as_ref(), &failure);
            }
        });
        outcome
            .await
            .map_err(|_| Failure::Store(StoreError::Internal("a change panicked".into())))?
    }

    /// Long work should then end early.
    pub(crate) fn is_stopping(&self) -> bool {
        self.0.is_closed()
    }

    /// For work that no caller waits for. A stop gives it time to end.
    pub(crate) fn in_background<F: Future<Output: Send + 'static> + Send + 'static>(
        &self,
        work: F,
    ) -> JoinHandle<F::Output> {
        self.0.spawn(work)
    }

    /// Waits for the changes whose callers have left.
    pub(crate) async fn stop(&self) {
        self.0.close();
        let _ = timeout(STOP_TIMEOUT, self.0.wait()).await;
    }
}
