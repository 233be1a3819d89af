//! Finds the route for a visit, on whichever members can answer.

use std::{
    collections::HashMap,
    sync::{Arc, Weak, atomic::AtomicBool},
    time::Duration,
};

use futures_util::{FutureExt, TryStreamExt};
use linklet_core::{
    Code, Route,
    store::{Result, StoreError},
};
use mongodb::{
    Database,
    bson::{Document, doc},
    options::{ReadPreference, SelectionCriteria},
};
use tokio::{sync::OnceCell, time::sleep};
use tokio_util::task::TaskTracker;

use super::{
    commands::{FindReply, Hello, run},
    document::LinkDocument,
    failure,
    groups::{Groups, Outcomes, Pace},
    lanes::Lanes,
    members::Members,
};

pub(super) struct Lookups {
    reader: Arc<Reader>,
    groups: Groups<Code, Option<Route>>,
    lanes: Lanes,
}

struct Reader {
    db: Database,
    members: Members,
    is_behind_mongos: OnceCell<bool>,
}

/// Two of these in a row still answer a visitor within two seconds.
const MAX_TIME: Duration = Duration::from_millis(600);
const PACE: Pace = Pace {
    kind: "lookup",
    headway: Duration::from_millis(10),
    deadline: Duration::from_millis(750),
};
const REHEARSAL_PAUSE: Duration = Duration::from_secs(1);

impl Lookups {
    pub(super) fn new(
        db: &Database,
        members: Members,
        shard_is_out: &Arc<AtomicBool>,
        tasks: &TaskTracker,
    ) -> Self {
        let reader =
            Arc::new(Reader { db: db.clone(), members, is_behind_mongos: OnceCell::new() });
        tokio::spawn(rehearse(Arc::downgrade(&reader)));
        let for_groups = reader.clone();
        let find = move |codes| for_groups.clone().find_first(codes);
        let groups = Groups::start(PACE, shard_is_out, tasks, find);
        Self { reader, groups, lanes: Lanes::new(PACE.kind, tasks) }
    }

    pub(super) async fn route(&self, code: &Code) -> Result<Option<Route>> {
        let lane = self.lanes.of(code);
        let again = async |member| {
            let find = self.reader.clone().find(vec![code.clone()], member);
            lane.run(PACE.deadline, find).await?.remove(0)
        };
        match self.groups.run(code.clone(), lane).await {
            // A secondary may have answered, and may not have a new link yet.
            Ok(None) => again(ReadPreference::Primary.into()).await,
            Err(error @ StoreError::Unavailable(_)) => {
                again(self.reader.members.second.clone()).await?.map(Some).ok_or(error)
            }
            found => found,
        }
    }
}

impl Reader {
    async fn find_first(self: Arc<Self>, codes: Vec<Code>) -> Outcomes<Option<Route>> {
        if let Some(preference) = &self.members.first_with_tags
            && self.is_behind_mongos().await?
        {
            let command = doc! {
                "find": "links",
                "filter": any_of(&codes),
                "batchSize": codes.len() as i64,
                "singleBatch": true,
                "readConcern": { "level": "majority" },
                "maxTimeMS": MAX_TIME.as_millis() as i64,
                "$readPreference": preference,
            };
            let reply: FindReply = run(self.db.clone(), command).await?;
            return Ok(routes_for(&codes, reply.cursor.first_batch));
        }
        let member = self.members.first.clone();
        self.find(codes, member).await
    }

    async fn find(
        self: Arc<Self>,
        codes: Vec<Code>,
        member: SelectionCriteria,
    ) -> Outcomes<Option<Route>> {
        let links = self.db.collection::<LinkDocument>("links");
        // With room for one more, the first reply also says that there are no more.
        let find = links.find(any_of(&codes)).batch_size(codes.len() as u32 + 1);
        let found = find.max_time(MAX_TIME).selection_criteria(member).await.map_err(failure)?;
        Ok(routes_for(&codes, found.try_collect().await.map_err(failure)?))
    }

    async fn is_behind_mongos(&self) -> Result<bool> {
        let ask = async || Ok(Hello::of(self.db.clone()).await?.is_from_mongos());
        self.is_behind_mongos.get_or_try_init(ask).await.copied()
    }
}

/// A secondary learns which ranges its shard holds when it is first read, and again after each
/// move. It learns that from its primary, so a read that comes only once the primary has died hangs
/// until the election. This keeps asking every shard, and `mongos` picks the member at random.
async fn rehearse(reader: Weak<Reader>) {
    while let Some(reader) = sleep(REHEARSAL_PAUSE).map(|()| reader.upgrade()).await
        && reader.is_behind_mongos().await != Ok(false)
    {
        let links = reader.db.collection::<Document>("links");
        let any = links.find_one(doc! {}).max_time(MAX_TIME);
        let _ = any.selection_criteria(reader.members.second.clone()).await;
    }
}

fn any_of(codes: &[Code]) -> Document {
    doc! { "_id": { "$in": codes.iter().map(Code::as_str).collect::<Vec<_>>() } }
}

/// A damaged document fails its own lookup and no other.
fn routes_for(codes: &[Code], found: Vec<LinkDocument>) -> Vec<Result<Option<Route>>> {
    let routes: HashMap<_, _> = (found.into_iter())
        .map(|document| (document.code(), document.into_link().map(|link| link.route())))
        .collect();
    codes.iter().map(|code| routes.get(code).cloned().transpose()).collect()
}
