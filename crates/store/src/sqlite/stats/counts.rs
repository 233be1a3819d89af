//! A link's two totals, and the marks of what has been added to them and to its days.

use linklet_core::{
    links::LinkId,
    stats::{NewClicks, Source, sum},
};
use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{report::damaged_record, sqlite::columns::from_json};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Tally {
    pub(crate) clicks: u64,
    pub(crate) bot_clicks: u64,
    pub(crate) folded: u64,
}

/// With the list that notes an import.
type Counts = (Tally, Vec<Value>);

/// Says whether it counted: not if these clicks have been here before, or the row cannot be read.
pub(crate) fn add(db: &Connection, clicks: &NewClicks) -> Result<bool> {
    let Some((mut tally, mut rounds)) = find(db, clicks.id)?.unwrap_or(Some(Default::default()))
    else {
        return Ok(false);
    };
    let import = json!({ "writer": 0, "number": 0 });
    match clicks.source {
        Source::Import if !rounds.contains(&import) => rounds.push(import),
        Source::Fold(mark) if mark.0 > tally.folded => tally.folded = mark.0,
        _ => return Ok(false),
    }
    tally.clicks = sum(tally.clicks, clicks.totals.clicks);
    tally.bot_clicks = sum(tally.bot_clicks, clicks.totals.bot_clicks);
    // The patch keeps what a newer release has put beside the totals.
    let mut upsert = db.prepare_cached(
        "INSERT INTO stats (id, tally, link_version, rounds) VALUES (?1, ?2, 0, ?3)
         ON CONFLICT DO UPDATE SET tally = json_patch(tally, ?2), rounds = ?3",
    )?;
    let [tally, rounds] = [json!(tally), json!(rounds)].map(|it| it.to_string());
    upsert.execute(params![clicks.id.to_string(), tally, rounds]).map(|_| true)
}

/// The inner `None` is a row that cannot be read.
pub(crate) fn find(db: &Connection, id: LinkId) -> Result<Option<Option<Counts>>> {
    let (id, query) = (id.to_string(), "SELECT tally, rounds FROM stats WHERE id = ?");
    let read = |row: &Row| -> Result<_> { Ok((from_json(row, 0)?, from_json(row, 1)?)) };
    let read_or_report =
        |row: &Row| Ok(read(row).inspect_err(|cause| damaged_record("stats", &id, cause)).ok());
    db.prepare_cached(query)?.query_row([&id], read_or_report).optional()
}
