//! Format 2 kept the hash of a key with few rights in a field of its own, and a dummy in `hash`.

use linklet_core::store::Result;
use mongodb::{
    Database,
    bson::{Document, RawDocument, doc},
};

use crate::mongo::driver::failure::failure;

const OLD_FIELD: &str = "narrowedHash";

pub(crate) async fn convert_keys(db: &Database) -> Result<()> {
    let filter = doc! { OLD_FIELD: { "$type": "string" } };
    let update =
        vec![doc! { "$set": { "hash": format!("${OLD_FIELD}") } }, doc! { "$unset": OLD_FIELD }];
    db.collection::<Document>("keys").update_many(filter, update).await.map(drop).map_err(failure)
}

/// During a rolling upgrade, a shortener of format 2 may write such a key after the migration.
pub(crate) fn unconverted_hash(key: &RawDocument) -> Option<&str> {
    key.get_str(OLD_FIELD).ok()
}
