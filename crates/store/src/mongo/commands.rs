//! Raw commands, for what the driver's own methods cannot say or do not show.

use linklet_core::store::Result;
use mongodb::{
    Database,
    bson::{DateTime, Document, deserialize_from_document, doc},
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{document::LinkDocument, failure};
use crate::damaged;

#[derive(Deserialize)]
pub(super) struct FindReply {
    pub(super) cursor: Batch,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Batch {
    pub(super) first_batch: Vec<LinkDocument>,
    #[serde(default)]
    pub(super) partial_results_returned: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Hello {
    pub(super) local_time: DateTime,
    #[serde(default)]
    msg: String,
}

pub(super) async fn run<T: DeserializeOwned>(db: Database, command: Document) -> Result<T> {
    deserialize_from_document(db.run_command(command).await.map_err(failure)?).map_err(damaged)
}

impl Hello {
    pub(super) async fn of(db: Database) -> Result<Self> {
        run(db, doc! { "hello": 1 }).await
    }

    pub(super) fn is_from_mongos(&self) -> bool {
        self.msg == "isdbgrid"
    }
}
