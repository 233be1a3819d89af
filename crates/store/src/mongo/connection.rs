//! The client, and the bulkheads and batches that every call goes through.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use linklet_core::store::{Result, StoreError};
use mongodb::{
    Client, Database,
    bson::{Document, RawDocumentBuf},
    options::{ClientOptions, ReadConcern, ReadPreference},
};
use tokio::sync::OnceCell;
use tokio_util::task::TaskTracker;

use super::{
    batcher::{Batcher, Timing},
    driver::{
        failure::failure,
        inserts::insert_each,
        timeouts::{WRITE_DEADLINE, WRITE_MAX_TIME, majority, time_for},
    },
    history::outbox::Outbox,
    links::{lookups::Lookups, members::Members},
    ranges::RangeBulkheads,
    shards::Shards,
};
use crate::bulkhead::{Bulkhead, MAX_OVERDUE};

pub(crate) struct Mongo {
    pub(crate) db: Database,

    /// As the polls for changes find them. Every server polls, if only for its health.
    pub(crate) shards: Arc<Shards>,
    // Each kind of work has a bulkhead of its own, so that none can crowd out another.
    pub(crate) lookups: Lookups,
    pub(crate) new_links: Batcher<RawDocumentBuf, ()>,
    pub(crate) new_claims: Batcher<RawDocumentBuf, ()>,
    pub(crate) reads: RangeBulkheads,
    pub(crate) writes: RangeBulkheads,
    pub(crate) bulk_writes: Bulkhead,
    pub(crate) queries: Bulkhead,
    pub(crate) keys: Bulkhead,
    pub(crate) feed: Arc<Bulkhead>,
    pub(crate) clicks: Bulkhead,
    pub(crate) visits: Bulkhead,
    pub(crate) reports: Bulkhead,
    pub(crate) outbox: Arc<Outbox>,
    /// Drawn when this process first asks for the lease.
    pub(crate) lease_holder: OnceLock<i64>,
    pub(crate) is_new_enough: OnceCell<()>,

    pub(crate) tasks: TaskTracker,
}

/// Each command costs a journal flush on three members of every shard, whatever its size.
const INSERTS: Timing = Timing {
    kind: "write",
    linger: Duration::from_millis(50),
    fill_time: Duration::from_millis(100),
    max_wait: WRITE_MAX_TIME,
    deadline: WRITE_DEADLINE,
};

/// More than all bulkheads together admit, so that no call waits for a connection that another holds.
const POOL_SIZE: u32 = 1432 + MAX_OVERDUE as u32;

impl Mongo {
    pub(crate) async fn open(url: &str) -> Result<Self> {
        let mut options = ClientOptions::parse(url).await.map_err(|error| bad_url(url, &error))?;
        let members = Members::new(options.selection_criteria.take());
        options.selection_criteria = Some(ReadPreference::Primary.into());
        options.read_concern = Some(ReadConcern::majority());
        options.write_concern = Some(majority(WRITE_MAX_TIME));
        options.app_name.get_or_insert_with(|| "linklet".into());
        options.max_pool_size.get_or_insert(POOL_SIZE);
        options.max_connecting.get_or_insert(16);
        options.max_idle_time.get_or_insert(Duration::from_secs(60));
        options.connect_timeout.get_or_insert(Duration::from_secs(3));
        options.heartbeat_freq.get_or_insert(Duration::from_secs(2));
        options.server_selection_timeout.get_or_insert(Duration::from_secs(3));

        let client = Client::with_options(options).map_err(|error| bad_url(url, &error))?;
        let db = client.default_database().unwrap_or_else(|| client.database("linklet"));
        let (tasks, shards) = (TaskTracker::new(), Arc::default());
        let inserts_into = |name| {
            let collection = db.collection(name);
            Batcher::start(INSERTS, &tasks, move |documents| {
                insert_each(collection.clone(), documents, WRITE_MAX_TIME)
            })
        };
        Ok(Self {
            lookups: Lookups::new(&db, members, &shards, &tasks),
            new_links: inserts_into("links"),
            new_claims: inserts_into("claims"),

            outbox: Outbox::new(&db, &tasks),
            lease_holder: OnceLock::new(),
            is_new_enough: OnceCell::new(),
            db,
            shards,
            reads: RangeBulkheads::new("read", &tasks),
            writes: RangeBulkheads::new("write", &tasks),
            bulk_writes: Bulkhead::new("write", 32, 64, &tasks),
            queries: Bulkhead::new("read", 32, 1024, &tasks),
            keys: Bulkhead::new("key", 32, 1024, &tasks),
            feed: Bulkhead::new("feed", 16, 16, &tasks).into(),
            clicks: Bulkhead::new("click", 8, 1024, &tasks),
            reports: Bulkhead::new("read", 8, 1024, &tasks),
            visits: Bulkhead::new("write", 128, 1024, &tasks),
            tasks,
        })
    }

    /// For a filter that names `count` things, which may be none.
    pub(crate) async fn remove_matching(
        &self,
        collection: &str,
        filter: Document,
        count: usize,
    ) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let (documents, extra_time) = (self.db.collection::<Document>(collection), time_for(count));
        let remove = async move {
            let durable = majority(WRITE_MAX_TIME + extra_time);
            documents.delete_many(filter).write_concern(durable).await.map(drop).map_err(failure)
        };
        self.bulk_writes.run(WRITE_DEADLINE + extra_time, remove).await
    }
}

/// The driver's reasons quote parts of the URL, and a part of a malformed URL may be its password.
fn bad_url(url: &str, error: &mongodb::error::Error) -> StoreError {
    match &*error.kind {
        mongodb::error::ErrorKind::InvalidArgument { .. } if url.contains('@') => {
            let advice = "check its options, and percent-encode any of :/?#[]@% in the password";
            StoreError::Refused(format!("the URL is not a MongoDB connection string; {advice}"))
        }
        kind @ mongodb::error::ErrorKind::DnsResolve { .. } => {
            StoreError::Unavailable(kind.to_string())
        }
        kind => StoreError::Refused(kind.to_string()),
    }
}
