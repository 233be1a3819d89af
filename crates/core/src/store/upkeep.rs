//! What background work needs of a store.

use std::time::Duration;

use async_trait::async_trait;

use super::Result;

#[async_trait]
pub trait Upkeep: Send + Sync {
    /// Takes or renews the one lease on background work, and says whether this process has it. It keeps
    /// the lease for at least `time`, unless it closes the store.
    ///
    /// The lease only saves work. Whatever is done under it must be safe beside another process doing the same.
    async fn hold_lease(&self, time: Duration) -> Result<bool>;

    /// Brings to the log some of the events that a crash or an outage has kept from it, and says whether
    /// there may be more.
    async fn recover_events(&self) -> Result<bool>;

    /// Clears the store's files of what has been deleted, as far as a client of it can. False if a long read was in the way.
    async fn scrub(&self) -> Result<bool>;
}
