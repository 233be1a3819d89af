//! Records in SQLite.

use async_trait::async_trait;
use linklet_core::{
    event::Event,
    store::{Record, RecordStore, Result},
};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{connections::Sqlite, failure::or_conflict, history::log_if};

#[async_trait]
impl RecordStore for Sqlite {
    async fn record(&self, kind: &'static str, id: &str) -> Result<Option<Record>> {
        let id = id.to_owned();
        self.read(&self.queries, move |db| find(db, kind, &id)).await
    }

    async fn records_after(
        &self,
        kind: &'static str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let after = after.to_owned();
        let list = move |db: &Connection| {
            db.prepare_cached("SELECT id, version, json FROM records WHERE kind = ? AND id > ? ORDER BY id LIMIT ?")?
                .query_map(params![kind, after, limit as i64], |row| read(kind, row))?
                .collect()
        };
        self.read(&self.queries, list).await
    }

    async fn put_record(
        &self,
        record: Record,
        expected: Option<i64>,
        event: Option<Event>,
    ) -> Result<()> {
        let put = move |db: &Connection| {
            let Record { kind, id, version, json } = &record;
            if find(db, kind, id)?.map(|old| old.version) != expected {
                return Ok(false);
            }
            match json {
                Some(json) => db
                    .prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)")?
                    .execute(params![kind, id, version, json])?,
                None => db.execute("DELETE FROM records WHERE kind = ? AND id = ?", [*kind, id])?,
            };
            log_if(true, db, &event)
        };
        or_conflict(self.writer.write(put).await?)
    }
}

fn find(db: &Connection, kind: &'static str, id: &str) -> rusqlite::Result<Option<Record>> {
    db.prepare_cached("SELECT id, version, json FROM records WHERE kind = ? AND id = ?")?
        .query_row([kind, id], |row| read(kind, row))
        .optional()
}

fn read(kind: &'static str, row: &Row) -> rusqlite::Result<Record> {
    Ok(Record { kind, id: row.get(0)?, version: row.get(1)?, json: row.get(2)? })
}
