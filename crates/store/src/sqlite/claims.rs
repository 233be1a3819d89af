//! Claims in SQLite.

use async_trait::async_trait;
use linklet_core::{
    Digest, Seed,
    store::{Claim, ClaimStore, Result},
};
use rusqlite::{Connection, params};

use super::{
    columns::{parsed, text, time},
    connections::Sqlite,
};

#[async_trait]
impl ClaimStore for Sqlite {
    async fn claim(&self, claim: Claim) -> Result<Claim> {
        let stake = move |db: &Connection| {
            // The update changes nothing; it makes RETURNING give the row that was there.
            let mut upsert = db.prepare_cached(
                "INSERT INTO claims (name, request, seed, made_at) VALUES (?, ?, ?, ?)
                 ON CONFLICT DO UPDATE SET seed = seed RETURNING request, seed, made_at",
            )?;
            let [name, request, seed] =
                [claim.name, claim.request, claim.seed.0].map(|digest| digest.to_string());
            upsert.query_one(params![name, request, seed, claim.made_at.millis()], |row| {
                Ok(Claim {
                    name: claim.name,
                    request: parsed(text(row, 0)?)?,
                    seed: Seed(parsed(text(row, 1)?)?),
                    made_at: time(row, 2)?,
                })
            })
        };
        self.writer.write(stake).await
    }

    async fn is_claimed(&self, name: Digest) -> Result<bool> {
        let query = "SELECT 1 FROM claims WHERE name = ?";
        self.read(&self.queries, move |db| db.prepare_cached(query)?.exists([name.to_string()]))
            .await
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        let values = [claim.name.to_string(), claim.seed.0.to_string()];
        let delete = "DELETE FROM claims WHERE name = ? AND seed = ?";
        self.writer.write(move |db| db.execute(delete, values.clone()).map(drop)).await
    }
}
