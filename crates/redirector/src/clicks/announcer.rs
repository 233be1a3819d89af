//! Hands in the clicks that have been counted, for webhooks. It does nothing while none wants them.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use linklet_core::{
    Seed, Time,
    event::{ClickBatch, Counts, Event},
    links::{Code, LinkId},
    stats::{ClickSink, Records},
    store::StoreError,
};
use tokio::time::{Instant, sleep};

pub(super) struct Announcer {
    sink: Arc<dyn ClickSink>,
    is_wanted: bool,
    gathered: BTreeMap<LinkId, (Code, Counts)>,
    handed_in_at: Option<Instant>,
}

/// The least time between two batches, unless one is full.
const PAUSE: Duration = Duration::from_secs(5);
const MAX_LINKS: usize = 1000;
const RETRY_PAUSE: Duration = Duration::from_millis(500);

impl Announcer {
    pub(super) fn new(sink: Arc<dyn ClickSink>) -> Self {
        Self { sink, is_wanted: false, gathered: BTreeMap::new(), handed_in_at: None }
    }

    /// If the store cannot say whether they are wanted, its last answer holds.
    pub(super) async fn add(&mut self, written: &[u8]) {
        self.is_wanted = self.sink.are_clicks_wanted(Time::now()).await.unwrap_or(self.is_wanted);
        if !self.is_wanted {
            return;
        }
        for record in Records(written) {
            let new = || (Code::from_stored(record.code), Counts::default());
            let (_, counts) = self.gathered.entry(record.key.link).or_insert_with(new);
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
        let (at, links) = (Time::now(), std::mem::take(&mut self.gathered).into_iter());
        let batch = ClickBatch {
            id: format!("{}{:.16}", Event::clicks_id_prefix(at), Seed::new(&mut rand::rng()).0),
            at,
            links: links
                .map(|(id, (code, counts))| (code.to_string(), id.to_string(), counts))
                .collect(),
        };
        while matches!(self.sink.hand_in_clicks(&batch).await, Err(StoreError::Unavailable(_))) {
            sleep(RETRY_PAUSE).await;
        }
        self.handed_in_at = Some(Instant::now());
    }
}
