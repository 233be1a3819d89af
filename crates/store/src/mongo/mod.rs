//! The store on MongoDB: a sharded cluster, a replica set or a lone server.

mod claims;
mod clicks;
mod commands;
mod document;
mod failure;
mod groups;
mod inserts;
mod keys;
mod lanes;
mod links;
mod lookups;
mod members;
mod prepare;
mod routes;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use async_trait::async_trait;
use linklet_core::store::{Result, Store, StoreError};
use mongodb::{
    Client, Collection, Database,
    options::{ClientOptions, ReadConcern, ReadPreference, WriteConcern},
};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use self::{
    claims::ClaimDocument,
    document::LinkDocument,
    failure::failure,
    groups::{Groups, Pace},
    inserts::insert_each,
    lanes::Lanes,
    lookups::Lookups,
    members::Members,
};
use crate::gate::Gate;

pub(crate) struct Mongo {
    db: Database,
    links: Collection<LinkDocument>,
    claims: Collection<ClaimDocument>,
    /// As the last poll for changes found it. Every server polls, if only for its health.
    shard_is_out: Arc<AtomicBool>,
    // Each kind of work has its own places, so that none can crowd out another.
    lookups: Lookups,
    new_links: Groups<LinkDocument, ()>,
    new_claims: Groups<ClaimDocument, ()>,
    reads: Lanes,
    writes: Lanes,
    batches: Gate,
    queries: Gate,
    keys: Gate,
    feed: Gate,
    clicks: Gate,
    tasks: TaskTracker,
}

/// The server gives up first, which frees the connection; the deadline is for when it cannot.
const READ_MAX_TIME: Duration = Duration::from_millis(1500);
const READ_DEADLINE: Duration = Duration::from_millis(1800);
const WRITE_MAX_TIME: Duration = Duration::from_secs(4);
const WRITE_DEADLINE: Duration = Duration::from_secs(5);
const INSERTS: Pace =
    Pace { kind: "write", headway: Duration::from_millis(25), deadline: WRITE_DEADLINE };

/// More than all gates together admit, so that no call waits for a connection that another holds.
const POOL_SIZE: u32 = 1024;

impl Mongo {
    pub(crate) async fn open(url: &str) -> Result<Self> {
        let mut options = ClientOptions::parse(url).await.map_err(|error| bad_url(url, &error))?;
        let members = Members::new(options.selection_criteria.take());
        options.selection_criteria = Some(ReadPreference::Primary.into());
        options.read_concern = Some(ReadConcern::majority());
        let mut majority = WriteConcern::majority();
        majority.journal = Some(true);
        majority.w_timeout = Some(WRITE_MAX_TIME);
        options.write_concern = Some(majority);
        options.app_name.get_or_insert_with(|| "linklet".into());
        options.max_pool_size.get_or_insert(POOL_SIZE);
        options.max_connecting.get_or_insert(16);
        options.max_idle_time.get_or_insert(Duration::from_secs(60));
        options.connect_timeout.get_or_insert(Duration::from_secs(3));
        options.heartbeat_freq.get_or_insert(Duration::from_secs(2));
        options.server_selection_timeout.get_or_insert(Duration::from_secs(3));

        let client = Client::with_options(options).map_err(|error| bad_url(url, &error))?;
        let db = client.default_database().unwrap_or_else(|| client.database("linklet"));
        let (tasks, shard_is_out) = (TaskTracker::new(), Arc::default());
        let (links, claims) = (db.collection("links"), db.collection("claims"));
        Ok(Self {
            lookups: Lookups::new(&db, members, &shard_is_out, &tasks),
            new_links: inserts_into(links.clone(), &shard_is_out, &tasks),
            new_claims: inserts_into(claims.clone(), &shard_is_out, &tasks),
            db,
            links,
            claims,
            shard_is_out,
            reads: Lanes::new("read", &tasks),
            writes: Lanes::new("write", &tasks),
            batches: Gate::new("write", 16, 64, &tasks),
            queries: Gate::new("read", 32, 1024, &tasks),
            keys: Gate::new("key", 32, 1024, &tasks),
            feed: Gate::new("feed", 16, 16, &tasks),
            clicks: Gate::new("click", 8, 1024, &tasks),
            tasks,
        })
    }
}

#[async_trait]
impl Store for Mongo {
    async fn is_prepared(&self) -> Result<bool> {
        // Longer than the search for a server, whose failure says why there is none.
        self.queries.run(Duration::from_secs(4), prepare::is_prepared(self.db.clone())).await
    }

    async fn prepare(&self) -> Result<()> {
        // Creating an index that exists hangs while a shard is down, so look first.
        if self.is_prepared().await? {
            return Ok(());
        }
        self.batches.run(Duration::from_secs(60), prepare::prepare(self.db.clone())).await
    }

    async fn close(&self) {
        self.tasks.close();
        // What still runs by now has no caller waiting, and may be waiting for a dead server.
        let _ = timeout(Duration::from_secs(1), self.tasks.wait()).await;
    }
}

fn inserts_into<T: serde::Serialize + Send + Sync + 'static>(
    collection: Collection<T>,
    shard_is_out: &Arc<AtomicBool>,
    tasks: &TaskTracker,
) -> Groups<T, ()> {
    let insert = move |documents| insert_each(collection.clone(), documents);
    Groups::start(INSERTS, shard_is_out, tasks, insert)
}

/// The driver's reasons quote parts of the URL, and a part of a malformed URL may be its password.
fn bad_url(url: &str, error: &mongodb::error::Error) -> StoreError {
    match &*error.kind {
        mongodb::error::ErrorKind::InvalidArgument { .. } if url.contains('@') => {
            let advice = "check its options, and percent-encode any of :/?#[]@% in the password";
            StoreError::Refused(format!("the URL is not a MongoDB connection string; {advice}"))
        }
        kind => StoreError::Refused(kind.to_string()),
    }
}
