//! Statistics over a period, for one link or for many. An answer is whole, or else it is refused.

use std::{
    collections::{BTreeSet, HashMap},
    ops::RangeInclusive,
    time::Duration,
};

use futures_util::{FutureExt, StreamExt, stream};
use linklet_core::{
    links::{Code, Link, LinkId},
    stats::{Day, List},
    store::StoreError,
};
use tokio::time::{Instant, timeout};

use super::{
    Stats,
    period::Period,
    sums::{Report, Sums},
};
use crate::{
    context::Context,
    failure::{Failure, Result},
    links::Search,
};

pub enum Subject {
    One(Code),
    /// All that a list would give.
    Many(Box<Search>),
}

const TURN_WAIT: Duration = Duration::from_secs(10);
/// Up to this many links are listed. Among more, it is quicker to start from those that were clicked.
const FEW_LINKS: usize = 2000;
const MAX_LINKS: usize = 100_000;
const LISTING_TIME: Duration = Duration::from_secs(5);
const MAX_BUCKETS: u64 = 500_000;
const MAX_REFERRERS: usize = 200_000;
const BUCKETS_PER_CALL: usize = 10_000;
const LINKS_PER_CALL: usize = 2000;
const CALLS_AT_ONCE: usize = 2;

impl Stats {
    pub async fn report(&self, cx: &Context, subject: Subject, period: &Period) -> Result<Report> {
        let is_one = matches!(subject, Subject::One(_));
        let (links, _turn) = match subject {
            Subject::One(code) => (vec![self.links.readable(cx, &code).await?], None),
            Subject::Many(search) => {
                self.links.owner_to_list(cx, &search.whose)?;
                let busy = |_| StoreError::Unavailable("too many reports are being made".into());
                let turn = timeout(TURN_WAIT, self.reports.acquire()).await.map_err(busy)?;
                (self.links_to_report(cx, *search, *period.utc_days().start()).await?, Some(turn))
            }
        };
        let codes: HashMap<_, _> = links.into_iter().map(|link| (link.id, link.code)).collect();
        let (sums, damaged) =
            self.add_up(&codes.keys().copied().collect::<Vec<_>>(), period).await?;
        if is_one && !damaged.is_empty() {
            return Err(Failure::Damaged("statistics"));
        }
        let mut report = sums.into_report(&codes);
        report.damaged = damaged.iter().filter_map(|id| codes.get(id).cloned()).collect();
        report.kept_from = self.kept_from(*period.utc_days().start());
        if !is_one {
            report.lists[List::Targets as usize].clear();
        }
        Ok(report)
    }

    /// At least those that the search finds and that were clicked since that day.
    async fn links_to_report(
        &self,
        cx: &Context,
        mut search: Search,
        since: Day,
    ) -> Result<Vec<Link>> {
        search.limit = FEW_LINKS;
        let mut page = self.links.find(cx, search.clone()).await?;
        if page.next.is_some()
            && let Some(mut clicked) = self.store.links_clicked_since(since, MAX_LINKS).await?
        {
            let (owner, matches) =
                (self.links.owner_to_list(cx, &search.whose)?, self.links.matcher(cx, &search));
            clicked.retain(|link| matches(link) && (owner.is_none() || link.owner == owner));
            return Ok(clicked);
        }
        let (mut links, started) = (std::mem::take(&mut page.links), Instant::now());
        while let Some(next) = page.next {
            if links.len() >= MAX_LINKS || started.elapsed() >= LISTING_TIME {
                return Err(Failure::TooWide(format!(
                    "Over {MAX_LINKS} links were clicked since the period began, and yours are too many to \
                     look through. Ask about a tag, or begin the period later."
                )));
            }
            page = self.links.find(cx, Search { before: Some(next), ..search.clone() }).await?;
            links.append(&mut page.links);
        }
        Ok(links)
    }

    /// Also gives the links whose statistics cannot be read.
    async fn add_up<'a>(
        &self,
        ids: &[LinkId],
        period: &'a Period,
    ) -> Result<(Sums<'a>, BTreeSet<LinkId>)> {
        let (mut sums, mut damaged, mut clicked) = (Sums::new(period), BTreeSet::new(), Vec::new());
        for ids in ids.chunks(LINKS_PER_CALL) {
            for (id, totals) in self.store.totals(ids).await? {
                damaged.extend(totals.is_none().then_some(id));
                clicked.extend(totals.filter(|it| !it.is_empty()).map(|_| id));
            }
        }
        // A store purges in its own time, and an answer must not depend on how far it has come.
        let (first, last) = period.utc_days().into_inner();
        let (days, kept_from) = (first..=last, self.kept_from(first).unwrap_or(first));
        let length = (last.number() - first.number() + 1).max(1) as usize;
        if (clicked.len() * length) as u64 > MAX_BUCKETS {
            self.refuse_too_many_buckets(&clicked, &(kept_from..=last)).await?;
        }
        let chunks = clicked.chunks((BUCKETS_PER_CALL / length).clamp(1, LINKS_PER_CALL));
        let reads: Vec<_> =
            chunks.map(|ids| self.store.buckets(ids, days.clone()).boxed()).collect();
        let mut reads = stream::iter(reads).buffer_unordered(CALLS_AT_ONCE);
        while let Some(found) = reads.next().await {
            for (id, day, bucket) in found? {
                match bucket {
                    Some(bucket) => {
                        sums.add_without_detail(id, day, bucket.without_detail());
                        if day >= kept_from {
                            sums.add(id, day, &bucket);
                        }
                    }
                    None => drop(damaged.insert(id)),
                }
            }
            if sums.referrers() > MAX_REFERRERS {
                return Err(Failure::TooWide(format!(
                    "These links had over {MAX_REFERRERS} referrers. {NARROW_IT}"
                )));
            }
        }
        Ok((sums, damaged))
    }

    async fn refuse_too_many_buckets(
        &self,
        ids: &[LinkId],
        days: &RangeInclusive<Day>,
    ) -> Result<()> {
        let mut count = 0;
        for ids in ids.chunks(LINKS_PER_CALL) {
            count += self.store.count_buckets(ids, days.clone()).await?;
            if count > MAX_BUCKETS {
                let why = format!(
                    "Together these links had clicks on over {MAX_BUCKETS} days. {NARROW_IT}"
                );
                return Err(Failure::TooWide(why));
            }
        }
        Ok(())
    }

    /// The first day that is still kept in detail, if `first` is not.
    fn kept_from(&self, first: Day) -> Option<Day> {
        let first_kept = (0..).map(|days| first.plus(days)).find(|&day| self.keeps_detail_of(day));
        first_kept.filter(|day| *day > first)
    }

    pub(crate) fn keeps_detail_of(&self, day: Day) -> bool {
        day.purge_time(self.stats_retention).is_none_or(|time| time > self.shared.now())
    }
}

const NARROW_IT: &str = "Ask about a shorter period, or about a tag.";
