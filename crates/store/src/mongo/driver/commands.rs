//! Raw commands, for what the driver's own methods cannot say or do not show.

use std::time::Duration;

use linklet_core::store::Result;
use mongodb::{
    Database,
    bson::{
        DateTime, Document, RawDocumentBuf, Timestamp, deserialize_from_document, doc,
        serialize_to_document,
    },
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    failure::{failure, from_server},
    timeouts::majority,
};
use crate::report::damaged;

#[derive(Deserialize)]
pub(crate) struct FindReply {
    pub(crate) cursor: Batch,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Batch {
    pub(crate) first_batch: Vec<RawDocumentBuf>,
    #[serde(default)]
    pub(crate) partial_results_returned: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Hello {
    pub(crate) local_time: DateTime,
    /// Absent on a lone server.
    #[serde(rename = "$clusterTime")]
    pub(crate) cluster_time: Option<ClusterTime>,
    #[serde(default)]
    msg: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClusterTime {
    pub(crate) cluster_time: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UpdateReply {
    #[serde(default)]
    write_errors: Vec<WriteError>,
    write_concern_error: Option<WriteError>,
}

#[derive(Deserialize)]
struct WriteError {
    #[serde(default)]
    index: usize,
    code: i32,
    #[serde(default)]
    errmsg: String,
}

pub(crate) async fn run<T: DeserializeOwned>(db: Database, command: Document) -> Result<T> {
    deserialize_from_document(db.run_command(command).await.map_err(failure)?).map_err(damaged)
}

/// Runs an `update` command of `count` statements, and gives the outcome of each. The driver's own way
/// to send many updates at once needs MongoDB 8.
pub(crate) async fn run_updates(
    db: Database,
    command: Document,
    count: usize,
) -> Result<Vec<Result<()>>> {
    let reply: UpdateReply = run(db, command).await?;
    if let Some(error) = reply.write_concern_error {
        return Err(from_server(error.code, &error.errmsg));
    }
    let mut outcomes = vec![Ok(()); count];
    for error in reply.write_errors {
        let outcome = outcomes.get_mut(error.index).ok_or_else(|| damaged("no such update"))?;
        *outcome = Err(from_server(error.code, &error.errmsg));
    }
    Ok(outcomes)
}

/// Unordered, and each on a majority.
pub(crate) async fn update_each(
    db: Database,
    collection: &str,
    updates: Vec<Document>,
    max_wait: Duration,
) -> Result<Vec<Result<()>>> {
    let count = updates.len();
    let majority = serialize_to_document(&majority(max_wait)).map_err(damaged)?;
    let command = doc! { "update": collection, "updates": updates, "ordered": false, "writeConcern": majority };
    run_updates(db, command, count).await
}

impl Hello {
    pub(crate) async fn of(db: Database) -> Result<Self> {
        run(db, doc! { "hello": 1 }).await
    }

    pub(crate) fn is_from_mongos(&self) -> bool {
        self.msg == "isdbgrid"
    }
}
