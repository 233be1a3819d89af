//! Earlier formats kept no note of a revocation but its event.

use std::time::Duration;

use linklet_core::{
    access::Revocation,
    store::{Recorded, Result},
};
use rusqlite::Connection;

use crate::{report::read_event, sqlite::Sqlite};

const DEADLINE: Duration = Duration::from_hours(1);

pub(super) async fn note(store: &Sqlite) -> Result<()> {
    let find = |db: &Connection| -> rusqlite::Result<Vec<String>> {
        let mut query = db.prepare("SELECT json FROM events WHERE kind IN (?, ?)")?;
        query.query_map(Revocation::EVENT_KINDS, |row| row.get(0))?.collect()
    };
    let events = store.read_within(DEADLINE, &store.reports, find).await?;
    let all: Vec<_> =
        events.iter().filter_map(|json| Revocation::told_by(&read_event(json)?)).collect();
    let write_all = move |db: &Connection| {
        let mut insert = db.prepare("INSERT OR IGNORE INTO records VALUES (?, ?, 1, ?)")?;
        all.iter().try_for_each(|it| {
            insert.execute([Revocation::KIND, &it.id, &serde_json::json!(it).to_string()]).map(drop)
        })
    };
    store.writer.write(write_all).await
}
