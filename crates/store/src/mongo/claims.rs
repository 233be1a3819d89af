//! Claims in MongoDB. They have a collection of their own because only `_id` is unique across shards.

use async_trait::async_trait;
use linklet_core::{
    Digest, Seed,
    store::{Claim, ClaimStore, Result, StoreError},
};
use mongodb::bson::{DateTime, Document, doc};
use serde::{Deserialize, Serialize};

use super::{
    connection::Mongo,
    driver::{
        failure::failure,
        query::Query,
        timeouts::{READ_DEADLINE, WRITE_DEADLINE},
        values::{date, decode, encode, time},
    },
};
use crate::report::damaged;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaimDocument {
    #[serde(rename = "_id")]
    name: String,
    request: String,
    seed: String,
    made_at: DateTime,
}

#[async_trait]
impl ClaimStore for Mongo {
    async fn claim(&self, claim: Claim) -> Result<Claim> {
        let range = self.writes.of_id(&claim.name.to_string());
        // The holder may be released between the insert and the read.
        for _ in 0..3 {
            match self
                .new_claims
                .run(encode(&ClaimDocument::of(&claim))?, self.shards.one_is_out(), range)
                .await
            {
                Err(StoreError::Conflict) => {}
                inserted => return inserted.map(|()| claim),
            }
            if let Some(holder) = self.holder(claim.name).await? {
                return Ok(holder);
            }
        }
        Err(StoreError::Unavailable("a claim keeps changing hands".into()))
    }

    async fn is_claimed(&self, name: Digest) -> Result<bool> {
        Ok(self.holder(name).await?.is_some())
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        let (claims, name) = (self.db.collection::<Document>("claims"), claim.name.to_string());
        let filter = doc! { "_id": &name, "seed": claim.seed.0.to_string() };
        let delete = async move { claims.delete_one(filter).await.map(drop).map_err(failure) };
        self.writes.of_id(&name).run(WRITE_DEADLINE, delete).await
    }
}

impl Mongo {
    async fn holder(&self, name: Digest) -> Result<Option<Claim>> {
        let id = name.to_string();
        let find = Query::new(&self.db, "claims", doc! { "_id": &id }).first();
        let found = self.reads.of_id(&id).run(READ_DEADLINE, find).await?;
        found.map(|raw| decode::<ClaimDocument>(&raw)?.into_claim()).transpose()
    }
}

impl ClaimDocument {
    fn of(claim: &Claim) -> Self {
        Self {
            name: claim.name.to_string(),
            request: claim.request.to_string(),
            seed: claim.seed.0.to_string(),
            made_at: date(claim.made_at),
        }
    }

    fn into_claim(self) -> Result<Claim> {
        Ok(Claim {
            name: self.name.parse().map_err(damaged)?,
            request: self.request.parse().map_err(damaged)?,
            seed: Seed(self.seed.parse().map_err(damaged)?),
            made_at: time(self.made_at),
        })
    }
}
