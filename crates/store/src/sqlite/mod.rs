//! The store in one file.

mod access;
mod domains;
mod history;
mod links;
mod stats;

pub(crate) mod backup;
mod claims;
mod columns;
mod connections;
mod failure;
mod file;
mod identity;
mod migrations;
mod private;
mod purge;
mod records;
mod upkeep;
mod writer;

use async_trait::async_trait;
use linklet_core::store::{Finding, Format, Migration, Result, Store};

pub(crate) use self::connections::Sqlite;
use self::migrations::schema;
use crate::report::announce;

#[async_trait]
impl Store for Sqlite {
    async fn prepare(&self) -> Result<()> {
        let is_new = !Format::is_usable(self.format().await?)?;
        for migration in self.pending_migrations().await? {
            announce(migration, is_new);
            migrations::apply(self, migration).await?;
        }
        Ok(())
    }

    async fn format(&self) -> Result<Option<Format>> {
        self.read(&self.queries, |db| Ok(schema::format(db))).await?
    }

    async fn pending_migrations(&self) -> Result<Vec<Migration>> {
        self.read(&self.queries, schema::pending).await
    }

    async fn examine(&self) -> Result<Vec<Finding>> {
        let missing = self.read(&self.queries, schema::missing).await?;
        let lacks =
            |(name, sql)| Finding::Problem(format!("It lacks {name}. Run this in sqlite3: {sql};"));
        Ok(match missing.is_empty() {
            true => vec![Finding::Ok("The file is writable, and every index is there.".into())],
            false => missing.into_iter().map(lacks).collect(),
        })
    }

    async fn close(&self) {
        self.shut_down().await;
    }
}
