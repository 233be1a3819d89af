//! Removes the secrets, claims and tickets that have outlived their time, as TTL indexes do on MongoDB.

use std::time::Duration;

use linklet_core::{Time, links::Ticket, store::Claim};
use rusqlite::Connection;

pub(crate) const PAUSE: Duration = Duration::from_secs(5);
const SHORT_PAUSE: Duration = Duration::from_millis(20);
const BATCH: u32 = 1000;

/// Removes one batch, so that no write waits long, and says when to go on.
pub(crate) fn step(db: &Connection) -> Duration {
    let now = Time::now();
    let remove = |table: &str, column: &str, until: Time| {
        let due = format!("SELECT rowid FROM {table} WHERE {column} <= ? LIMIT {BATCH}");
        // Where this fails, so does every other write, and that is logged.
        db.execute(&format!("DELETE FROM {table} WHERE rowid IN ({due})"), [until.millis()])
            .is_ok_and(|removed| removed == BATCH as usize)
    };
    let more = remove("visitor_secrets", "purge_at", now)
        | remove("claims", "made_at", now - Claim::LIFETIME)
        | remove("tickets", "used_at", now - Ticket::LIFETIME);
    if more { SHORT_PAUSE } else { PAUSE }
}
