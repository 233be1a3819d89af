//! Making, finding and changing links.

mod bulk_edit;
mod create;
mod edit;
mod find;
mod handover;
mod names;
mod nesting;
mod policy;
mod precondition;
mod purge;
mod read;
mod tags;
mod whole_owner;
mod write;

use std::{sync::Arc, time::Duration};

use linklet_cache::{HashingThread, Publisher, Shares};
use linklet_core::{
    links::{CodeStyle, Lifetimes, LinkStore, VisitCounts},
    store::ClaimStore,
};
use tokio::sync::Semaphore;

pub(crate) use self::write::Written;
pub use self::{
    bulk_edit::{BulkChange, BulkOutcome, Resume, Selection, UrlReplacement},
    create::{Created, End, NewLink},
    edit::LinkEdit,
    find::{Condition, OnDomain, Page, Search, Whose},
    precondition::{IfMatch, etag},
    read::View,
    tags::Tags,
    whole_owner::Swept,
    write::Effect,
};
use crate::{
    access::Access,
    config::{Config, Stores},
    counts::Counts,
    domains::Domains,
    records::Records,
    shared::{Feature, Shared},
};

pub struct Links {
    shared: Shared,
    access: Arc<Access>,
    domains: Arc<Domains>,
    pub(crate) store: Arc<dyn LinkStore>,
    pub(crate) visits: Arc<dyn VisitCounts>,
    /// To tell whether a dead link has clicks, and to note handovers.
    pub(crate) counts: Arc<Counts>,
    claims: Arc<dyn ClaimStore>,
    records: Records,
    publisher: Publisher,
    hashing: HashingThread,
    locks: Shares,
    changes_to_many: [Semaphore; 2],
    pub(crate) lifetimes: Lifetimes,
    pub(crate) code_style: CodeStyle,
    search_time: Duration,
    knows_countries: bool,
}

/// How many requests may change many links at one time.
const MANY_AT_ONCE: usize = 2;

impl Links {
    pub(crate) fn new(
        config: &Config,
        stores: &Stores,
        shared: &Shared,
        access: &Arc<Access>,
        domains: &Arc<Domains>,
        publisher: Publisher,
    ) -> Self {
        Self {
            shared: shared.clone(),
            access: access.clone(),
            domains: domains.clone(),
            store: stores.links.clone(),
            visits: stores.visits.clone(),
            counts: Arc::new(Counts::new(stores, shared)),
            claims: stores.claims.clone(),
            records: Records::new(stores.records.clone(), shared.clock.clone()),
            publisher,
            hashing: HashingThread::default(),
            locks: Shares::locks(),
            changes_to_many: [MANY_AT_ONCE; 2].map(Semaphore::new),
            lifetimes: config.lifetimes,
            code_style: config.code_style,
            search_time: config.search_time,
            knows_countries: config.knows_countries,
        }
    }
}

impl Feature for Links {
    fn shared(&self) -> &Shared {
        &self.shared
    }
}
