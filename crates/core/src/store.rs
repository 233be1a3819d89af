//! What Linklet asks of a store, split by who may ask it.
//!
//! Every call has a deadline, and is safe to drop. A write that returns `Ok` is durable: synced to
//! disk, or held by a majority.

use std::{collections::HashMap, time::Duration};

use async_trait::async_trait;

use crate::{
    Addition, Code, Digest, Key, KeyEdit, KeyId, Link, LinkId, Owner, Round, Route, Seed, Tag,
    Tally, Target, Time,
};

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// The name is taken, or the record has changed since it was read.
    #[error("the record was taken or changed by someone else")]
    Conflict,
    /// No answer in time. A write may still have happened.
    #[error("the store is out of reach: {0}")]
    Unavailable(String),
    #[error("the store's disk is full")]
    Full,
    /// Trying again cannot help until an operator acts: a wrong password, a newer format.
    #[error("{0}")]
    Refused(String),
    #[error("the store failed: {0}")]
    Internal(String),
}

/// All of a store, for the shortener and the command line.
#[async_trait]
pub trait Store: Routes + ClickSink + Clicks + Links + Claims + Keys {
    /// Whether Linklet has prepared this store. Refuses a format that this release cannot read.
    async fn is_prepared(&self) -> Result<bool>;

    /// Makes the store ready, unless it is. Any number of processes may do so at once.
    async fn prepare(&self) -> Result<()>;

    /// Lets calls in flight finish.
    async fn close(&self);
}

/// The redirector's read-only view.
#[async_trait]
pub trait Routes: Send + Sync {
    /// May be a moment old. `None` is certain: where the store cannot tell, it says so.
    async fn route(&self, code: &Code) -> Result<Option<Route>>;

    /// Replaced links in order of change, starting after `after`. New links are not changes.
    async fn changes(&self, after: &Position, limit: usize) -> Result<Changes>;

    /// The clock that stamps changes.
    async fn clock(&self) -> Result<Time>;
}

/// All that a redirector may write.
#[async_trait]
pub trait ClickSink: Send + Sync {
    /// Applies [`Stats::add`](crate::Stats::add) to each link, atomically for each. Without a
    /// round, only the purge time is taken. After an error the same call may be made again.
    async fn add_clicks(&self, additions: Vec<Addition>, round: Option<Round>) -> Result<()>;
}

#[async_trait]
pub trait Clicks: Send + Sync {
    /// Links that were never clicked may be left out.
    async fn tallies(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, Tally>>;
}

#[async_trait]
pub trait Links: Send + Sync {
    /// The last durable version.
    async fn link(&self, code: &Code) -> Result<Option<Link>>;

    /// One outcome for each link, in order. A taken code is a `Conflict` and is left untouched.
    async fn insert(&self, links: Vec<Link>) -> Vec<Result<()>>;

    /// Writes `link` over the version `expected` and stamps the change, or else is a `Conflict`.
    /// Fields from a newer release stay, unless the id shows that this is another link.
    async fn replace(&self, link: &Link, expected: i64) -> Result<()>;

    /// The links on `shelf` that were created before `before`, newest first, dead ones too.
    async fn list(
        &self,
        shelf: &Shelf,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<Link>>;
}

#[async_trait]
pub trait Claims: Send + Sync {
    /// Stores `claim` unless its name is taken, and returns the one that holds the name.
    async fn claim(&self, claim: Claim) -> Result<Claim>;

    async fn is_claimed(&self, name: Digest) -> Result<bool>;

    /// Frees the name, if this very claim still holds it.
    async fn release(&self, claim: &Claim) -> Result<()>;
}

#[async_trait]
pub trait Keys: Send + Sync {
    async fn insert_key(&self, key: &Key) -> Result<()>;

    async fn key(&self, id: &KeyId) -> Result<Option<Key>>;

    /// Oldest first.
    async fn keys(&self) -> Result<Vec<Key>>;

    async fn edit_key(&self, id: &KeyId, edit: KeyEdit) -> Result<()>;

    /// Whether there was such a key.
    async fn delete_key(&self, id: &KeyId) -> Result<bool>;

    /// Applies [`Allowance::spend`](crate::Allowance::spend) atomically, and says whether it could.
    async fn spend(&self, id: &KeyId, cost: i64, now: Time) -> Result<bool>;
}

/// A place in an order by time. The code tells apart the many links of one millisecond.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub time: Time,
    pub code: Code,
}

#[derive(Debug, Default)]
pub struct Changes {
    pub items: Vec<(Position, Route)>,
    /// Part of the store did not answer, so changes may be missing between these.
    pub partial: bool,
}

/// A set of links that an index holds.
#[derive(Debug, Clone)]
pub enum Shelf {
    All,
    Owner(Owner),
    Tag(Owner, Tag),
    /// Found by [`Target::hash`], so the caller must compare the targets.
    Target(Option<Owner>, Target),
}

/// Makes concurrent or repeated requests agree on one seed, and so on the same links.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    pub name: Digest,
    /// What was asked for.
    pub request: Digest,
    pub seed: Seed,
    pub made_at: Time,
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

impl Claim {
    pub const LIFETIME: Duration = Duration::from_secs(24 * 3600);
}
