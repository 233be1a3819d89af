//! The store's identity, which SQLite keeps among its records.

use async_trait::async_trait;
use linklet_core::{
    Seed, Time,
    store::{Identity, IdentityStore, Result},
};
use rusqlite::{Connection, OptionalExtension};

use super::{columns::from_json, connections::Sqlite};

const ROW: &str = "kind = 'store' AND id = 'identity'";

#[async_trait]
impl IdentityStore for Sqlite {
    async fn identity(&self) -> Result<Option<Identity>> {
        self.read(&self.queries, read).await
    }

    async fn confirmed_identity(&self) -> Result<Option<Identity>> {
        self.identity().await
    }

    async fn step(&self, now: Time) -> Result<()> {
        let step = move |db: &Connection| {
            let Some(mut identity) = read(db)? else { return Ok(()) };
            identity.steps += 1;
            identity.stepped_at.push(now.millis());
            identity
                .stepped_at
                .drain(..identity.stepped_at.len().saturating_sub(Identity::STEPS_KEPT));
            let update = format!("UPDATE records SET json = ? WHERE {ROW}");
            db.execute(&update, [serde_json::json!(identity).to_string()]).map(drop)
        };
        self.writer.write(step).await
    }
}

pub(crate) fn draw(db: &Connection) -> rusqlite::Result<()> {
    let json = serde_json::json!(Identity::new(Seed::new(&mut rand::rng()))).to_string();
    db.execute("INSERT OR IGNORE INTO records VALUES ('store', 'identity', 1, ?)", [json]).map(drop)
}

/// For a backup that is being restored. Caches and cursors then take it for another store.
pub(crate) fn renew(db: &Connection) -> rusqlite::Result<()> {
    db.execute(&format!("DELETE FROM records WHERE {ROW}"), [])?;
    draw(db)
}

fn read(db: &Connection) -> rusqlite::Result<Option<Identity>> {
    let mut query = db.prepare_cached(&format!("SELECT json FROM records WHERE {ROW}"))?;
    query.query_row([], |row| from_json(row, 0)).optional()
}
