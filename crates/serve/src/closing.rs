//! Tells a connection to close, because the process stops or needs the room.

use std::time::Duration;

use tokio::sync::oneshot::{self, error::TryRecvError};

use crate::activity::Activity;

/// It begins when its sender is dropped.
pub(crate) struct Closing(pub(crate) oneshot::Receiver<()>);

/// For the last answer to be sent.
pub(crate) const CLOSING_IDLE_TIMEOUT: Duration = Duration::from_millis(500);

impl Closing {
    pub(crate) fn has_begun(&mut self) -> bool {
        self.0.try_recv() != Err(TryRecvError::Empty)
    }

    pub(crate) async fn begun(&mut self) {
        if !self.0.is_terminated() {
            let _ = (&mut self.0).await;
        }
    }
}

/// Waits for a connection that was told to shut down, and says whether it ended well. By itself hyper
/// would wait for ever on half a request, or on a client that does not read.
pub(crate) async fn finish(
    connection: impl Future<Output = hyper::Result<()>>,
    activity: &Activity,
) -> bool {
    activity.restart();
    tokio::select! {
        ended = connection => ended.is_ok(),
        () = activity.silent_for(CLOSING_IDLE_TIMEOUT, CLOSING_IDLE_TIMEOUT) => false,
    }
}
