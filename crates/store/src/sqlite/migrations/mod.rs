//! Brings a file up to today's format. No other code knows an earlier one.

pub(crate) mod schema;
mod statistics;

use linklet_core::store::{Migration, Result};

use super::connections::Sqlite;

pub(crate) async fn apply(store: &Sqlite, migration: Migration) -> Result<()> {
    if migration.number == 5 {
        statistics::convert(store).await?;
    }
    store.writer.write(move |db| schema::apply(db, migration)).await
}
