//! Keys in SQLite.

use async_trait::async_trait;
use linklet_core::{
    Allowance, Key, KeyEdit, KeyId, Owner, Time, Title,
    store::{Keys, Result},
};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{
    Sqlite,
    links::or_conflict,
    row::{optional_text, parsed, text, time},
};

const COLUMNS: &str =
    "id, hash, owner, name, admin, rate, allowance, balance, counted_at, created_at";
const VALUES: &str = "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10";

#[async_trait]
impl Keys for Sqlite {
    async fn insert_key(&self, key: &Key) -> Result<()> {
        let key = key.clone();
        let insert = format!("INSERT OR IGNORE INTO keys ({COLUMNS}) VALUES ({VALUES})");
        or_conflict(self.writer.write(move |db| write(db, &insert, &key)).await?)
    }

    async fn key(&self, id: &KeyId) -> Result<Option<Key>> {
        let id = id.clone();
        self.read(&self.queries, move |db| find(db, &id)).await
    }

    async fn keys(&self) -> Result<Vec<Key>> {
        let query = format!("SELECT {COLUMNS} FROM keys ORDER BY created_at, id");
        self.read(&self.queries, move |db| db.prepare(&query)?.query_map([], read)?.collect()).await
    }

    async fn edit_key(&self, id: &KeyId, edit: KeyEdit) -> Result<()> {
        let edited = move |key: Key| {
            Some(Key {
                name: edit.name.unwrap_or(key.name),
                rate: edit.rate.unwrap_or(key.rate),
                allowance: edit.allowance.unwrap_or(key.allowance),
                ..key
            })
        };
        self.change_key(id, edited).await.map(drop)
    }

    async fn delete_key(&self, id: &KeyId) -> Result<bool> {
        let id = id.to_string();
        self.writer
            .write(move |db| Ok(db.execute("DELETE FROM keys WHERE id = ?", [id])? > 0))
            .await
    }

    async fn spend(&self, id: &KeyId, cost: i64, now: Time) -> Result<bool> {
        let spent =
            move |key: Key| Some(Key { allowance: Some(key.allowance?.spend(cost, now)?), ..key });
        self.change_key(id, spent).await
    }
}

impl Sqlite {
    /// Whether the key exists and `change` gave a new one.
    async fn change_key(
        &self,
        id: &KeyId,
        change: impl FnOnce(Key) -> Option<Key> + Send + 'static,
    ) -> Result<bool> {
        let id = id.clone();
        let update = format!("UPDATE keys SET ({COLUMNS}) = ({VALUES}) WHERE id = ?1");
        let read_and_write = move |db: &Connection| {
            find(db, &id)?.and_then(change).map_or(Ok(false), |key| write(db, &update, &key))
        };
        self.writer.write(read_and_write).await
    }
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
    ])?;
    Ok(written > 0)
}

fn read(row: &Row) -> rusqlite::Result<Key> {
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
    })
}
