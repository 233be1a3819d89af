//! What the clicks add up to.

mod folder;
mod period;
mod report;
mod sums;
mod totals;

use std::sync::Arc;

use linklet_core::Lifetime;
use tokio::sync::Semaphore;

pub use self::{
    folder::Folder,
    period::{INTERVALS, Period, PeriodText},
    report::Subject,
    sums::Report,
};
use crate::{access::Access, config::Config, counts::Counts, links::Links, shared::Shared};

pub struct Stats {
    shared: Shared,
    access: Arc<Access>,
    links: Arc<Links>,
    pub(crate) counts: Arc<Counts>,
    reports: Semaphore,
    stats_retention: Option<Lifetime>,
}

const REPORTS_AT_ONCE: usize = 4;

impl Stats {
    pub(crate) fn new(
        config: &Config,
        shared: &Shared,
        access: &Arc<Access>,
        links: &Arc<Links>,
    ) -> Self {
        Self {
            shared: shared.clone(),
            access: access.clone(),
            links: links.clone(),
            counts: links.counts.clone(),
            reports: Semaphore::new(REPORTS_AT_ONCE),
            stats_retention: config.stats_retention,
        }
    }
}
