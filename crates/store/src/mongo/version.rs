//! Refuses a MongoDB that is too old.

use linklet_core::store::{Result, StoreError};
use mongodb::{Database, bson::doc, options::ReadPreference};

use super::driver::failure::failure;

/// Before 6.2, a query with `maxTimeMS` gives no partial results, so one slow shard would stop the change
/// feed. This is the first major release after that.
const OLDEST: i32 = 7;

/// Shards are never older than their `mongos`.
pub(super) async fn check(db: Database) -> Result<()> {
    let members = ReadPreference::PrimaryPreferred { options: None };
    let info = db.run_command(doc! { "buildInfo": 1 }).selection_criteria(members.into());
    let info = info.await.map_err(failure)?;
    let version = info.get_str("version").unwrap_or_default();
    match version.split('.').next().and_then(|major| major.parse::<i32>().ok()) {
        Some(major) if major < OLDEST => Err(too_old(&format!("MongoDB {version}"))),
        _ => Ok(()),
    }
}

pub(super) fn too_old(server: &str) -> StoreError {
    StoreError::Refused(format!("{server} is too old; Linklet needs MongoDB {OLDEST}.0 or later"))
}
