//! Counts clicks in memory. A visit takes one short lock, and never waits for the store.

mod announcer;
mod visitor;
mod writer;

use std::hash::{BuildHasher, RandomState};

use foldhash::HashMap;
use linklet_core::{
    Time,
    links::{Code, LinkId, Route},
    stats::{Day, Fingerprint, List, Mark, Quarter, VisitorKey},
};
use metrics::{Counter, counter};
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

pub(crate) use self::{visitor::Visitor, writer::Writer};

/// The clicks that are not yet written. All of one link's are in the same part.
pub(crate) struct Pending {
    parts: Vec<Mutex<Part>>,
    /// So that redirectors come to a link at different moments of their rounds.
    offset: usize,
    /// Those of today and tomorrow, once the writer has had them from the store.
    keys: RwLock<Vec<(Day, VisitorKey)>>,
    dropped_clicks: Counter,
    dropped_referrers: Counter,
}

#[derive(Default)]
struct Part {
    counts: Counts,
    /// Not yet in `counts`. Added together, their misses in the processor's cache overlap.
    latest: Vec<(Click, Count, Option<Fingerprint>)>,
    marks: usize,
}

type Counts = HashMap<Click, Count>;

#[derive(PartialEq, Eq, Hash)]
struct Click {
    link: LinkId,
    quarter: Quarter,
    visitor: Visitor,
}

struct Count {
    clicks: u64,
    /// As it was visited, which for an alias may be in any case.
    code: Code,
    is_alias: bool,
    /// In order.
    visitors: SmallVec<[Mark; 8]>,
}

const PARTS: usize = 64;
/// With [`PARTS`], about 900,000 different counts in 170 MB.
const PART_LIMIT: usize = 14_000;
const ADDED_TOGETHER: usize = 16;
/// While the day's key is not known, as just after the start, this many wait for it in each part.
const WAITING_FOR_KEY: usize = 1024;
/// Of visitors, at two bytes each.
const PART_MARKS: usize = 250_000;

impl Pending {
    pub(crate) fn new() -> Self {
        let dropped = |what| counter!("linklet_clicks_dropped_total", "what" => what);
        Self {
            parts: (0..PARTS).map(|_| Mutex::default()).collect(),
            offset: RandomState::new().hash_one(()) as usize % PARTS,
            keys: RwLock::default(),
            dropped_clicks: dropped("click"),
            dropped_referrers: dropped("referrer"),
        }
    }

    pub(crate) fn count(
        &self,
        (route, code): (&Route, Code),
        visitor: Visitor,
        who: Option<Fingerprint>,
        now: Time,
    ) {
        let quarter = Quarter::of(now);
        let count = Count { clicks: 0, code, is_alias: route.is_alias, visitors: SmallVec::new() };
        let mut part = self.parts[route.id.bucket(PARTS)].lock();
        part.latest.push((Click { link: route.id, quarter, visitor }, count, who));
        if part.latest.len() >= ADDED_TOGETHER
            && (self.has_key(quarter.day()) || part.latest.len() >= WAITING_FOR_KEY)
        {
            self.add_latest(&mut part);
        }
    }

    fn has_key(&self, day: Day) -> bool {
        self.keys.read().iter().any(|(known, _)| *known == day)
    }

    fn is_empty(&self) -> bool {
        self.parts
            .iter()
            .map(Mutex::lock)
            .all(|part| part.counts.is_empty() && part.latest.is_empty())
    }

    fn add_latest<'a>(&self, Part { counts, latest, marks }: &'a mut Part) -> &'a mut Counts {
        let keys = self.keys.read();
        for (mut click, count, who) in latest.drain(..) {
            // Made-up referrers get half of the room at most. After that the click counts without one.
            if counts.len() >= PART_LIMIT / 2
                && !counts.contains_key(&click)
                && let Visitor::Person { referrer, .. } = &mut click.visitor
                && !referrer.is_empty()
            {
                *referrer = List::OTHER.into();
                self.dropped_referrers.increment(1);
            }
            if counts.len() >= PART_LIMIT && !counts.contains_key(&click) {
                self.dropped_clicks.increment(1);
                continue;
            }
            let key = keys.iter().find(|(day, _)| *day == click.quarter.day());

            let known = counts.entry(click).or_insert(count);
            known.clicks += 1;
            if let Some(mark) = key.zip(who).map(|((_, key), who)| key.mark(who))
                && let Err(place) = known.visitors.binary_search(&mark)
                && *marks < PART_MARKS
            {
                known.visitors.insert(place, mark);
                *marks += 1;
            }
        }
        latest.shrink_to(ADDED_TOGETHER);
        counts
    }

    /// Empties the parts one by one, as the caller comes to each.
    fn drain(&self) -> impl Iterator<Item = Counts> {
        self.parts.iter().cycle().skip(self.offset).take(PARTS).map(|part| {
            let mut part = part.lock();
            let counts = std::mem::take(self.add_latest(&mut part));
            part.marks = 0;
            counts
        })
    }

    /// From here on, giving way to other work could end in clicks being dropped.
    fn is_filling_up(&self) -> bool {
        self.len() > PARTS * PART_LIMIT / 4
    }

    fn len(&self) -> usize {
        self.parts.iter().map(|part| self.add_latest(&mut part.lock()).len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use linklet_core::{Target, links::Link};
    use metrics_exporter_prometheus::PrometheusBuilder;

    use super::*;
    use crate::agents::Agents;

    pub(super) fn count(pending: &Pending, route: &Route, visitor: Visitor, millis: i64) {
        pending.count((route, Code::from_stored("k")), visitor, None, Time::from_millis(millis));
    }

    pub(super) fn route(number: usize) -> Route {
        let (id, target) =
            (number.to_string().parse().unwrap(), Target::from_stored("https://example.com/"));
        Link::new(Code::from_stored("k"), id, target, Time::now()).route()
    }

    /// With a way to ask whether its metrics report so many of something as dropped.
    fn metered() -> (Pending, impl Fn(&str, usize) -> bool) {
        let recorder = PrometheusBuilder::new().build_recorder();
        let pending = metrics::with_local_recorder(&recorder, Pending::new);
        (pending, move |what, count| {
            let line = format!("linklet_clicks_dropped_total{{what=\"{what}\"}} {count}\n");
            recorder.handle().render().contains(&line)
        })
    }

    #[test]
    fn referrers_that_are_all_different_fill_no_more_than_their_room_and_lose_no_click() {
        let ((pending, dropped), route) = (metered(), route(1));
        let browser = Agents::new().browser(b"Mozilla/5.0").unwrap();
        for n in 0..50_000 {
            let referrer = format!("{n}.example").into();
            let visitor = Visitor::Person { referrer, browser, country: None, target: None };
            count(&pending, &route, visitor, 0);
        }
        assert_eq!(pending.len(), PART_LIMIT / 2 + 1);
        assert!(dropped("referrer", 50_000 - PART_LIMIT / 2) && dropped("click", 0));
        assert_eq!(pending.drain().flatten().map(|(_, count)| count.clicks).sum::<u64>(), 50_000);
    }

    #[test]
    fn counts_that_cannot_be_written_stop_at_the_limit() {
        let (pending, dropped) = metered();
        for day in 0..2 * PART_LIMIT as i64 {
            count(&pending, &route(1), Visitor::Bot, day * 86_400_000);
        }
        assert_eq!(pending.len(), PART_LIMIT);
        assert!(dropped("click", PART_LIMIT));
    }
}
