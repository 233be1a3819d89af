//! A link's two totals, and the last round of each writer that added to them.

use linklet_core::{
    links::LinkId,
    stats::{NewClicks, Round, sum},
};
use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{report::damaged_record, sqlite::columns::from_json};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Counted {
    pub(crate) clicks: u64,
    pub(crate) bot_clicks: u64,
}

/// The rounds come with the most recent last.
type Stored = (Counted, Vec<Round>);

const MAX_WRITERS: usize = 64;

/// Says whether it counted: not if the round has been here before, or the row cannot be read.
pub(crate) fn add(db: &Connection, clicks: &NewClicks, round: Round) -> Result<bool> {
    let Some((before, mut rounds)) = find(db, clicks.id)?.unwrap_or(Some(Stored::default())) else {
        return Ok(false);
    };
    if rounds.iter().any(|last| last.writer == round.writer && last.number >= round.number) {
        return Ok(false);
    }
    rounds.retain(|last| last.writer != round.writer);
    if rounds.len() >= MAX_WRITERS {
        // An import may be run again at any time, so its mark stays.
        rounds.remove(usize::from(rounds[0].writer == Round::IMPORT.writer));
    }
    rounds.push(round);
    let after = Counted {
        clicks: sum(before.clicks, clicks.totals.clicks),
        bot_clicks: sum(before.bot_clicks, clicks.totals.bot_clicks),
    };
    // The patch keeps what a newer release has put beside the totals.
    let mut upsert = db.prepare_cached(
        "INSERT INTO stats (id, tally, link_version, rounds) VALUES (?1, ?2, 0, ?3)
         ON CONFLICT DO UPDATE SET tally = json_patch(tally, ?2), rounds = ?3",
    )?;
    upsert.execute(params![
        clicks.id.to_string(),
        json!(after).to_string(),
        json!(rounds).to_string(),
    ])?;
    Ok(true)
}

/// The inner `None` is a row that cannot be read.
pub(crate) fn find(db: &Connection, id: LinkId) -> Result<Option<Option<Stored>>> {
    let (id, query) = (id.to_string(), "SELECT tally, rounds FROM stats WHERE id = ?");
    let read = |row: &Row| -> Result<Stored> { Ok((from_json(row, 0)?, from_json(row, 1)?)) };
    let read_or_report =
        |row: &Row| Ok(read(row).inspect_err(|cause| damaged_record("stats", &id, cause)).ok());
    db.prepare_cached(query)?.query_row([&id], read_or_report).optional()
}
