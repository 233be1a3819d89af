//! Earlier formats kept no note of a revocation but its event.

use std::time::Duration;

use linklet_core::{
    access::Revocation,
    store::{Recorded, Result},
};
use mongodb::{
    Database,
    bson::{Document, doc},
};

use crate::{
    mongo::driver::{failure::failure, query::Query},
    report::read_event,
};

const MAX_TIME: Duration = Duration::from_hours(24);

pub(super) async fn note(db: &Database) -> Result<()> {
    let filter = doc! { "type": { "$in": Revocation::EVENT_KINDS.as_slice() } };
    let events = Query::new(db, "events", filter).max_time(MAX_TIME).all().await?;
    let records = db.collection::<Document>("records");
    for revocation in
        events.iter().filter_map(|it| Revocation::told_by(&read_event(it.get_str("json").ok()?)?))
    {
        let id = format!("{}/{}", Revocation::KIND, revocation.id);
        let record = doc! { "version": 1i64, "json": serde_json::json!(revocation).to_string() };
        let write = records.update_one(doc! { "_id": id }, doc! { "$setOnInsert": record });
        write.upsert(true).await.map_err(failure)?;
    }
    Ok(())
}
