//! Finds the route for a visit, on whichever members can answer.
//!
//! The first attempt has nearly all of the time that a visitor will wait, so it outlasts a slow
//! network or a range that is moving. If it takes long, other members are asked beside it. Those
//! retries always go in batches, so however many lookups fail, they cost only a few commands.
//!
//! While first attempts are slow and yet succeed, the store is overloaded rather than out. Asking
//! twice would then double its work, so nothing is asked beside them.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use futures_util::{FutureExt, future::FusedFuture};
use linklet_core::{
    links::{Code, Route},
    store::{Result, StoreError},
};
use mongodb::{
    Database,
    bson::{Document, RawDocumentBuf, doc},
    options::{ReadPreference, SelectionCriteria},
};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::{
    document::{read, route_fields},
    members::Members,
};
use crate::{
    bulkhead::Bulkhead,
    mongo::{
        batcher::{Batcher, Outcomes, Timing},
        driver::{
            commands::{FindReply, Hello, run},
            query::Query,
        },
        ranges::{Answers, RangeBulkheads},
        shards::Shards,
    },
    report::route_of,
};

pub(crate) struct Lookups {
    first: Batcher<Code, Option<Route>>,
    retries: Batcher<Code, Option<Route>>,
    on_primaries: Batcher<Code, Option<Route>>,
    ranges: RangeBulkheads,
    shards: Arc<Shards>,
    answers: Answers,
    reader: Arc<Reader>,
}

struct Reader {
    db: Database,
    members: Members,
    is_behind_mongos: OnceLock<bool>,
}

const MAX_TIME: Duration = Duration::from_millis(1700);
pub(crate) const TIMING: Timing = Timing {
    kind: "lookup",
    linger: Duration::from_millis(10),
    fill_time: Duration::ZERO,
    max_wait: Duration::from_millis(700),
    deadline: Duration::from_millis(1800),
};

const RETRY_AFTER: Duration = Duration::from_millis(400);
const MAX_RETRIES: usize = 3;
const RETRY_MAX_TIME: Duration = Duration::from_millis(400);
/// While retries are slow too, this linger allows 20 commands a second, and more only when full.
const RETRY_TIMING: Timing = Timing {
    kind: "retry",
    linger: Duration::from_millis(50),
    fill_time: Duration::ZERO,
    max_wait: Duration::from_millis(500),
    deadline: Duration::from_millis(500),
};

const WARMING_PAUSE: Duration = Duration::from_secs(1);

impl Lookups {
    pub(crate) fn new(
        db: &Database,
        members: Members,
        shards: &Arc<Shards>,
        tasks: &TaskTracker,
    ) -> Self {
        let reader =
            Arc::new(Reader { db: db.clone(), members, is_behind_mongos: OnceLock::new() });
        let warming = Bulkhead::new("read", 4, 1, tasks);
        tokio::spawn(keep_secondaries_warm(Arc::downgrade(&reader), warming));
        let [for_first, for_retries, for_primaries] = [(); 3].map(|()| reader.clone());
        Self {
            first: Batcher::start(TIMING, tasks, move |codes| for_first.clone().find_first(codes)),
            retries: Batcher::start(RETRY_TIMING, tasks, move |codes| {
                for_retries.clone().find_again(codes)
            }),
            on_primaries: Batcher::start(TIMING, tasks, move |codes| {
                for_primaries.clone().find(codes, ReadPreference::Primary.into(), false)
            }),
            ranges: RangeBulkheads::new(TIMING.kind, tasks),
            shards: shards.clone(),
            answers: Answers::default(),
            reader,
        }
    }

    pub(crate) async fn route(&self, code: &Code) -> Result<Option<Route>> {
        let (range, shard_is_out) = (self.ranges.of(code), self.shard_is_out());
        let mut first = pin!(self.first.run(code.clone(), shard_is_out, range));
        let mut retries = pin!(self.retry(code).fuse());
        let found = match timeout(RETRY_AFTER, &mut first).await {
            Ok(found) => found,
            Err(_) => tokio::select! {
                found = &mut first => found,
                Some(route) = &mut retries => return Ok(Some(route)),
            },
        };
        self.answers.note(code, &found);
        match found {
            // A secondary may have answered, and may not have a new link yet.
            Ok(None) => self.on_primaries.run(code.clone(), self.shards.one_is_out(), range).await,
            Err(error @ StoreError::Unavailable(_))
                if !retries.is_terminated() && !self.is_overloaded() =>
            {
                timeout(TIMING.deadline, retries).await.ok().flatten().map(Some).ok_or(error)
            }
            found => found,
        }
    }

    /// As many as one part holds.
    pub(crate) fn many(
        &self,
        codes: &[Code],
    ) -> impl Future<Output = Result<Vec<(Code, Route)>>> + use<> {
        let query = Query::new(&self.reader.db, "links", any_of(codes)).with(|options| {
            options.selection_criteria = Some(self.reader.members.first.clone());
            options.projection = Some(route_fields());
        });
        async move {
            let links = query.part().await?.decoded(|it| read(it)).items.into_iter();
            Ok(links.filter_map(|link| Some((link.code.clone(), route_of(&link).ok()?))).collect())
        }
    }

    fn shard_is_out(&self) -> bool {
        self.shards.one_is_out() && !self.answers.come_from_every_range()
    }

    fn is_overloaded(&self) -> bool {
        self.first.is_overloaded() && !self.shard_is_out()
    }

    /// Only a find counts, since a retry also comes back empty when its shard did not answer.
    async fn retry(&self, code: &Code) -> Option<Route> {
        for _ in 0..MAX_RETRIES {
            while self.is_overloaded() {
                sleep(RETRY_TIMING.linger).await;
            }
            if let Ok(Some(route)) = self.retries.run_in_batch(code.clone()).await {
                return Some(route);
            }
        }
        None
    }
}

impl Reader {
    async fn find_first(self: Arc<Self>, codes: Vec<Code>) -> Outcomes<Option<Route>> {
        if let Some(preference) = self.tags_for_mongos().await? {
            let command = doc! {
                "find": "links",
                "filter": any_of(&codes),
                "projection": route_fields(),
                "batchSize": codes.len() as i64,
                "singleBatch": true,
                "readConcern": { "level": "majority" },
                "maxTimeMS": MAX_TIME.as_millis() as i64,
                "$readPreference": preference,
            };
            let reply: FindReply = run(self.db.clone(), command).await?;
            return Ok(routes_for(&codes, &reply.cursor.first_batch));
        }
        let members = self.members.first.clone();
        self.find(codes, members, false).await
    }

    /// A dead shard must not spoil the batch for the links of the others.
    async fn find_again(self: Arc<Self>, codes: Vec<Code>) -> Outcomes<Option<Route>> {
        let members = self.members.second.clone();
        self.find(codes, members, true).await
    }

    async fn find(
        self: Arc<Self>,
        codes: Vec<Code>,
        members: SelectionCriteria,
        is_retry: bool,
    ) -> Outcomes<Option<Route>> {
        let query = Query::new(&self.db, "links", any_of(&codes)).with(|options| {
            options.selection_criteria = Some(members);
            options.projection = Some(route_fields());
            options.max_time = Some(if is_retry { RETRY_MAX_TIME } else { MAX_TIME });
            options.allow_partial_results = is_retry.then_some(true);
        });
        Ok(routes_for(&codes, &query.all().await?))
    }

    async fn tags_for_mongos(&self) -> Result<Option<&Document>> {
        let Some(preference) = &self.members.first_with_tags else { return Ok(None) };
        Ok(self.is_behind_mongos().await?.then_some(preference))
    }

    /// Callers do not wait for each other here, or one call that hangs would hold them all.
    async fn is_behind_mongos(&self) -> Result<bool> {
        if let Some(&known) = self.is_behind_mongos.get() {
            return Ok(known);
        }
        let answer = Hello::of(self.db.clone()).await?.is_from_mongos();
        Ok(*self.is_behind_mongos.get_or_init(|| answer))
    }

    /// Reads any one link from every shard, on the secondaries that visits may come to.
    async fn warm(self: Arc<Self>) -> Result<()> {
        if !self.is_behind_mongos().await? {
            return Ok(());
        }
        let preference =
            self.members.first_with_tags.clone().unwrap_or(doc! { "mode": "secondaryPreferred" });
        let command = doc! {
            "find": "links",
            "limit": 1,
            "singleBatch": true,
            "projection": { "_id": 1 },
            "readConcern": { "level": "majority" },
            "maxTimeMS": RETRY_MAX_TIME.as_millis() as i64,
            "$readPreference": preference,
        };
        run::<FindReply>(self.db.clone(), command).await.map(drop)
    }
}

/// Reads a secondary of every shard once a second; `mongos` picks which one at random.
///
/// On its first read, and after a range has moved, a secondary must ask its primary which ranges it
/// holds. If that first read came only after the primary had died, it would hang until the election.
async fn keep_secondaries_warm(reader: Weak<Reader>, bulkhead: Bulkhead) {
    while let Some(reader) = sleep(WARMING_PAUSE).map(|()| reader.upgrade()).await
        && reader.is_behind_mongos.get() != Some(&false)
    {
        let _ = bulkhead.run_unlogged(RETRY_TIMING.deadline, reader.warm()).await;
    }
}

fn any_of(codes: &[Code]) -> Document {
    doc! { "_id": { "$in": codes.iter().map(Code::as_str).collect::<Vec<_>>() } }
}

/// A damaged document fails its own lookup and no other.
fn routes_for(codes: &[Code], found: &[RawDocumentBuf]) -> Vec<Result<Option<Route>>> {
    let links = found.iter().map(|document| read(document));
    let routes: HashMap<_, _> = links.map(|link| (link.code.clone(), route_of(&link))).collect();
    codes.iter().map(|code| routes.get(code).cloned().transpose()).collect()
}
