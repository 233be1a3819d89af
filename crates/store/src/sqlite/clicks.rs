//! Click statistics in SQLite.

use std::collections::HashMap;

use async_trait::async_trait;
use linklet_core::{
    Addition, LinkId, Round, Stats, Tally, Time,
    store::{ClickSink, Clicks, Result},
};
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::json;

use super::{
    Sqlite,
    row::{from_json, optional_time},
};

#[async_trait]
impl ClickSink for Sqlite {
    async fn add_clicks(&self, additions: Vec<Addition>, round: Option<Round>) -> Result<()> {
        let add_all = move |db: &Connection| {
            // The patch keeps what a newer release has put into the tally.
            let mut upsert = db.prepare_cached(
                "INSERT INTO stats (id, tally, link_version, purge_at, rounds) VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE
                 SET (tally, link_version, purge_at, rounds) = (json_patch(tally, ?2), ?3, ?4, ?5)",
            )?;
            for addition in &additions {
                let mut stats = find(db, addition.id)?.unwrap_or_default();
                stats.add(addition, round);
                upsert.execute(params![
                    addition.id.to_string(),
                    json!(stats.tally).to_string(),
                    stats.link_version,
                    stats.purge_at.map(Time::millis),
                    json!(stats.rounds).to_string(),
                ])?;
            }
            Ok(())
        };
        self.writer.write(add_all).await
    }
}

#[async_trait]
impl Clicks for Sqlite {
    async fn tallies(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, Tally>> {
        let ids = ids.to_vec();
        let find_all = move |db: &Connection| {
            let found = ids.into_iter().map(|id| Ok(find(db, id)?.map(|stats| (id, stats.tally))));
            found.filter_map(rusqlite::Result::transpose).collect()
        };
        self.read(&self.queries, find_all).await
    }
}

fn find(db: &Connection, id: LinkId) -> rusqlite::Result<Option<Stats>> {
    let mut query =
        db.prepare_cached("SELECT tally, link_version, purge_at, rounds FROM stats WHERE id = ?")?;
    let stats = query.query_row([id.to_string()], |row| {
        Ok(Stats {
            tally: from_json(row, 0)?,
            link_version: row.get(1)?,
            purge_at: optional_time(row, 2)?,
            rounds: from_json(row, 3)?,
        })
    });
    stats.optional()
}
