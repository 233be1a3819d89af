//! Claims in MongoDB. They have a collection of their own because only `_id` is unique across shards.

use async_trait::async_trait;
use linklet_core::{
    Digest, Seed,
    store::{Claim, Claims, Result, StoreError},
};
use mongodb::{
    Collection,
    bson::{DateTime, doc},
};
use serde::{Deserialize, Serialize};

use super::{
    Mongo, READ_DEADLINE, READ_MAX_TIME, WRITE_DEADLINE,
    document::{date, time},
    failure::{each_insert, failure},
};
use crate::damaged;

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
impl Claims for Mongo {
    async fn claim(&self, claim: Claim) -> Result<Claim> {
        let (claims, name) = (self.claims(), claim.name.to_string());
        let gate = self.writes.of_id(&name);
        let document = ClaimDocument {
            name,
            request: claim.request.to_string(),
            seed: claim.seed.0.to_string(),
            made_at: date(claim.made_at),
        };
        let stake = async move {
            // The holder may be released between the insert and the read.
            for _ in 0..3 {
                let Err(error) = claims.insert_many([&document]).await else { return Ok(claim) };
                match each_insert(error, 1).remove(0) {
                    Err(StoreError::Conflict) => {}
                    other => return other.map(|()| claim),
                }
                let find = claims.find_one(doc! { "_id": &document.name }).max_time(READ_MAX_TIME);
                if let Some(holder) = find.await.map_err(failure)? {
                    return Ok(Claim {
                        name: claim.name,
                        request: holder.request.parse().map_err(damaged)?,
                        seed: Seed(holder.seed.parse().map_err(damaged)?),
                        made_at: time(holder.made_at),
                    });
                }
            }
            Err(StoreError::Unavailable("a claim keeps changing hands".into()))
        };
        gate.run(WRITE_DEADLINE, stake).await
    }

    async fn is_claimed(&self, name: Digest) -> Result<bool> {
        let (claims, name) = (self.claims(), name.to_string());
        let filter = doc! { "_id": &name };
        let find =
            async move { claims.find_one(filter).max_time(READ_MAX_TIME).await.map_err(failure) };
        Ok(self.reads.of_id(&name).run(READ_DEADLINE, find).await?.is_some())
    }

    async fn release(&self, claim: &Claim) -> Result<()> {
        let (claims, name) = (self.claims(), claim.name.to_string());
        let filter = doc! { "_id": &name, "seed": claim.seed.0.to_string() };
        let delete = async move { claims.delete_one(filter).await.map(drop).map_err(failure) };
        self.writes.of_id(&name).run(WRITE_DEADLINE, delete).await
    }
}

impl Mongo {
    fn claims(&self) -> Collection<ClaimDocument> {
        self.db.collection("claims")
    }
}
