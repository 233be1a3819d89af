//! Counts clicks in memory. A visit takes one short lock, and never waits for the store.

mod visitor;
mod writer;

use std::{
    collections::hash_map::Entry,
    hash::{BuildHasher, RandomState},
};

use foldhash::HashMap;
use linklet_core::{Day, LinkId, Ranking, Route, Time};
use metrics::{Counter, counter};
use parking_lot::Mutex;

use self::visitor::Visitor;
pub(crate) use self::{visitor::Classifier, writer::Writer};

/// The clicks that are not yet written. All of one link's are in the same part.
pub(crate) struct Pending {
    parts: Vec<Mutex<Part>>,
    /// So that redirectors come to a link at different moments of their rounds.
    offset: usize,
    dropped_clicks: Counter,
    dropped_referrers: Counter,
}

type Part = HashMap<Click, Count>;

#[derive(PartialEq, Eq, Hash)]
struct Click {
    link: LinkId,
    day: Day,
    visitor: Visitor,
}

struct Count {
    clicks: u64,
    link_version: i64,
    purge_at: Option<Time>,
}

const PARTS: usize = 64;
/// With [`PARTS`], about 900,000 different counts in 100 MB.
const PART_LIMIT: usize = 14_000;

impl Pending {
    pub(crate) fn new() -> Self {
        let dropped = |what| counter!("linklet_clicks_dropped_total", "what" => what);
        Self {
            parts: (0..PARTS).map(|_| Mutex::default()).collect(),
            offset: RandomState::new().hash_one(()) as usize % PARTS,
            dropped_clicks: dropped("click"),
            dropped_referrers: dropped("referrer"),
        }
    }

    pub(crate) fn count(&self, route: &Route, visitor: Visitor, now: Time) {
        let mut click = Click { link: route.id, day: Day::of(now), visitor };
        let mut part = self.parts[route.id.bucket(PARTS)].lock();
        // Made-up referrers get half of the room at most. After that the click counts without one.
        if part.len() >= PART_LIMIT / 2
            && !part.contains_key(&click)
            && let Visitor::Person { referrer, .. } = &mut click.visitor
            && !referrer.is_empty()
        {
            *referrer = Ranking::OTHER.into();
            self.dropped_referrers.increment(1);
        }
        if part.len() >= PART_LIMIT && !part.contains_key(&click) {
            return self.dropped_clicks.increment(1);
        }
        let count = Count { clicks: 1, link_version: route.version, purge_at: route.purge_at };
        match part.entry(click) {
            Entry::Occupied(mut known) => {
                *known.get_mut() = Count { clicks: known.get().clicks + 1, ..count }
            }
            Entry::Vacant(new) => drop(new.insert(count)),
        }
    }

    /// Empties the parts one by one, as the caller comes to each.
    fn drain(&self) -> impl Iterator<Item = Part> {
        let parts = self.parts.iter().cycle().skip(self.offset).take(PARTS);
        parts.map(|part| std::mem::take(&mut *part.lock()))
    }

    fn len(&self) -> usize {
        self.parts.iter().map(|part| part.lock().len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use linklet_core::{Code, Link, Target};
    use metrics_exporter_prometheus::PrometheusBuilder;

    use super::*;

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
        for n in 0..50_000 {
            let referrer = format!("{n}.example").into();
            let visitor =
                Visitor::Person { referrer, device: visitor::Device::Mobile, country: None };
            pending.count(&route, visitor, Time::from_millis(0));
        }
        assert_eq!(pending.len(), PART_LIMIT / 2 + 1);
        assert!(dropped("referrer", 50_000 - PART_LIMIT / 2) && dropped("click", 0));
        assert_eq!(pending.drain().flatten().map(|(_, count)| count.clicks).sum::<u64>(), 50_000);
    }

    #[test]
    fn counts_that_cannot_be_written_stop_at_the_limit() {
        let (pending, dropped) = metered();
        for day in 0..2 * PART_LIMIT as i64 {
            pending.count(&route(1), Visitor::Bot, Time::from_millis(day * 86_400_000));
        }
        assert_eq!(pending.len(), PART_LIMIT);
        assert!(dropped("click", PART_LIMIT));
    }
}
