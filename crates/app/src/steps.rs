//! Notes in the store that something was written which caches hold. A cache that then finds the note
//! gone knows that the store was restored from a backup.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use linklet_core::store::IdentityStore;
use tokio::{sync::Notify, time::sleep};

use crate::Clock;

pub(crate) struct Steps {
    store: Arc<dyn IdentityStore>,
    clock: Clock,
    is_due: AtomicBool,
    wake: Notify,
}

/// However many writes there are, they cost one step in this time.
const PAUSE: Duration = Duration::from_millis(500);

impl Steps {
    pub(crate) fn new(store: Arc<dyn IdentityStore>, clock: Clock) -> Self {
        Self { store, clock, is_due: false.into(), wake: Notify::new() }
    }

    pub(crate) fn note_write(&self) {
        self.is_due.store(true, Relaxed);
        self.wake.notify_one();
    }

    pub(crate) async fn keep_stepping(self: Arc<Self>) {
        loop {
            self.wake.notified().await;
            self.step_if_due().await;
            sleep(PAUSE).await;
        }
    }

    pub(crate) async fn step_if_due(&self) {
        if self.is_due.swap(false, Relaxed) && self.store.step((self.clock)()).await.is_err() {
            self.note_write();
        }
    }
}
