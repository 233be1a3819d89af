//! The lease on background work, which is a lock on the store's write-ahead log.
//!
//! A lock costs an idle store no write, and ends with its process. SQLite itself never locks that file,
//! and keeps it for as long as any process has the store open.

use std::{
    fs::{File, TryLockError},
    time::Duration,
};

use async_trait::async_trait;
use linklet_core::store::{Result, StoreError, Upkeep};
use tokio::task::spawn_blocking;

use super::{Sqlite, failure::failure};

#[async_trait]
impl Upkeep for Sqlite {
    /// Where there is no such file, or it cannot be locked, every process does the work.
    async fn hold_lease(&self, _: Duration) -> Result<bool> {
        let mut lease = self.file.lease.lock();
        if lease.is_none()
            && let Ok(log) = File::open(self.file.log_path())
        {
            if matches!(log.try_lock(), Err(TryLockError::WouldBlock)) {
                return Ok(false);
            }
            *lease = Some(log);
        }
        Ok(true)
    }

    /// An event is logged in the transaction of its change.
    async fn recover_events(&self) -> Result<bool> {
        Ok(false)
    }

    async fn scrub(&self) -> Result<bool> {
        let file = self.file.clone();
        let emptied = spawn_blocking(move || file.empty_log()).await;
        emptied.map_err(|panic| StoreError::Internal(panic.to_string()))?.map_err(failure)
    }
}
