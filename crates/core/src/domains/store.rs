//! Domains and blocked hosts in a store.

use async_trait::async_trait;

use super::DomainList;
use crate::{Host, event::Event, store::Result};

/// All of it that a redirector may use.
#[async_trait]
pub trait DomainReader: Send + Sync {
    /// All domains, if their version is above `known`.
    async fn domains_after(&self, known: i64) -> Result<Option<DomainList>>;
}

#[async_trait]
pub trait DomainStore: DomainReader {
    /// Writes all domains over the version `expected`, or else is a `Conflict`.
    async fn replace_domains(
        &self,
        domains: &DomainList,
        expected: i64,
        event: Option<Event>,
    ) -> Result<()>;

    /// Whether a link on that domain is not deleted.
    async fn has_links_on(&self, domain: &Host) -> Result<bool>;
}
