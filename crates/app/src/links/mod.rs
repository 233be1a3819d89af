//! Making, finding and changing links.

mod audience;
mod bulk_edit;
mod create;
mod edit;
mod erase;
mod find;
mod handover;
mod names;
mod nesting;
mod policy;
mod precondition;
mod purge;
mod read;
mod rename;
mod tags;
mod undo;
mod whole_owner;
mod words;
mod write;

use std::{sync::Arc, time::Duration};

use linklet_cache::{HashingThread, Publisher, Shares};
use linklet_core::{
    links::{CodeStyle, Lifetimes, LinkStore, VisitCounts},
    store::ClaimStore,
};

pub(crate) use self::{
    audience::Marking,
    words::{Words, searchable},
    write::Written,
};
pub use self::{
    bulk_edit::{BulkChange, BulkOutcome, BulkRun, Resume, Selection, UrlReplacement},
    create::{Created, End, NewLink},
    edit::LinkEdit,
    find::{Condition, OnDomain, Page, Search, Total, Whose},
    precondition::{IfMatch, etag},
    read::View,
    tags::Tags,
    whole_owner::Swept,
    write::Effect,
};
use crate::{
    Context, Places,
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
    pub(crate) domains: Arc<Domains>,
    pub(crate) store: Arc<dyn LinkStore>,
    pub(crate) visits: Arc<dyn VisitCounts>,
    /// To tell whether a dead link has clicks, and to note handovers.
    pub(crate) counts: Arc<Counts>,
    claims: Arc<dyn ClaimStore>,
    records: Records,
    publisher: Publisher,
    hashing: HashingThread,
    locks: Shares,
    /// Each caller has one place in the queue for hashing.
    hashing_turns: Shares,
    changes_to_many: [Places; 2],
    dry_runs: Places,
    pub(crate) lifetimes: Lifetimes,
    pub(crate) code_style: CodeStyle,
    search_time: Duration,
    knows_countries: bool,
}

/// How many requests of one caller may change many links at one time.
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
            hashing_turns: Shares::locks(),
            changes_to_many: [(); 2].map(|()| Places::new("changes to many links", MANY_AT_ONCE)),
            dry_runs: Places::new("dry runs", MANY_AT_ONCE),
            lifetimes: config.lifetimes,
            code_style: config.code_style,
            search_time: config.search_time,
            knows_countries: config.knows_countries,
        }
    }

    /// Admins have places of their own, so that nobody can hold up a takedown.
    fn changes_to_many(&self, cx: &Context) -> &Places {
        &self.changes_to_many[usize::from(cx.is_admin())]
    }
}

impl Feature for Links {
    fn shared(&self) -> &Shared {
        &self.shared
    }
}
