//! Statistics over a period, for one link or for many. An answer is whole, or else it is refused.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use foldhash::HashMap;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use linklet_core::{
    links::{Code, Link, LinkId},
    stats::{Bucket, Day},
};

use super::{
    Stats, TURN_WAIT,
    clicked::{CALLS_AT_ONCE, LINKS_PER_CALL, MAX_LINKS},
    period::Period,
    sums::{Report, Sums},
};
use crate::{
    Places,
    context::Context,
    counts::{Unfolded, again_if_moved},
    failure::{Failure, Result},
    links::Search,
};

pub enum Subject {
    One(Code),
    /// All that a list by owner, domain and tag would give.
    Many(Box<Search>),
}

const MAX_BUCKETS: u64 = 500_000;
const MAX_NAMES: usize = 200_000;
const BUCKETS_PER_CALL: usize = 6000;
/// The size of a day's quarters follows its clicks.
const CLICKS_PER_CALL: u64 = 20_000;

impl Stats {
    pub async fn report(&self, cx: &Context, subject: Subject, period: &Period) -> Result<Report> {
        self.report_in(&self.reports, cx, subject, period).await
    }

    /// A report on many links takes one of `places`.
    pub(super) async fn report_in(
        &self,
        places: &Places,
        cx: &Context,
        subject: Subject,
        period: &Period,
    ) -> Result<Report> {
        let (one, (links, tags), _turn) = match subject {
            Subject::One(code) => {
                let link = self.links.readable(cx, &code).await?;
                (Some(link.clone()), (vec![link], Default::default()), None)
            }
            Subject::Many(search) => {
                self.links.owner_to_list(cx, &search.whose)?;
                let turn = places.take(cx, 1, TURN_WAIT).await?;
                let links = self.clicked_links(cx, *search, *period.utc_days().start()).await?;
                (None, links.ok_or_else(too_many_links)?, Some(turn))
            }
        };
        let (sums, damaged) = again_if_moved(|| self.add_up(&links, period)).await?;
        if one.is_some() && !damaged.is_empty() {
            return Err(Failure::Damaged("statistics"));
        }
        let codes: HashMap<_, _> = links.into_iter().map(|link| (link.id, link.name())).collect();
        let mut report = sums.into_report(&codes, tags, one);
        report.damaged = damaged.iter().filter_map(|id| codes.get(id).cloned()).collect();
        report.kept_from = self.kept_from(*period.utc_days().start());
        Ok(report)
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
                let mut cut = BTreeMap::<_, Vec<_>>::new();
                for (id, day, bucket) in found {
                    let Some(bucket) = bucket else {
                        damaged.insert(id);
                        continue;
                    };
                    sums.add_without_detail(id, day, bucket.without_detail());
                    if day >= kept_from && sums.add(id, day, &bucket) {
                        cut.entry(day).or_default().push((id, bucket));
                    }
                }
                for (day, buckets) in cut {
                    self.add_quarters(&mut sums, &unfolded, day, &buckets).await?;
                }
                if sums.lists.open_names() > MAX_NAMES {
                    return Err(Failure::TooWide(format!(
                        "These links had over {MAX_NAMES} referrers and campaign values. {NARROW_IT}"
                    )));
                }
            }
        }
        Ok((sums, damaged))
    }

    /// For buckets of a day that the period cuts through.
    async fn add_quarters(
        &self,
        sums: &mut Sums<'_>,
        unfolded: &Unfolded,
        day: Day,
        mut left: &[(LinkId, Bucket)],
    ) -> Result<()> {
        while !left.is_empty() {
            let mut clicks = 0;
            let has_room = |(_, bucket): &&(_, Bucket)| {
                clicks = bucket.totals().0.saturating_add(clicks);
                clicks <= CLICKS_PER_CALL
            };
            let some;
            (some, left) = left.split_at(left.iter().take_while(has_room).count().max(1));
            let ids: Vec<_> = some.iter().map(|it| it.0).collect();
            let mut found = self.counts.quarters_with(unfolded, &ids, day..=day).await?;
            for (id, bucket) in some {
                sums.add_quarters(day, bucket, &found.remove(id).unwrap_or_default());
            }
        }
        Ok(())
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

fn too_many_links() -> Failure {
    Failure::TooWide(format!(
        "Over {MAX_LINKS} of these links were clicked since the period began. Ask about a tag, or begin the period later."
    ))
}

const NARROW_IT: &str = "Ask about a shorter period, or about a tag.";
