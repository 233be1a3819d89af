//! All of a store, for a program that opens one. Everything else is given only the traits that it uses.

use async_trait::async_trait;

use super::{ClaimStore, Finding, Format, IdentityStore, Migration, RecordStore, Result, Upkeep};
use crate::{
    access::KeyStore,
    domains::DomainStore,
    history::HistoryStore,
    links::{LinkStore, Routes, VisitCounts},
    stats::StatsStore,
};

#[async_trait]
pub trait Store:
    KeyStore
    + DomainStore
    + LinkStore
    + Routes
    + VisitCounts
    + StatsStore
    + HistoryStore
    + ClaimStore
    + RecordStore
    + IdentityStore
    + Upkeep
{
    /// `None` until the store is prepared.
    async fn format(&self) -> Result<Option<Format>>;

    /// What [`Store::prepare`] would do, in order.
    async fn pending_migrations(&self) -> Result<Vec<Migration>>;

    /// Applies the migrations that are pending. Any number of processes may do so at once, and
    /// one that is killed halfway leaves the rest to the next.
    async fn prepare(&self) -> Result<()>;

    /// Checks what is particular to this kind of store, and writes nothing.
    async fn examine(&self) -> Result<Vec<Finding>>;

    /// Lets calls in flight finish.
    async fn close(&self);
}

impl dyn Store {
    /// Whether Linklet has prepared this store. Refuses a format that this release cannot read.
    pub async fn is_prepared(&self) -> Result<bool> {
        Format::is_usable(self.format().await?)
    }
}
