//! Turns an empty database into a store. Every step may be repeated, and the format comes last.

use std::time::Duration;

use linklet_core::store::{Claim, Result, StoreError};
use mongodb::{
    Database, IndexModel,
    bson::{Document, doc},
    options::{IndexOptions, ReadPreference},
};
use serde::Deserialize;

use super::{READ_MAX_TIME, commands::Hello, failure};
use crate::{FORMAT, OLDEST_READER, check_format};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Format {
    format: i64,
    oldest_reader: i64,
}

pub(super) async fn is_prepared(db: Database) -> Result<bool> {
    let meta = db.collection::<Format>("meta");
    let find = meta.find_one(doc! { "_id": "format" }).max_time(READ_MAX_TIME);
    let anyone = ReadPreference::PrimaryPreferred { options: None };
    match find.selection_criteria(anyone.into()).await.map_err(failure)? {
        Some(found) => check_format(found.format, found.oldest_reader).map(|()| true),
        None => Ok(false),
    }
}

pub(super) async fn prepare(db: Database) -> Result<()> {
    let admin = db.client().database("admin");
    let behind_mongos = Hello::of(admin.clone()).await?.is_from_mongos();
    for (collection, indexes) in collections() {
        if behind_mongos {
            let name = format!("{}.{collection}", db.name());
            let shard = doc! { "shardCollection": name, "key": { "_id": "hashed" } };
            admin.run_command(shard).await.map_err(failure)?;
        }
        db.collection::<Document>(collection).create_indexes(indexes).await.map_err(failure)?;
    }
    let format = doc! { "_id": "format", "format": FORMAT, "oldestReader": OLDEST_READER };
    match db.collection("meta").insert_one(format).await.map_err(failure) {
        Ok(_) => Ok(()),
        Err(StoreError::Conflict) => is_prepared(db).await.map(drop),
        Err(error) => Err(error),
    }
}

fn collections() -> [(&'static str, Vec<IndexModel>); 3] {
    let links = vec![
        index("by_age", doc! { "createdAt": 1, "_id": 1 }, None),
        index("by_owner", doc! { "owner": 1, "createdAt": 1, "_id": 1 }, Some("owner")),
        index("by_tag", doc! { "owner": 1, "tags": 1, "createdAt": 1, "_id": 1 }, Some("tags")),
        index("by_target", doc! { "targetHash": 1, "owner": 1, "createdAt": 1, "_id": 1 }, None),
        index("by_change", doc! { "changedAt": 1, "_id": 1 }, Some("changedAt")),
        expiry("purgeAt", Duration::ZERO),
    ];
    [
        ("links", links),
        ("stats", vec![expiry("purgeAt", Duration::ZERO)]),
        ("claims", vec![expiry("madeAt", Claim::LIFETIME)]),
    ]
}

fn index(name: &str, keys: Document, only_with: Option<&str>) -> IndexModel {
    let filter = only_with.map(|field| doc! { field: { "$exists": true } });
    let options = IndexOptions::builder().name(name.to_owned()).partial_filter_expression(filter);
    IndexModel::builder().keys(keys).options(options.build()).build()
}

fn expiry(field: &str, after: Duration) -> IndexModel {
    let options =
        IndexOptions::builder().name("expiry".to_owned()).sparse(true).expire_after(after);
    IndexModel::builder().keys(doc! { field: 1 }).options(options.build()).build()
}
