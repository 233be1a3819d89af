//! What the clicks add up to.

mod clicked;
mod folder;
mod lists;
mod period;
mod report;
mod sharing;
mod sums;
mod tags;
mod totals;

use std::{sync::Arc, time::Duration};

use linklet_core::Lifetime;

use self::folder::Folding;
pub use self::{
    clicked::RankedPage,
    folder::Folder,
    period::{INTERVALS, Period, PeriodText},
    report::Subject,
    sharing::ToShare,
    sums::Report,
};
use crate::{
    Places,
    access::Access,
    config::Config,
    counts::Counts,
    domains::Domains,
    jobs::{Repeated, Scheduler},
    links::Links,
    shared::{Feature, Shared},
};

pub struct Stats {
    shared: Shared,
    access: Arc<Access>,
    links: Arc<Links>,
    pub(crate) counts: Arc<Counts>,
    reports: Places,
    /// Apart, so that their readers cannot hold up the owner's own.
    shared_reports: Places,
    domains: Arc<Domains>,
    stats_retention: Option<Lifetime>,
}

/// For one caller.
const REPORTS_AT_ONCE: usize = 2;
const TURN_WAIT: Duration = Duration::from_secs(10);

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
            shared_reports: Places::new("shared reports", REPORTS_AT_ONCE),
            domains: links.domains.clone(),
            stats_retention: config.stats_retention,
        }
    }

    pub(crate) fn schedule(self: &Arc<Self>, jobs: &Scheduler) {
        let (for_folding, for_detail, for_sharing) = (self.clone(), self.clone(), self.clone());
        folder::clear_gauges();
        jobs.run("fold", move || Folding::new(&for_folding));
        jobs.run("old-clicks", move || Repeated(for_detail.clone(), Self::remove_old_detail));
        jobs.run("old-shared-reports", move || Repeated(for_sharing.clone(), Self::remove_expired));
    }
}

impl Feature for Stats {
    fn shared(&self) -> &Shared {
        &self.shared
    }
}
