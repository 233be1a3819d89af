//! A link's two totals, and the marks of what has been added to them and to its days.

use std::borrow::Cow;

use linklet_core::{
    links::LinkId,
    stats::{NewClicks, Source, Totals, sum},
};
use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{imported::raise_imported, report::damaged_record, sqlite::columns::from_json};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Tally {
    pub(crate) clicks: u64,
    pub(crate) bot_clicks: u64,
    pub(crate) folded: u64,
    /// As JSON, since only an import reads it.
    #[serde(skip_serializing_if = "Option::is_none")]
    imported: Option<String>,
}

/// With the list that notes an import.
type Counts = (Tally, Vec<Value>);

/// Gives what it added: nothing if these clicks have been here before, or the row cannot be read.
pub(crate) fn add<'a>(db: &Connection, clicks: &'a NewClicks) -> Result<Option<Cow<'a, Totals>>> {
    let Some((mut tally, mut rounds)) = find(db, clicks.id)?.unwrap_or(Some(Default::default()))
    else {
        return Ok(None);
    };
    let added = match clicks.source {
        Source::Import => {
            let mark = json!({ "writer": 0, "number": 0 });
            let is_marked = rounds.contains(&mark);
            let Some((rise, imported)) =
                raise_imported(tally.imported.as_deref(), is_marked, clicks)
            else {
                return Ok(None);
            };
            rounds.extend((!is_marked).then_some(mark));
            tally.imported = Some(imported);
            Cow::Owned(rise)
        }
        Source::Fold(mark) if mark.0 > tally.folded => {
            tally.folded = mark.0;
            Cow::Borrowed(&clicks.totals)
        }
        Source::Fold(_) => return Ok(None),
    };
    tally.clicks = sum(tally.clicks, added.clicks);
    tally.bot_clicks = sum(tally.bot_clicks, added.bot_clicks);
    // The patch keeps what a newer release has put beside the totals.
    let mut upsert = db.prepare_cached(
        "INSERT INTO stats (id, tally, link_version, rounds) VALUES (?1, ?2, 0, ?3)
         ON CONFLICT DO UPDATE SET tally = json_patch(tally, ?2), rounds = ?3",
    )?;
    let [tally, rounds] = [json!(tally), json!(rounds)].map(|it| it.to_string());
    upsert.execute(params![clicks.id.to_string(), tally, rounds]).map(|_| Some(added))
}

/// The inner `None` is a row that cannot be read.
pub(crate) fn find(db: &Connection, id: LinkId) -> Result<Option<Option<Counts>>> {
    let (id, query) = (id.to_string(), "SELECT tally, rounds FROM stats WHERE id = ?");
    let read = |row: &Row| -> Result<_> { Ok((from_json(row, 0)?, from_json(row, 1)?)) };
    let read_or_report =
        |row: &Row| Ok(read(row).inspect_err(|cause| damaged_record("stats", &id, cause)).ok());
    db.prepare_cached(query)?.query_row([&id], read_or_report).optional()
}
