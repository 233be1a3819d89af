//! Tells a shard that is out from one that is only slow.
//!
//! A poll gives up on a shard after a short time, so that the other shards' changes are not held
//! up. Whether that shard is out is then settled by one probe that waits much longer. Mistaking
//! slowness for an outage would switch batching off just when the store needs it most.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use linklet_core::store::Result;

#[derive(Default)]
pub(crate) struct Shards {
    one_is_out: AtomicBool,
    one_is_slow: AtomicBool,
    is_probing: AtomicBool,
}

const SHORT_WAIT: Duration = Duration::from_millis(400);
pub(crate) const LONG_WAIT: Duration = Duration::from_millis(1500);

impl Shards {
    pub(crate) fn one_is_out(&self) -> bool {
        self.one_is_out.load(Relaxed)
    }

    /// How long the next poll should wait for every shard.
    pub(crate) fn wait(&self) -> Duration {
        if self.one_is_slow.load(Relaxed) { LONG_WAIT } else { SHORT_WAIT }
    }

    pub(crate) fn all_answered(&self, took: Duration) {
        self.one_is_out.store(false, Relaxed);
        self.one_is_slow.store(took > SHORT_WAIT, Relaxed);
    }

    /// Runs `probe` in the background, unless one is running. It says whether every shard
    /// answered within [`LONG_WAIT`].
    pub(crate) fn one_was_late(
        self: Arc<Self>,
        probe: impl Future<Output = Result<bool>> + Send + 'static,
    ) {
        if self.is_probing.swap(true, Relaxed) {
            return;
        }
        tokio::spawn(async move {
            if let Ok(all_answered) = probe.await {
                self.one_is_out.store(!all_answered, Relaxed);
                self.one_is_slow.store(all_answered, Relaxed);
            }
            self.is_probing.store(false, Relaxed);
        });
    }
}
