//! Format 2 kept the hash of a key with few rights in a field of its own, and a dummy in `hash`.

use linklet_core::store::Result;
use mongodb::{
    Database,
    bson::{Document, RawDocumentBuf, doc},
};

use crate::mongo::driver::{failure::failure, query::Query};

const OLD_FIELD: &str = "narrowedHash";

pub(crate) async fn convert_keys(db: &Database) -> Result<()> {
    let filter = doc! { OLD_FIELD: { "$type": "string" } };
    let update =
        vec![doc! { "$set": { "hash": format!("${OLD_FIELD}") } }, doc! { "$unset": OLD_FIELD }];
    db.collection::<Document>("keys").update_many(filter, update).await.map(drop).map_err(failure)
}

/// During a rolling upgrade, a shortener of format 2 may write such a key after the migration.
pub(crate) async fn find_converted_keys(
    db: Database,
    filter: Document,
) -> Result<Vec<RawDocumentBuf>> {
    let found = Query::new(&db, "keys", filter.clone()).all().await?;
    if found.iter().all(|key| key.get_str(OLD_FIELD).is_err()) {
        return Ok(found);
    }
    convert_keys(&db).await?;
    Query::new(&db, "keys", filter).all().await
}
