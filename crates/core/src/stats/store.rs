//! Counting clicks in a store, and reading them back.

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeInclusive,
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Bucket, Day, Totals};
use crate::{
    Digest, Lifetime, Time,
    event::ClickBatch,
    links::{Code, Link, LinkId},
    store::Result,
};

/// What a redirector writes of its clicks.
#[async_trait]
pub trait ClickSink: Send + Sync {
    /// Adds to each link's totals and to its buckets, whose detail is kept for `keep` after their day.
    /// After an error the same call may be made again, and nothing counts twice.
    async fn add_clicks(
        &self,
        clicks: Vec<NewClicks>,
        round: Round,
        keep: Option<Lifetime>,
    ) -> Result<()>;

    /// Stores `proposal` as the day's secret for counting visitors, unless it has one, and gives
    /// the one that it has. It is deleted an hour after the day.
    async fn visitor_secret(&self, day: Day, proposal: Digest) -> Result<Digest>;

    /// Whether a webhook wants to be told of clicks.
    async fn are_clicks_wanted(&self, now: Time) -> Result<bool>;

    /// The same batch may be handed in again after an error.
    async fn hand_in_clicks(&self, batch: &ClickBatch) -> Result<()>;
}

#[async_trait]
pub trait StatsStore: ClickSink {
    /// `None` for those that cannot be read. Links that were never clicked may be left out.
    async fn totals(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, Option<Totals>>>;

    async fn buckets(&self, ids: &[LinkId], days: RangeInclusive<Day>)
    -> Result<Vec<StoredBucket>>;

    /// How many [`StatsStore::buckets`] would give.
    async fn count_buckets(&self, ids: &[LinkId], days: RangeInclusive<Day>) -> Result<u64>;

    /// Every owner's links that were clicked on that day or later, or `None` if those are more than `limit`.
    async fn links_clicked_since(&self, day: Day, limit: usize) -> Result<Option<Vec<Link>>>;

    /// Removes all that is counted for these links, their spent visits too. Nothing else removes a total.
    async fn remove_counts(&self, ids: &[LinkId]) -> Result<()>;

    /// Removes some of the buckets up to the day `last` whose own purge time has come too, and says
    /// whether more are due.
    async fn remove_buckets(&self, last: Day, now: Time) -> Result<bool>;
}

/// Clicks to add to one link's.
#[derive(Debug, Clone)]
pub struct NewClicks {
    pub id: LinkId,
    pub code: Code,

    pub totals: Totals,
    pub days: BTreeMap<Day, Bucket>,
}

/// A writer adds to each link at most once in a round. A write whose outcome is unknown can
/// therefore be sent again, and is counted once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    pub writer: u32,
    pub number: u32,
}

/// It is `None` if it cannot be read.
pub type StoredBucket = (LinkId, Day, Option<Bucket>);

impl NewClicks {
    pub fn of(link: &Link, totals: Totals, days: BTreeMap<Day, Bucket>) -> Self {
        Self { id: link.id, code: link.code.clone(), totals, days }
    }

    /// Day 0 if it has none.
    pub fn last_day(&self) -> Day {
        self.days.keys().next_back().copied().unwrap_or(Day::from_number(0))
    }
}

impl Round {
    /// The clicks that a link brings with it.
    pub const IMPORT: Self = Self { writer: 0, number: 0 };
}
