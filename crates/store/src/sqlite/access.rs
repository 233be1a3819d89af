//! Keys in SQLite.

use async_trait::async_trait;
use linklet_core::{
    Digest, Owner, Time, Title,
    access::{Allowance, Key, KeyChange, KeyId, KeyStore, Rights},
    event::Event,
    store::Result,
};
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde_json::json;

use super::{
    columns::{from_json, optional_text, optional_time, parsed, text, time},
    connections::Sqlite,
    failure::or_conflict,
    history::log_if,
};
use crate::report::damaged_record;

const COLUMNS: &str = "id, hash, owner, name, admin, rate, allowance, balance, counted_at, \
    created_at, role, expires_at, domains, created_by, last_used_at";
const VALUES: &str = "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15";

#[async_trait]
impl KeyStore for Sqlite {
    async fn insert_key(&self, key: &Key, event: Option<Event>) -> Result<()> {
        let key = key.clone();
        let insert = format!("INSERT OR IGNORE INTO keys ({COLUMNS}) VALUES ({VALUES})");
        or_conflict(
            self.writer.write(move |db| log_if(write(db, &insert, &key)?, db, &event)).await?,
        )
    }

    async fn key(&self, id: &KeyId) -> Result<Option<Key>> {
        let id = id.clone();
        self.read(&self.queries, move |db| find(db, &id)).await
    }

    async fn keys(&self) -> Result<Vec<Key>> {
        let list = move |db: &Connection| {
            let mut query =
                db.prepare(&format!("SELECT {COLUMNS} FROM keys ORDER BY created_at, id"))?;
            query.query_map([], |row| Ok(read(row).ok()))?.filter_map(Result::transpose).collect()
        };
        self.read(&self.queries, list).await
    }

    async fn change_key(&self, id: &KeyId, change: KeyChange, now: Time) -> Result<()> {
        let id = id.clone();
        let read_and_write = move |db: &Connection| {
            let Some(key) = find(db, &id)? else { return Ok(()) };
            if change.id.map_or(Ok(true), |change| note_if_new(db, &id, change))? {
                log_if(
                    write(db, &update(), &key.changed(change.clone(), now))?,
                    db,
                    &change.event,
                )?;
            }
            Ok(())
        };
        self.writer.write(read_and_write).await
    }

    async fn note_key_use(&self, id: &KeyId, at: Time) -> Result<()> {
        let used =
            move |key: Key| Some(Key { last_used_at: key.last_used_at.max(Some(at)), ..key });
        self.update_key(id, used).await.map(drop)
    }

    async fn delete_key(&self, id: &KeyId, event: Option<Event>) -> Result<bool> {
        let id = id.to_string();
        self.writer
            .write(move |db| {
                log_if(db.execute("DELETE FROM keys WHERE id = ?", [&id])? > 0, db, &event)
            })
            .await
    }

    async fn spend(&self, id: &KeyId, cost: i64, now: Time) -> Result<bool> {
        let spent =
            move |key: Key| Some(Key { allowance: Some(key.allowance?.spend(cost, now)?), ..key });
        self.update_key(id, spent).await
    }
}

impl Sqlite {
    /// Whether the key exists and `change` gave a new one.
    async fn update_key(
        &self,
        id: &KeyId,
        change: impl Fn(Key) -> Option<Key> + Send + 'static,
    ) -> Result<bool> {
        let id = id.clone();
        let read_and_write = move |db: &Connection| {
            find(db, &id)?.and_then(&change).map_or(Ok(false), |key| write(db, &update(), &key))
        };
        self.writer.write(read_and_write).await
    }
}

fn update() -> String {
    format!("UPDATE keys SET ({COLUMNS}) = ({VALUES}) WHERE id = ?1")
}

/// Records that `change` was applied to the key. False if it had been before.
fn note_if_new(db: &Connection, id: &KeyId, change: Digest) -> rusqlite::Result<bool> {
    let query = "SELECT applied FROM keys WHERE id = ?";
    let mut applied: Vec<String> = db.query_one(query, [id.as_str()], |row| from_json(row, 0))?;
    if applied.contains(&change.to_string()) {
        return Ok(false);
    }
    applied.push(change.to_string());
    let kept = json!(applied[applied.len().saturating_sub(KeyChange::REMEMBERED)..]).to_string();
    db.execute("UPDATE keys SET applied = ? WHERE id = ?", [&kept, id.as_str()]).map(|_| true)
}

fn find(db: &Connection, id: &KeyId) -> rusqlite::Result<Option<Key>> {
    let mut query = db.prepare_cached(&format!("SELECT {COLUMNS} FROM keys WHERE id = ?"))?;
    query.query_row([id.as_str()], read).optional()
}

fn write(db: &Connection, statement: &str, key: &Key) -> rusqlite::Result<bool> {
    let written = db.prepare_cached(statement)?.execute(params![
        key.id().as_str(),
        key.hash.to_string(),
        key.owner.as_str(),
        key.name.as_ref().map(Title::as_str),
        key.admin,
        key.rate.map(|rate| rate.to_string()),
        key.allowance.map(|allowance| allowance.rate.to_string()),
        key.allowance.map(|allowance| allowance.balance),
        key.allowance.map(|allowance| allowance.counted_at.millis()),
        key.created_at.millis(),
        key.rights.role.as_str(),
        key.rights.expires_at.map(Time::millis),
        key.rights.domains.as_ref().map(|hosts| json!(hosts).to_string()),
        key.created_by.as_ref().map(|actor| json!(actor).to_string()),
        key.last_used_at.map(Time::millis),
    ])?;
    Ok(written > 0)
}

fn read(row: &Row) -> rusqlite::Result<Key> {
    read_whole(row)
        .inspect_err(|cause| damaged_record("key", text(row, 0).unwrap_or_default(), cause))
}

fn read_whole(row: &Row) -> rusqlite::Result<Key> {
    let allowance = |rate| -> rusqlite::Result<_> {
        Ok(Allowance { rate: parsed(rate)?, balance: row.get(7)?, counted_at: time(row, 8)? })
    };
    Ok(Key {
        hash: parsed(text(row, 1)?)?,
        owner: Owner::from_stored(text(row, 2)?),
        name: optional_text(row, 3)?.map(Title::from_stored),
        admin: row.get(4)?,
        rate: optional_text(row, 5)?.map(parsed).transpose()?,
        allowance: optional_text(row, 6)?.map(allowance).transpose()?,
        created_at: time(row, 9)?,
        rights: Rights {
            role: optional_text(row, 10)?.map(parsed).transpose()?.unwrap_or_default(),
            expires_at: optional_time(row, 11)?,
            domains: optional_text(row, 12)?.map(|_| from_json(row, 12)).transpose()?,
        },
        created_by: from_json(row, 13).ok(),
        last_used_at: optional_time(row, 14)?,
    })
}
