//! Clicks on their way to webhooks. They have a collection of their own, so that a redirector needs
//! no right on the history.

use linklet_core::{
    Time,
    event::ClickBatch,
    store::{Result, StoreError},
};
use mongodb::{
    Database,
    bson::{Document, RawDocumentBuf, doc},
};

use crate::mongo::driver::{
    failure::failure,
    inserts::insert_one,
    query::Query,
    values::{date, encode},
};

/// Its document in `meta`.
const WANTED: &str = "clicks-wanted";

pub(crate) async fn want(db: Database, until: Time) -> Result<()> {
    let meta = db.collection::<Document>("meta");
    let update = meta.update_one(doc! { "_id": WANTED }, doc! { "$set": { "until": date(until) } });
    update.upsert(true).await.map(drop).map_err(failure)
}

pub(crate) async fn are_wanted(db: Database, now: Time) -> Result<bool> {
    let filter = doc! { "_id": WANTED, "until": { "$gt": date(now) } };
    Ok(Query::new(&db, "meta", filter).first().await?.is_some())
}

pub(crate) async fn insert(db: Database, batch: ClickBatch) -> Result<()> {
    let document = doc! { "_id": &batch.id, "json": serde_json::json!(batch).to_string() };
    match insert_one(db, "clicks", encode(&document)?).await {
        Err(StoreError::Conflict) => Ok(()),
        inserted => inserted,
    }
}

pub(crate) async fn oldest(
    db: Database,
    limit: usize,
) -> Result<Vec<(String, Option<ClickBatch>)>> {
    let find = Query::new(&db, "clicks", doc! {}).sort(doc! { "_id": 1 }).limit(limit);
    let read = |it: &RawDocumentBuf| {
        let batch = serde_json::from_str(it.get_str("json").unwrap_or_default()).ok();
        (it.get_str("_id").unwrap_or_default().into(), batch)
    };
    Ok(find.all().await?.iter().map(read).collect())
}

pub(crate) async fn remove(db: Database, ids: Vec<String>) -> Result<()> {
    db.collection::<Document>("clicks")
        .delete_many(doc! { "_id": { "$in": ids } })
        .await
        .map(drop)
        .map_err(failure)
}
