//! Links in a store: what a shortener writes and lists, what a redirector reads, and the count of
//! limited visits.

use std::collections::HashMap;

use async_trait::async_trait;

use super::{Code, Link, LinkId, Route, Spending, VisitCount};
use crate::{
    Host, Owner, Tag, Target, Time,
    event::Event,
    store::{Part, Result},
};

#[async_trait]
pub trait LinkStore: Send + Sync {
    /// The last durable version.
    async fn link(&self, code: &Code) -> Result<Option<Link>>;

    /// [`LinkStore::link`] for many codes at once. The links come in any order, so where there are
    /// more, ask again for fewer.
    async fn links(&self, codes: &[Code]) -> Result<Part<Link>>;

    /// All of these links, each as its [outline](Link::into_outline), in any order.
    async fn outlines(&self, codes: &[Code]) -> Result<Vec<Link>>;

    /// One outcome for each link, in order. A taken code is a `Conflict` and is left untouched.
    async fn insert(&self, links: Vec<(Link, Option<Event>)>) -> Vec<Result<()>>;

    /// Writes each link over its old version, or else is a `Conflict` for it. Fields from a newer
    /// release stay, unless the id shows that this is another link.
    async fn replace(&self, replacements: Vec<Replacement>) -> Vec<Result<()>>;

    /// Those whose `purge_at` has come, in its order, starting after `after`.
    async fn links_due(
        &self,
        after: &Position,
        now: Time,
        limit: usize,
    ) -> Result<Part<(Position, Link)>>;

    /// Removes each record for good, unless it has another version by now.
    async fn remove(&self, links: &[Link]) -> Result<()>;

    /// The links in `scope` that were created before `before`, newest first, dead ones too.
    async fn list(
        &self,
        scope: &Scope,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Part<Link>>;

    /// At least the links on that domain, dead ones too, in the order of their codes and starting after `after`.
    async fn links_on(
        &self,
        domain: Option<&Host>,
        after: &Code,
        limit: usize,
    ) -> Result<Part<Link>>;

    /// The outlines of up to `limit` links on that domain, dead ones too, whose names start with one of `prefixes`.
    async fn outlines_starting_with(
        &self,
        prefixes: &[String],
        domain: Option<&Host>,
        limit: usize,
    ) -> Result<Vec<Link>>;

    /// Any one tag of `owner`'s links, dead ones too, that starts with one of `prefixes`.
    async fn tag_starting_with(&self, owner: &Owner, prefixes: &[String]) -> Result<Option<Tag>>;

    /// Ends once the events of this process's writes so far are in the log, or have been left to the recovery.
    async fn log_events(&self) -> Result<()>;
}

/// The redirector's read-only view.
#[async_trait]
pub trait Routes: Send + Sync {
    /// May be a moment old. `None` is certain: where the store cannot tell, it says so.
    async fn route(&self, code: &Code) -> Result<Option<Route>>;

    /// For filling a cache. Any may be left out, and a miss says nothing.
    async fn routes(&self, codes: &[Code]) -> Result<Vec<(Code, Route)>>;

    /// Replaced links in order of change, after `after` and before `until`. New links are not changes.
    async fn changes(&self, after: &Position, until: Time, limit: usize) -> Result<ChangedRoutes>;

    /// The clock that stamps changes.
    async fn clock(&self) -> Result<Time>;

    /// A time by that clock before which every write has become visible or been given up. It
    /// fails while a write still waits for its majority.
    async fn committed_until(&self) -> Result<Time>;
}

#[async_trait]
pub trait VisitCounts: Send + Sync {
    /// Does [`Spending::apply`] atomically, and gives the count as it was before, with at least the
    /// spending's own tickets. After an error the visits may or may not be spent.
    async fn spend_visits(&self, link: LinkId, spending: Spending) -> Result<VisitCount>;

    /// Notes that `spent` visits were spent where the link came from. The count rises by those that
    /// no earlier call has brought, so the call may be repeated.
    async fn import_visits(&self, link: LinkId, spent: u32) -> Result<()>;

    /// Links that have spent none may be left out.
    async fn spent_visits(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, u32>>;
}

#[derive(Debug, Clone)]
pub struct Replacement {
    pub link: Link,
    /// As it was read.
    pub old: Link,
    /// A change that no visitor can notice, such as a new tag or owner, stays out of
    /// [`Routes::changes`], so that a great many of them hold up no other.
    pub concerns_visitors: bool,
    pub event: Option<Event>,
}

/// Which links to list. Each scope has an index.
#[derive(Debug, Clone)]
pub enum Scope {
    All,
    Owner(Owner),
    Tag(Owner, Tag),
    /// Found by [`Target::hash`], so the caller must compare the targets.
    Target(Option<Owner>, Target),
    /// Those whose [audience](super::Policy::effective_audience) is not the public.
    Internal,
}

/// A place in an order by time. The code tells apart the many links of one millisecond.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub time: Time,
    pub code: Code,
}

#[derive(Debug, Default)]
pub struct ChangedRoutes {
    pub changes: Part<(Position, Route)>,
    /// Part of the store did not answer, so changes may be missing between these.
    pub partial: bool,
    /// Changes become visible in the order of their times, so none will turn up before these.
    pub in_order: bool,
}

impl Position {
    /// Before every link of that millisecond.
    pub fn start_of(time: Time) -> Self {
        Self { time, code: Code::from_stored("") }
    }

    pub fn of_creation(link: &Link) -> Self {
        Self { time: link.created_at, code: link.code.clone() }
    }
}
