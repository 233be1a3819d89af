//! What the clicks add up to.

mod period;
mod report;
mod sums;
mod totals;

use std::sync::Arc;

use linklet_core::{Lifetime, stats::StatsStore};
use tokio::sync::Semaphore;

pub use self::{
    period::{INTERVALS, Period, PeriodText},
    report::Subject,
    sums::Report,
};
use crate::{
    access::Access,
    config::{Config, Stores},
    links::Links,
    shared::Shared,
};

pub struct Stats {
    shared: Shared,
    access: Arc<Access>,
    links: Arc<Links>,
    pub(crate) store: Arc<dyn StatsStore>,
    reports: Semaphore,
    stats_retention: Option<Lifetime>,
}

const REPORTS_AT_ONCE: usize = 4;

impl Stats {
    pub(crate) fn new(
        config: &Config,
        stores: &Stores,
        shared: &Shared,
        access: &Arc<Access>,
        links: &Arc<Links>,
    ) -> Self {
        Self {
            shared: shared.clone(),
            access: access.clone(),
            links: links.clone(),
            store: stores.stats.clone(),
            reports: Semaphore::new(REPORTS_AT_ONCE),
            stats_retention: config.stats_retention,
        }
    }
}
