//! Brings events from the documents that they were written with to the log.
//!
//! The two may be on different shards, so no write covers both. Behind the caller's back, the writer
//! appends its events to the log. A sweep does the same for any that a crash or an outage has left.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use linklet_core::{
    Time,
    links::Link,
    store::{Result, StoreError},
};
use mongodb::{Database, bson::RawDocument};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};
use tokio_util::task::TaskTracker;

use super::{
    batch::Entry,
    link_events::{STAMP, held},
    log,
    pending::{self, MAX_EVENTS, Source},
    scan,
};
use crate::{
    bulkhead::Bulkhead,
    mongo::{
        driver::timeouts::{READ_DEADLINE, WRITE_DEADLINE},
        migrations::old_log::OldLog,
    },
    report::read_event,
};

pub(crate) struct Outbox {
    pub(super) db: Database,
    pub(super) bulkhead: Bulkhead,
    pub(crate) old_log: Arc<OldLog>,
    tasks: TaskTracker,
    due: Mutex<Due>,
    /// For how many writes of links the append has been tried.
    moved: watch::Sender<usize>,
    is_awaited: Notify,
    /// See [`Outbox::settled`]. With when it was last asked for.
    settled: Mutex<(Time, Option<Instant>)>,
    /// Events from before this may have been removed from the log, and must not come back.
    pub(super) forgotten: Mutex<Time>,
}

/// What this process has written, oldest first.
#[derive(Default)]
struct Due {
    /// A link's events go to the log together, so that they keep their order.
    of_links: VecDeque<Vec<Entry>>,
    /// How many have ever been put there.
    queued: usize,
    bytes: usize,
    /// By their `_id`.
    documents: Vec<(Source, String)>,
    is_being_moved: bool,
}

const SWEEP_PAUSE: Duration = Duration::from_secs(5);
/// What does not fit is left to the sweep.
const MAX_DUE_BYTES: usize = 32 << 20;
const BATCH: usize = 1000;
const APPEND_DEADLINE: Duration = Duration::from_secs(20);
/// Each append costs some flushes of the journal, whatever its size.
const LINGER: Duration = Duration::from_millis(200);
const LINGER_IN_A_STREAM: Duration = Duration::from_millis(700);
/// So many events in one append are a stream.
const STREAM: usize = 8;
/// A link that holds more than this asks the log which of its events it may drop.
const FEW_EVENTS: usize = 8;
const FEW_BYTES: usize = 16 << 10;
/// Of the events in one link's document, well below the 16 MB that it may have.
const MAX_HELD_BYTES: usize = 2 << 20;

impl Outbox {
    pub(crate) fn new(db: &Database, tasks: &TaskTracker) -> Arc<Self> {
        Arc::new(Self {
            db: db.clone(),
            bulkhead: Bulkhead::new("event", 32, 1024, tasks),
            old_log: OldLog::new(db),
            tasks: tasks.clone(),
            due: Mutex::default(),
            moved: watch::Sender::new(0),
            is_awaited: Notify::new(),
            settled: Mutex::new((Time::from_millis(0), None)),
            forgotten: Mutex::new(Time::from_millis(0)),
        })
    }

    /// Leaves out those that are in the log already, and gives how many were not.
    pub(crate) async fn append(&self, entries: Vec<Entry>) -> Result<usize> {
        if entries.is_empty() {
            return Ok(0);
        }
        let (db, old_log) = (self.db.clone(), self.old_log.clone());
        let append = async move {
            match old_log.is_in_use().await? {
                true => old_log.append(entries).await,
                false => log::append(&db, entries).await,
            }
        };
        self.bulkhead.run(APPEND_DEADLINE, append).await
    }

    /// For each link and its document, the events that its next write must keep.
    pub(crate) async fn to_keep(
        &self,
        stored: &[(&RawDocument, &Link)],
    ) -> Vec<Result<Vec<Entry>>> {
        let settled = scan::stamp(self.settled().await);
        let unsettled = |&(document, link): &(&RawDocument, _)| match document.get_timestamp(STAMP)
        {
            Ok(stamp) if stamp < settled => Vec::new(),
            _ => self.entries_in(document, link),
        };
        let mut lists: Vec<Vec<_>> = stored.iter().map(unsettled).collect();
        let are_many = |list: &&Vec<Entry>| list.len() >= FEW_EVENTS || weigh(list) > FEW_BYTES;
        let ids: Vec<_> = lists.iter().filter(are_many).flatten().map(|it| it.id.clone()).collect();
        if !ids.is_empty() {
            let db = self.db.clone();
            let ask = async move { log::logged(&db, ids.iter()).await };
            let logged = self.bulkhead.run(READ_DEADLINE, ask).await.unwrap_or_default();
            lists.iter_mut().for_each(|list| list.retain(|it| !logged.contains(&it.id)));
        }
        let has_room = |list: &[Entry]| list.len() < MAX_EVENTS && weigh(list) < MAX_HELD_BYTES;
        lists
            .into_iter()
            .map(|it| if has_room(&it) { Ok(it) } else { Err(pending::full()) })
            .collect()
    }

    /// `link` is what `document` holds.
    pub(super) fn entries_in(&self, document: &RawDocument, link: &Link) -> Vec<Entry> {
        let forgotten = *self.forgotten.lock();
        held(document, link).iter().filter(|it| it.at >= forgotten).map(Entry::of).collect()
    }

    /// To be called with all the events that links' documents hold after a write.
    pub(crate) fn links_written(self: &Arc<Self>, entries: impl IntoIterator<Item = Vec<Entry>>) {
        let mut due = self.due.lock();
        for of_link in entries {
            if due.bytes < MAX_DUE_BYTES && !of_link.is_empty() {
                due.bytes += weigh(&of_link);
                due.of_links.push_back(of_link);
                due.queued += 1;
            }
        }
        self.start_moving(&mut due);
    }

    /// To be called once this document has been given an event, or has become a tombstone.
    pub(crate) fn written(self: &Arc<Self>, source: Source, id: Option<impl ToString>) {
        let mut due = self.due.lock();
        let has_room = due.documents.len() < BATCH;
        due.documents.extend(id.filter(|_| has_room).map(|id| (source, id.to_string())));
        self.start_moving(&mut due);
    }

    /// Cuts the lingering short, and waits for the links' events that are due now.
    pub(crate) async fn hurry(&self) -> Result<()> {
        let (queued, mut moved) = (self.due.lock().queued, self.moved.subscribe());
        let wait = async {
            while *moved.borrow_and_update() < queued {
                self.is_awaited.notify_one();
                let _ = moved.changed().await;
            }
        };
        timeout(WRITE_DEADLINE, wait)
            .await
            .map_err(|_| StoreError::Unavailable("the log is behind".into()))
    }

    fn start_moving(self: &Arc<Self>, due: &mut Due) {
        let is_empty = due.of_links.is_empty() && due.documents.is_empty();
        if !is_empty && !std::mem::replace(&mut due.is_being_moved, true) {
            self.tasks.spawn(self.clone().move_due());
        }
    }

    /// What fails is found again by the sweep.
    async fn move_due(self: Arc<Self>) {
        let mut linger = LINGER;
        loop {
            if self.due.lock().of_links.len() < BATCH {
                let _ = timeout(linger, self.is_awaited.notified()).await;
            }
            let (count, entries, documents) = {
                let mut due = self.due.lock();
                let count = due.of_links.len().min(2 * BATCH);
                let entries: Vec<_> = due.of_links.drain(..count).flatten().collect();
                due.bytes -= weigh(&entries);
                due.is_being_moved = count > 0 || !due.documents.is_empty();
                if !due.is_being_moved {
                    return;
                }
                (count, entries, std::mem::take(&mut due.documents))
            };
            linger = if entries.len() < STREAM { LINGER } else { LINGER_IN_A_STREAM };
            let _ = self.append(entries).await;
            self.moved.send_modify(|moved| *moved += count);
            for source in Source::ALL {
                let ids = documents.iter().filter(|it| it.0 == source).map(|it| it.1.clone());
                let _ = self.move_pending(source, Vec::from_iter(BTreeSet::from_iter(ids))).await;
            }
        }
    }

    /// One step of the sweep. It says whether there may be more.
    pub(crate) async fn recover(&self) -> Result<bool> {
        let followed = self.bulkhead.run(APPEND_DEADLINE, self.old_log.clone().follow()).await;
        // A shard that is down fails the search of the links, and must not hold up the rest.
        let mut steps = vec![followed.map(|()| false)];
        for source in Source::ALL {
            steps.push(self.sweep(source).await);
        }
        // A process that is behind with its own events would only find those.
        let is_behind = self.due.lock().of_links.len() >= 10 * BATCH;
        steps.push(if is_behind { Ok(true) } else { scan::take_turn(self).await.map(|()| false) });
        steps.into_iter().try_fold(false, |has_more, step| Ok(step? || has_more))
    }

    /// Every link's events from before this are in the log. It is read only while links are being changed.
    async fn settled(&self) -> Time {
        let (known, read_at) = *self.settled.lock();
        if read_at.is_some_and(|at| at.elapsed() < SWEEP_PAUSE) {
            return known;
        }
        self.settled.lock().1 = Some(Instant::now());
        let settled = scan::settled(self).await.unwrap_or(known);
        self.settled.lock().0 = settled;
        settled
    }

    /// Says whether there may be more.
    async fn sweep(&self, source: Source) -> Result<bool> {
        let find = source.holding(&self.db, Time::now() - SWEEP_PAUSE).limit(BATCH).all();
        let found = self.bulkhead.run(READ_DEADLINE, find).await?;
        let ids = found.iter().filter_map(|it| it.get_str("_id").ok()).map(String::from);
        self.move_pending(source, ids.collect()).await.map(|()| found.len() == BATCH)
    }

    async fn move_pending(&self, source: Source, ids: Vec<String>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let items = source.items(self.db.clone(), ids.clone());
        let items = self.bulkhead.run(READ_DEADLINE, items).await?;
        let events =
            items.iter().filter_map(|it| read_event(it.get_str("json").unwrap_or_default()));
        self.append(events.map(|it| Entry::of(&it)).collect()).await?;
        let logged = items.iter().flat_map(|item| item.get_str("id")).map(String::from).collect();
        self.bulkhead.run(2 * WRITE_DEADLINE, source.remove(self.db.clone(), ids, logged)).await
    }
}

fn weigh(entries: &[Entry]) -> usize {
    entries.iter().map(|it| it.json.len()).sum()
}
