//! Adds the buckets of many links up to one answer.

use std::cmp::Reverse;

use foldhash::HashMap;
use linklet_core::{
    links::{Code, LinkId},
    stats::{Bucket, Day, Entry, List, Quarter, Sketch},
};

use super::period::Period;

/// Every figure is for the period.
pub struct Report {
    pub clicks: u64,
    pub bot_clicks: u64,
    pub visitors: u64,
    /// The start of each point in RFC 3339, its clicks and its bot clicks.
    pub series: Vec<(String, u64, u64)>,
    /// Those that people clicked, the most first.
    pub links: Vec<(Code, u64)>,
    /// In the order of [`List::ALL`], and each whole, the most first.
    pub lists: [Vec<(String, u64)>; 6],
    /// False if the period cuts through a day's clicks, so that its lists are in or out as a whole.
    pub lists_are_exact: bool,
    /// No referrer has had more clicks than this beyond those under its name.
    pub referrer_error: u64,
    /// Those of which only the UTC day is known. They are in the totals and the series alone.
    pub clicks_without_detail: u64,
    /// Set if the period begins before this day, the first that is still kept in detail.
    pub kept_from: Option<Day>,
    /// Links whose statistics cannot be read, and are left out wholly or in part.
    pub damaged: Vec<Code>,
}

pub(super) struct Sums<'a> {
    period: &'a Period,
    series: Vec<(u64, u64)>,
    links: HashMap<LinkId, u64>,
    lists: [HashMap<String, u64>; 6],
    sketches: HashMap<Day, Sketch>,
    lists_are_exact: bool,
    referrer_error: u64,
    clicks_without_detail: u64,
}

impl<'a> Sums<'a> {
    pub(super) fn new(period: &'a Period) -> Self {
        Self {
            period,
            series: vec![(0, 0); period.starts.len()],
            links: HashMap::default(),
            lists: Default::default(),
            sketches: HashMap::default(),
            lists_are_exact: true,
            referrer_error: 0,
            clicks_without_detail: 0,
        }
    }

    pub(super) fn add_without_detail(
        &mut self,
        link: LinkId,
        day: Day,
        (clicks, bot_clicks): (u64, u64),
    ) {
        if (clicks > 0 || bot_clicks > 0)
            && let Some(point) = self.period.point_on(day)
        {
            add(&mut self.series[point].0, clicks);
            add(&mut self.series[point].1, bot_clicks);
            add(self.links.entry(link).or_default(), clicks);
            add(&mut self.clicks_without_detail, clicks);
        }
    }

    /// Its lists and visitors cannot be parted. They count if the period has half of its clicks or more.
    pub(super) fn add(&mut self, link: LinkId, day: Day, bucket: &Bucket) {
        let (mut inside, mut outside) = (0, 0);
        for (entry, clicks) in bucket.entries() {
            let (Entry::People(place) | Entry::Bots(place)) = entry else { continue };
            match (entry, self.period.point_at(Quarter::on(day, place))) {
                (Entry::People(_), Some(point)) => {
                    add(&mut self.series[point].0, clicks);
                    add(&mut inside, clicks);
                }
                (Entry::People(_), None) => add(&mut outside, clicks),
                (_, Some(point)) => add(&mut self.series[point].1, clicks),
                (_, None) => {}
            }
        }
        add(self.links.entry(link).or_default(), inside);
        self.lists_are_exact &= inside == 0 || outside == 0;
        if inside == 0 || inside < outside {
            return;
        }
        for (entry, clicks) in bucket.entries() {
            let Entry::Named(list, name) = entry else { continue };
            match self.lists[list as usize].get_mut(name) {
                Some(known) => add(known, clicks),
                None => drop(self.lists[list as usize].insert(name.to_owned(), clicks)),
            }
        }
        add(&mut self.referrer_error, bucket.floor);
        let sketch = self.sketches.entry(day).or_default();
        bucket.visitors.iter().for_each(|&mark| sketch.add(mark));
    }

    pub(super) fn referrers(&self) -> usize {
        self.lists[List::Referrers as usize].len()
    }

    pub(super) fn into_report(self, codes: &HashMap<LinkId, Code>) -> Report {
        let total = |part: fn(&(u64, u64)) -> u64| {
            self.series.iter().map(part).fold(0, u64::saturating_add)
        };
        let clicks = total(|point| point.0);
        let links =
            self.links.iter().filter_map(|(id, clicks)| Some((codes.get(id)?.clone(), *clicks)));
        let starts = self.period.starts.iter().map(|start| start.strftime("%FT%T%:z").to_string());
        let visitors: u64 = self.sketches.values().map(Sketch::estimate).sum();
        Report {
            clicks,
            bot_clicks: total(|point| point.1),
            visitors: visitors.min(clicks),
            series: starts
                .zip(&self.series)
                .map(|(start, point)| (start, point.0, point.1))
                .collect(),
            links: ranked(links.filter(|(_, clicks)| *clicks > 0)),
            lists: self.lists.map(ranked),
            lists_are_exact: self.lists_are_exact,
            referrer_error: self.referrer_error,
            clicks_without_detail: self.clicks_without_detail,
            kept_from: None,
            damaged: Vec::new(),
        }
    }
}

fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

fn ranked<T: Ord>(counts: impl IntoIterator<Item = (T, u64)>) -> Vec<(T, u64)> {
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
    counts
}
