//! Statistics over a period, for one link or for many. An answer is whole, or else it is refused.

use std::{collections::BTreeSet, ops::RangeInclusive, time::Duration};

use foldhash::HashMap;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use linklet_core::{
    links::{Code, Link, LinkId},
    stats::{Day, List},
};
use tokio::time::Instant;

use super::{
    Stats,
    period::Period,
    sums::{Report, Sums},
};
use crate::{
    context::Context,
    counts::again_if_moved,
    failure::{Failure, Result},
    links::Search,
};

pub enum Subject {
    One(Code),
    /// All that a list by owner, domain and tag would give.
    Many(Box<Search>),
}

const TURN_WAIT: Duration = Duration::from_secs(10);
/// Up to this many links are listed. Among more, it is quicker to start from those that were clicked.
const FEW_LINKS: usize = 2000;
const MAX_LINKS: usize = 100_000;
const LISTING_TIME: Duration = Duration::from_secs(5);
const MAX_BUCKETS: u64 = 500_000;
const MAX_REFERRERS: usize = 200_000;
const BUCKETS_PER_CALL: usize = 6000;
const LINKS_PER_CALL: usize = 2000;
const CALLS_AT_ONCE: usize = 3;

impl Stats {
    pub async fn report(&self, cx: &Context, subject: Subject, period: &Period) -> Result<Report> {
        let is_one = matches!(subject, Subject::One(_));
        let (links, _turn) = match subject {
            Subject::One(code) => (vec![self.links.readable(cx, &code).await?], None),
            Subject::Many(search) => {
                self.links.owner_to_list(cx, &search.whose)?;
                let turn = self.reports.take(cx, 1, TURN_WAIT).await?;
                (self.links_to_report(cx, *search, *period.utc_days().start()).await?, Some(turn))
            }
        };
        let (sums, damaged) = again_if_moved(|| self.add_up(&links, period)).await?;
        let codes: HashMap<_, _> = links.into_iter().map(|link| (link.id, link.code)).collect();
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
        let owner = self.links.owner_to_list(cx, &search.whose)?;
        let clicked = || self.counts.clicked_since(owner.as_ref(), since, MAX_LINKS);
        if page.next.is_some()
            && let Some(codes) = again_if_moved(clicked).await?
        {
            let (codes, matches) = (Vec::from_iter(codes), self.links.matcher(cx, &search));
            let reads: Vec<_> = codes
                .chunks(LINKS_PER_CALL)
                .map(|codes| self.links.store.outlines(codes))
                .collect();
            let (mut reads, mut clicked) =
                (stream::iter(reads).buffer_unordered(CALLS_AT_ONCE), Vec::new());
            let is_wanted = |link: &Link| matches(link) && (owner.is_none() || link.owner == owner);
            while let Some(links) = reads.try_next().await? {
                clicked.extend(links.into_iter().filter(is_wanted).map(bare));
            }
            return Ok(clicked);
        }
        let (mut links, started) = (Vec::from_iter(page.links.drain(..).map(bare)), Instant::now());
        while let Some(next) = page.next {
            if links.len() >= MAX_LINKS || started.elapsed() >= LISTING_TIME {
                return Err(Failure::TooWide(format!(
                    "Over {MAX_LINKS} of these links were clicked since the period began. Ask about a tag, or \
                     begin the period later."
                )));
            }
            page = self.links.find(cx, Search { before: Some(next), ..search.clone() }).await?;
            links.extend(page.links.drain(..).map(bare));
        }
        Ok(links)
    }

    /// Also gives the links whose statistics cannot be read.
    async fn add_up<'a>(
        &self,
        links: &[Link],
        period: &'a Period,
    ) -> Result<(Sums<'a>, BTreeSet<LinkId>)> {
        let (mut sums, mut damaged) = (Sums::new(period), BTreeSet::new());
        // A store purges in its own time, and an answer must not depend on how far it has come.
        let (first, last) = period.utc_days().into_inner();
        let kept_from = self.kept_from(first).unwrap_or(first);
        let length = (last.number() - first.number() + 1).max(1) as usize;
        if (links.len() * length) as u64 > MAX_BUCKETS {
            self.refuse_too_many_buckets(links, &(kept_from..=last)).await?;
        }
        for links in links.chunks(LINKS_PER_CALL) {
            let (links, ids): (Vec<_>, Vec<_>) = links.iter().map(|link| (link, link.id)).unzip();
            let (unfolded, mut clicked) = (self.counts.unfolded(&links).await?, Vec::new());
            for (id, totals) in self.counts.totals_with(&unfolded, &ids).await? {
                damaged.extend(totals.is_none().then_some(id));
                clicked.extend(totals.filter(|it| !it.is_empty()).map(|_| id));
            }
            let chunks = clicked.chunks((BUCKETS_PER_CALL / length).max(1));
            let read = |ids| self.counts.buckets_with(&unfolded, ids, first..=last).boxed();
            let reads: Vec<_> = chunks.map(read).collect();
            let mut reads = stream::iter(reads).buffer_unordered(CALLS_AT_ONCE);
            while let Some(found) = reads.try_next().await? {
                for (id, day, bucket) in found {
                    let Some(bucket) = bucket else {
                        damaged.insert(id);
                        continue;
                    };
                    sums.add_without_detail(id, day, bucket.without_detail());
                    if day >= kept_from {
                        sums.add(id, day, &bucket);
                    }
                }
                if sums.referrers() > MAX_REFERRERS {
                    return Err(Failure::TooWide(format!(
                        "These links had over {MAX_REFERRERS} referrers. {NARROW_IT}"
                    )));
                }
            }
        }
        Ok((sums, damaged))
    }

    async fn refuse_too_many_buckets(
        &self,
        links: &[Link],
        days: &RangeInclusive<Day>,
    ) -> Result<()> {
        let mut count = 0;
        for links in links.chunks(LINKS_PER_CALL) {
            let ids: Vec<_> = links.iter().map(|link| link.id).collect();
            count += self.counts.store.count_buckets(&ids, days.clone()).await?;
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

/// A report may hold a great many links, and needs no more of them than this.
fn bare(link: Link) -> Link {
    Link { tags: Vec::new(), ..link.into_outline() }
}

const NARROW_IT: &str = "Ask about a shorter period, or about a tag.";
