//! Adds the buckets of many links up to one answer.

use foldhash::HashMap;
use linklet_core::{
    links::{Code, Link, LinkId},
    stats::{Bucket, Day, Entry, List, Quarter, Quarters, TargetClicks},
};

use super::{
    lists::{Lists, add, ranked},
    period::Period,
    tags::TagsOfLinks,
};

/// Every figure is for the period.
pub struct Report {
    pub clicks: u64,
    pub bot_clicks: u64,
    pub scans: u64,
    pub visitors: u64,
    /// The start of each point in RFC 3339, its clicks and its bot clicks.
    pub series: Vec<(String, u64, u64)>,
    /// Those that people clicked, the most first.
    pub links: Vec<(Code, u64)>,
    /// The clicks of the links that have each tag, the most first. Empty for one link.
    pub tags: Vec<(String, u64)>,
    /// In the order of [`List::ALL`]. Each adds up to the clicks, and has the most first. That of targets is empty.
    pub lists: [Vec<(String, u64)>; List::ALL.len()],
    /// If it is about one link.
    pub link: Option<Link>,
    /// That link's, the most first.
    pub targets: Vec<TargetClicks>,
    /// False if some clicks were shared out, since the period cuts through a day whose quarters are not known.
    pub lists_are_exact: bool,
    /// No referrer has had more clicks than this beyond those under its name.
    pub referrer_error: u64,
    /// Those of which only the UTC day is known. The lists have them as unknown.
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
    pub(super) lists: Lists,
    clicks_without_detail: u64,
}

impl<'a> Sums<'a> {
    pub(super) fn new(period: &'a Period) -> Self {
        Self {
            period,
            series: vec![(0, 0); period.starts.len()],
            links: HashMap::default(),
            lists: Lists::default(),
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

    /// Says whether the period cuts through its clicks. Its lists then need [`Sums::add_quarters`].
    pub(super) fn add(&mut self, link: LinkId, day: Day, bucket: &Bucket) -> bool {
        for (entry, clicks) in bucket.entries() {
            let (Entry::People(place) | Entry::Bots(place)) = entry else { continue };
            if let Some(point) = self.period.point_at(Quarter::on(day, place)) {
                let (people, bots) = &mut self.series[point];
                add(if matches!(entry, Entry::People(_)) { people } else { bots }, clicks);
            }
        }
        let (inside, outside) = self.inside_and_outside(day, bucket);
        add(self.links.entry(link).or_default(), inside);
        if inside > 0 && outside == 0 {
            self.lists.add(day, bucket);
        }
        inside > 0 && outside > 0
    }

    /// `bucket` is the whole day.
    pub(super) fn add_quarters(&mut self, day: Day, bucket: &Bucket, quarters: &Quarters) {
        let mut rest = bucket.clone();
        for (quarter, part) in quarters.of_day(day) {
            if self.period.point_at(*quarter).is_some() {
                self.lists.add(day, part);
            }
            rest.take_away(part);
        }
        if let (inside @ 1.., outside) = self.inside_and_outside(day, &rest) {
            self.lists.add_share(&rest, inside, inside.saturating_add(outside));
        }
    }

    /// The clicks of people that have a time.
    fn inside_and_outside(&self, day: Day, bucket: &Bucket) -> (u64, u64) {
        let (mut inside, mut outside) = (0, 0);
        for (entry, clicks) in bucket.entries() {
            if let Entry::People(place) = entry {
                let is_inside = self.period.point_at(Quarter::on(day, place)).is_some();
                add(if is_inside { &mut inside } else { &mut outside }, clicks);
            }
        }
        (inside, outside)
    }

    pub(super) fn into_report(
        self,
        codes: &HashMap<LinkId, Code>,
        tags: TagsOfLinks,
        link: Option<Link>,
    ) -> Report {
        let total = |part: fn(&(u64, u64)) -> u64| {
            self.series.iter().map(part).fold(0, u64::saturating_add)
        };
        let clicks = total(|point| point.0);
        let links =
            self.links.iter().filter_map(|(id, clicks)| Some((codes.get(id)?.clone(), *clicks)));
        let starts = self.period.starts.iter().map(|start| start.strftime("%FT%T%:z").to_string());
        let with_detail = clicks.saturating_sub(self.clicks_without_detail);
        let Lists { scans, is_apportioned, referrer_error, .. } = self.lists;
        let visitors = self.lists.visitors().min(with_detail);
        let mut lists = self.lists.into_whole(with_detail, self.clicks_without_detail);
        let targets = std::mem::take(&mut lists[List::Targets as usize]).into_iter();
        Report {
            clicks,
            bot_clicks: total(|point| point.1),
            scans: scans.min(with_detail),
            visitors,
            series: starts
                .zip(&self.series)
                .map(|(start, point)| (start, point.0, point.1))
                .collect(),
            links: ranked(links.filter(|(_, clicks)| *clicks > 0)),
            tags: tags.ranked_by(&self.links),
            lists,
            targets: targets
                .filter_map(|row| Some(TargetClicks::of(link.as_ref()?, row)))
                .collect(),
            link,
            lists_are_exact: !is_apportioned,
            referrer_error,
            clicks_without_detail: self.clicks_without_detail,
            kept_from: None,
            damaged: Vec::new(),
        }
    }
}
