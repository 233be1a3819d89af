//! The store's identity, which is a document in `meta`.

use async_trait::async_trait;
use linklet_core::{
    Seed, Time,
    store::{Identity, IdentityStore, Result},
};
use mongodb::{
    Database,
    bson::{Document, doc, serialize_to_document},
    options::ReadConcern,
};

use super::{
    connection::Mongo,
    driver::{
        commands::Hello,
        failure::failure,
        query::Query,
        timeouts::{META_DEADLINE, WRITE_DEADLINE},
        values::decode,
    },
};
use crate::report::damaged;

#[async_trait]
impl IdentityStore for Mongo {
    async fn identity(&self) -> Result<Option<Identity>> {
        self.queries.run_unlogged(META_DEADLINE, read(query(&self.db))).await
    }

    /// A primary that was deposed without knowing it still answers majority reads, but not this one.
    async fn confirmed_identity(&self) -> Result<Option<Identity>> {
        let db = self.db.clone();
        let confirmed = async move {
            let is_replicated = Hello::of(db.clone()).await?.cluster_time.is_some();
            read(
                query(&db)
                    .with(|it| it.read_concern = is_replicated.then(ReadConcern::linearizable)),
            )
            .await
        };
        self.queries.run_unlogged(META_DEADLINE, confirmed).await
    }

    async fn step(&self, now: Time) -> Result<()> {
        let time = doc! { "$each": [now.millis()], "$slice": -(Identity::STEPS_KEPT as i32) };
        let update = doc! { "$inc": { "steps": 1i64 }, "$push": { "steppedAt": time } };
        let meta = self.db.collection::<Document>("meta");
        let write =
            async move { meta.update_one(filter(), update).await.map(drop).map_err(failure) };
        self.keys.run_unlogged(WRITE_DEADLINE, write).await
    }
}

pub(crate) async fn draw(db: &Database) -> Result<()> {
    let identity =
        serialize_to_document(&Identity::new(Seed::new(&mut rand::rng()))).map_err(damaged)?;
    let meta = db.collection::<Document>("meta");
    meta.update_one(filter(), doc! { "$setOnInsert": identity })
        .upsert(true)
        .await
        .map(drop)
        .map_err(failure)
}

fn filter() -> Document {
    doc! { "_id": "identity" }
}

fn query(db: &Database) -> Query {
    Query::new(db, "meta", filter())
}

async fn read(query: Query) -> Result<Option<Identity>> {
    query.first().await?.as_deref().map(decode).transpose()
}
