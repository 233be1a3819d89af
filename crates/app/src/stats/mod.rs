//! What the clicks add up to.

mod folder;
mod period;
mod report;
mod sums;
mod totals;

use std::sync::Arc;

use linklet_core::Lifetime;

use self::folder::Folding;
pub use self::{
    folder::Folder,
    period::{INTERVALS, Period, PeriodText},
    report::Subject,
    sums::Report,
};
use crate::{
    Places,
    access::Access,
    config::Config,
    counts::Counts,
    jobs::{Repeated, Scheduler},
    links::Links,
    shared::Shared,
};

pub struct Stats {
    shared: Shared,
    access: Arc<Access>,
    links: Arc<Links>,
    pub(crate) counts: Arc<Counts>,
    reports: Places,
    stats_retention: Option<Lifetime>,
}

/// For one caller.
const REPORTS_AT_ONCE: usize = 2;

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
            reports: Places::new("reports", REPORTS_AT_ONCE),
            stats_retention: config.stats_retention,
        }
    }

    pub(crate) fn schedule(self: &Arc<Self>, jobs: &Scheduler) {
        let (for_folding, for_detail) = (self.clone(), self.clone());
        folder::clear_gauges();
        jobs.run("fold", move || Folding::new(&for_folding));
        jobs.run("old-clicks", move || Repeated(for_detail.clone(), Self::remove_old_detail));
    }
}
