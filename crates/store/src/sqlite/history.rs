//! The log of events in SQLite. An event is logged in the transaction of its change.

use async_trait::async_trait;
use linklet_core::{
    Owner, Time,
    event::{ClickBatch, Event},
    history::{EventQuery, HistoryStore, Logged},
    links::{Code, Link, Position},
    store::{Part, Result},
};
use rusqlite::{Connection, OptionalExtension, named_params, params};
use serde_json::json;

use super::{
    columns::{from_json, text, time},
    connections::Sqlite,
};
use crate::report::read_event;

const FORGET_BATCH: usize = 1000;
const CREATORS_AT_ONCE: i64 = 5000;

#[async_trait]
impl HistoryStore for Sqlite {
    async fn events(&self, query: EventQuery) -> Result<Part<Logged>> {
        let list = move |db: &Connection| {
            let EventQuery { owner, kinds, mentions, positions, newest_first, limit } = &query;
            let select = |condition| {
                format!(
                    "SELECT position, logged_at, json FROM events WHERE {condition} AND position >= :start
                     AND position < :end AND kind IN (SELECT value FROM json_each(:kinds))
                     AND (:mentions = '[]' OR EXISTS
                         (SELECT 1 FROM json_each(:mentions) AS text WHERE instr(events.json, text.value)))"
                )
            };
            let wanted = match owner {
                Some(_) => format!(
                    "{} UNION ALL {}",
                    select("owner = :owner"),
                    select("former_owner = :owner")
                ),
                None => select(":owner IS NULL"),
            };
            let order = if *newest_first { "DESC" } else { "ASC" };
            let values = named_params! {
                ":owner": owner.as_ref().map(Owner::as_str),
                ":kinds": json!(kinds).to_string(),
                ":mentions": json!(mentions).to_string(),
                ":start": positions.start,
                ":end": positions.end,
                ":limit": *limit as i64,
            };
            let mut query =
                db.prepare_cached(&format!("{wanted} ORDER BY position {order} LIMIT :limit"))?;
            let rows = query.query_map(values, |row| {
                Ok(Logged {
                    position: row.get(0)?,
                    logged_at: time(row, 1)?,
                    event: text(row, 2).ok().and_then(read_event),
                })
            });
            Part::read(rows?, *limit)
        };
        self.read(&self.lists, list).await
    }

    async fn events_of(&self, link: &Link, before: &str, limit: usize) -> Result<Part<Event>> {
        let (prefix, before) = (link.event_id_prefix(), before.to_owned());
        let list = move |db: &Connection| {
            let mut query = db.prepare_cached(
                "SELECT json FROM events WHERE id > ? AND id < ? ORDER BY id DESC",
            )?;
            let rows =
                query.query_map([prefix, before], |row| Ok(text(row, 0).ok().and_then(read_event)));
            Part::read(rows?.filter_map(Result::transpose), limit)
        };
        self.read(&self.lists, list).await
    }

    async fn last_position(&self) -> Result<i64> {
        self.read(&self.queries, last_position).await
    }

    async fn append(&self, events: Vec<Event>) -> Result<usize> {
        self.writer.write(move |db| events.iter().map(|event| insert(db, event)).sum()).await
    }

    async fn overwrite(&self, events: Vec<Event>) -> Result<()> {
        let overwrite = move |db: &Connection| {
            let mut update =
                db.prepare_cached("UPDATE events SET kind = ?, json = ? WHERE id = ?")?;
            events
                .iter()
                .try_for_each(|it| update.execute([&it.kind, &it.to_json(), &it.id]).map(drop))
        };
        self.writer.write(overwrite).await
    }

    /// No link holds an event here, and an edit leaves a link's creator as it is.
    async fn anonymize_links(
        &self,
        actors: &[String],
        before: Option<&Position>,
    ) -> Result<Option<Position>> {
        let (time, code) =
            before.map_or((i64::MAX, String::new()), |it| (it.time.millis(), it.code.to_string()));
        let actors = json!(actors).to_string();
        let anonymize = move |db: &Connection| {
            let last: Option<(i64, String)> = db
                .prepare_cached(
                    "SELECT created_at, code FROM creators WHERE (created_at, code) < (?, ?)
                     ORDER BY created_at DESC, code DESC LIMIT 1 OFFSET ?",
                )?
                .query_row(params![time, code, CREATORS_AT_ONCE], |row| row.try_into())
                .optional()?;
            let (last_time, last_code) = last.clone().unwrap_or((i64::MIN, String::new()));
            db.prepare_cached(
                "UPDATE creators SET actor = json_remove(actor, '$.name')
                 WHERE (created_at, code) < (?, ?) AND (created_at, code) >= (?, ?)
                 AND iif(json_valid(actor), actor ->> 'id', NULL) IN (SELECT value FROM json_each(?))",
            )?
            .execute(params![time, code, last_time, last_code, actors])?;
            Ok(last.map(|(time, code)| Position {
                time: Time::from_millis(time),
                code: Code::from_stored(&code),
            }))
        };
        self.writer.write(anonymize).await
    }

    async fn forget(&self, history: Time, clicks: Time) -> Result<bool> {
        let (first_click, last_click) =
            (Event::clicks_id_prefix(Time::from_millis(0)), Event::clicks_id_prefix(clicks));
        let forget = move |db: &Connection| {
            let (last, batch) = (last_position(db)?, FORGET_BATCH as i64);
            let oldest = db.execute(
                "DELETE FROM events WHERE logged_at < ?1 AND position < ?2
                 AND position IN (SELECT position FROM events ORDER BY position LIMIT ?3)",
                [history.millis(), last, batch],
            )?;
            let clicks = db.execute(
                "DELETE FROM events WHERE position < ?1
                 AND position IN (SELECT position FROM events WHERE id > ?2 AND id < ?3 LIMIT ?4)",
                params![last, first_click, last_click, batch],
            )?;
            Ok(oldest.max(clicks) == FORGET_BATCH)
        };
        self.writer.write(forget).await
    }

    async fn want_clicks(&self, until: Time) -> Result<()> {
        self.writer
            .write(move |db| {
                db.execute("UPDATE clicks_wanted SET until = ?", [until.millis()]).map(drop)
            })
            .await
    }

    async fn click_batches(&self, limit: usize) -> Result<Vec<(String, Option<ClickBatch>)>> {
        let list = move |db: &Connection| {
            db.prepare_cached("SELECT id, json FROM click_batches ORDER BY id LIMIT ?")?
                .query_map([limit as i64], |row| Ok((row.get(0)?, from_json(row, 1).ok())))?
                .collect()
        };
        self.read(&self.lists, list).await
    }

    async fn remove_click_batches(&self, ids: Vec<String>) -> Result<()> {
        let (delete, ids) = (
            "DELETE FROM click_batches WHERE id IN (SELECT value FROM json_each(?))",
            json!(ids).to_string(),
        );
        self.writer.write(move |db| db.execute(delete, [&ids]).map(drop)).await
    }
}

/// Logs the event of a change, if that was `written`, and gives `written` back.
pub(crate) fn log_if(
    written: bool,
    db: &Connection,
    event: &Option<Event>,
) -> rusqlite::Result<bool> {
    event.iter().filter(|_| written).try_for_each(|event| insert(db, event).map(drop))?;
    Ok(written)
}

fn insert(db: &Connection, event: &Event) -> rusqlite::Result<usize> {
    db.prepare_cached("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)")?.execute(
        params![
            event.id,
            event.kind,
            event.owner.as_ref().map(Owner::as_str),
            event.former_owner.as_ref().map(Owner::as_str),
            Time::now().millis(),
            event.to_json(),
        ],
    )
}

fn last_position(db: &Connection) -> rusqlite::Result<i64> {
    db.prepare_cached("SELECT coalesce(max(position), 0) FROM events")?
        .query_one([], |row| row.get(0))
}
