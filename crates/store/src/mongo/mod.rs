//! The store on MongoDB: a sharded cluster, a replica set or a lone server.

mod access;
mod domains;
mod history;
mod links;
mod stats;

mod batcher;
mod claims;
mod connection;
mod driver;
mod examine;
mod identity;
mod migrations;
mod ranges;
mod records;
mod shards;
mod upkeep;
mod version;
mod window;

use std::time::Duration;

use async_trait::async_trait;
use linklet_core::store::{Finding, Format, Migration, Result, Store};
use tokio::time::timeout;

pub(crate) use self::connection::Mongo;
use self::{driver::timeouts::META_DEADLINE, migrations::steps};
use crate::report::announce;

const CREATION_DEADLINE: Duration = Duration::from_secs(60);
/// An index over billions of links takes hours to build.
const MIGRATION_DEADLINE: Duration = Duration::from_hours(48);

#[async_trait]
impl Store for Mongo {
    async fn prepare(&self) -> Result<()> {
        let is_new = !Format::is_usable(self.format().await?)?;
        for migration in self.pending_migrations().await? {
            announce(migration, is_new);
            let deadline = if is_new { CREATION_DEADLINE } else { MIGRATION_DEADLINE };
            self.bulk_writes
                .run_unlogged(deadline, steps::apply(self.db.clone(), migration))
                .await?;
        }
        let old_log = self.outbox.old_log.clone();
        let _ = self
            .queries
            .run_unlogged(META_DEADLINE, async move { old_log.is_in_use().await })
            .await;

        Ok(())
    }

    async fn format(&self) -> Result<Option<Format>> {
        let check = || self.queries.run_unlogged(META_DEADLINE, version::check(self.db.clone()));
        self.is_new_enough.get_or_try_init(check).await?;
        self.queries.run_unlogged(META_DEADLINE, steps::format(self.db.clone())).await
    }

    async fn pending_migrations(&self) -> Result<Vec<Migration>> {
        self.queries.run_unlogged(META_DEADLINE, steps::pending(self.db.clone())).await
    }

    async fn examine(&self) -> Result<Vec<Finding>> {
        self.queries.run_unlogged(CREATION_DEADLINE, examine::examine(self.db.clone())).await
    }

    async fn close(&self) {
        self.give_up_lease();
        self.tasks.close();
        // What still runs by now has no caller waiting, and may be waiting for a dead server.
        // Events that do not reach the log in this time are left to a shortener's sweep.
        let _ = timeout(Duration::from_secs(1), self.tasks.wait()).await;
    }
}
