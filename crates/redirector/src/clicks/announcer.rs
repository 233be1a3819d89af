//! Hands in the clicks that have been counted, for webhooks. It does nothing while none wants them.
//!
//! A batch becomes one event for each owner, whose id follows from the batch's. So it is here that clicks are
//! cut to the size of a delivery: however many shorteners read a batch, they log the same events.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::future::join_all;
use linklet_core::{
    OwnerHash, Seed, Time,
    domains::PublicUrl,
    event::{ClickBatch, Counts, Event},
    history::Webhook,
    links::{Code, LinkId},
    stats::{ClickSink, Records},
    store::StoreError,
};
use tokio::time::{Instant, sleep};

pub(super) struct Announcer {
    sink: Arc<dyn ClickSink>,
    public_url: PublicUrl,
    is_wanted: bool,
    gathered: BTreeMap<LinkId, (OwnerHash, Code, Counts)>,
    handed_in_at: Option<Instant>,
}

/// The least time between two batches, unless one is full.
const PAUSE: Duration = Duration::from_secs(5);
const MAX_LINKS: usize = 1000;
/// The rest is for the event's own fields, and for a shortener whose public URL is longer than this process knows.
const BATCH_BYTES: usize = Webhook::MAX_BODY_BYTES * 4 / 5;
/// A link in a body, but for its code, domain and short URL.
const BYTES_PER_LINK: usize = 80;
const RETRY_PAUSE: Duration = Duration::from_millis(500);

impl Announcer {
    pub(super) fn new(sink: Arc<dyn ClickSink>, public_url: PublicUrl) -> Self {
        Self { sink, public_url, is_wanted: false, gathered: BTreeMap::new(), handed_in_at: None }
    }

    /// If the store cannot say whether they are wanted, its last answer holds.
    pub(super) async fn add(&mut self, written: &[u8]) {
        self.is_wanted = self.sink.are_clicks_wanted(Time::now()).await.unwrap_or(self.is_wanted);
        if !self.is_wanted {
            return;
        }
        for record in Records(written) {
            let new = || (record.key.owner, Code::from_stored(record.code), Counts::default());
            let (.., counts) = self.gathered.entry(record.key.link).or_insert_with(new);
            counts.clicks += record.clicks;
            counts.bot_clicks += record.bot_clicks;
            if self.gathered.len() >= MAX_LINKS {
                self.hand_in().await;
            }
        }
    }

    pub(super) async fn hand_in_if_due(&mut self) {
        if self.handed_in_at.is_none_or(|at| at.elapsed() >= PAUSE) {
            self.hand_in().await;
        }
    }

    /// It waits out an outage. A refusal, which the store logs, must not stop the counting.
    pub(super) async fn hand_in(&mut self) {
        if self.gathered.is_empty() {
            return;
        }
        let (at, gathered) = (Time::now(), std::mem::take(&mut self.gathered));
        let hand_in = async |links| {
            let id =
                format!("{}{:.16}", Event::clicks_id_prefix(at), Seed::new(&mut rand::rng()).0);
            let batch = ClickBatch { id, at, links };
            while matches!(self.sink.hand_in_clicks(&batch).await, Err(StoreError::Unavailable(_)))
            {
                sleep(RETRY_PAUSE).await;
            }
        };
        join_all(self.in_batches(gathered).into_iter().map(hand_in)).await;
        self.handed_in_at = Some(Instant::now());
    }

    /// A whole batch fits into one delivery, whoever owns its links by then. An owner's links stay together.
    fn in_batches(
        &self,
        gathered: BTreeMap<LinkId, (OwnerHash, Code, Counts)>,
    ) -> Vec<Vec<(String, String, Counts)>> {
        let (mut links, mut batches, mut room) =
            (Vec::from_iter(gathered), Vec::<Vec<_>>::new(), 0);
        links.sort_by_key(|(_, (owner, ..))| *owner);
        for (id, (_, code, counts)) in links {
            let size =
                BYTES_PER_LINK + code.as_str().len() + self.public_url.short_url(&code).len();
            let link = (code.to_string(), id.to_string(), counts);
            match batches.last_mut().filter(|_| size <= room) {
                Some(batch) => batch.push(link),
                None => {
                    batches.push(vec![link]);
                    room = BATCH_BYTES;
                }
            }
            room = room.saturating_sub(size);
        }
        batches
    }
}
