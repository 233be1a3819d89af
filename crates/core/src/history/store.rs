//! The log of events.
//!
//! A write is given its event, and stores both or neither. The event then reaches the log, at once
//! or soon after. Positions in the log become visible in order, so a reader who has seen one has
//! missed none before it.

use std::ops::Range;

use async_trait::async_trait;

use crate::{
    Owner, Time,
    event::{ClickBatch, Event},
    links::{Link, Position},
    store::{Part, Result, Weighed},
};

#[derive(Debug, Clone)]
pub struct Logged {
    /// From 1.
    pub position: i64,
    pub logged_at: Time,
    /// `None` if it cannot be read.
    pub event: Option<Event>,
}

impl Weighed for Logged {
    fn bytes(&self) -> usize {
        self.event.as_ref().map_or(0, Event::bytes)
    }
}

#[derive(Debug, Clone)]
pub struct EventQuery {
    /// `None` is every event.
    pub owner: Option<Owner>,
    pub kinds: Vec<String>,
    /// Unless this is empty, an event's JSON must hold one of these texts. No index helps with that.
    pub mentions: Vec<String>,
    pub positions: Range<i64>,
    pub newest_first: bool,
    pub limit: usize,
}

#[async_trait]
pub trait HistoryStore: Send + Sync {
    async fn events(&self, query: EventQuery) -> Result<Part<Logged>>;

    /// A link's events whose ids are below `before`, newest first. Those that have yet to reach the
    /// log are among them.
    async fn events_of(&self, link: &Link, before: &str, limit: usize) -> Result<Part<Event>>;

    /// Zero for an empty log.
    async fn last_position(&self) -> Result<i64>;

    /// For events that belong to no write. One whose id is in the log already is left out. It
    /// gives how many were not.
    async fn append(&self, events: Vec<Event>) -> Result<usize>;

    /// Puts each in the place of the event in the log that has its id, if there is one.
    async fn overwrite(&self, events: Vec<Event>) -> Result<()>;

    /// Takes the names of these actors out of some links, as their creators, and brings to the log whatever
    /// events of theirs those links still hold. It goes from the newest link to the oldest, changes no version,
    /// and gives where to go on.
    async fn anonymize_links(
        &self,
        actors: &[String],
        before: Option<&Position>,
    ) -> Result<Option<Position>>;

    /// Removes some of the events that were logged before `history`, and of the click events from
    /// before `clicks`, and says whether more are due. The last few stay, to hold their position.
    async fn forget(&self, history: Time, clicks: Time) -> Result<bool>;

    /// Has redirectors hand in their clicks until that time.
    async fn want_clicks(&self, until: Time) -> Result<()>;

    /// The oldest that were handed in, each with its id, and as `None` if it cannot be read.
    async fn click_batches(&self, limit: usize) -> Result<Vec<(String, Option<ClickBatch>)>>;

    async fn remove_click_batches(&self, ids: Vec<String>) -> Result<()>;
}
