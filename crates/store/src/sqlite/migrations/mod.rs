//! Brings a file up to today's format. No other code knows an earlier one.

mod revocations;
pub(crate) mod schema;
mod statistics;

use linklet_core::store::{Migration, Result};

use super::{connections::Sqlite, identity};

pub(crate) async fn apply(store: &Sqlite, migration: Migration) -> Result<()> {
    match migration.number {
        5 => statistics::convert(store).await?,
        6 => {
            revocations::note(store).await?;
            store.writer.write(identity::draw).await?;
        }
        _ => {}
    }
    store.writer.write(move |db| schema::apply(db, migration)).await
}
