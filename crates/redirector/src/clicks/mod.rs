//! Notes clicks in memory. A visit appends to a list of its thread's, and never waits for the store.

mod announcer;
mod backlog;
mod round;
mod visitor;
mod writer;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use linklet_core::{
    Time,
    links::{Code, Route},
    stats::{Fingerprint, Key, Quarter},
};
use metrics::{Counter, counter};
use parking_lot::Mutex;

pub(crate) use self::{visitor::Visitor, writer::Writer};

/// The clicks since the last round.
pub(crate) struct Pending {
    lists: [List; LISTS],
    dropped: Counter,
}

/// Alone in its line of the processor's cache.
#[derive(Default)]
#[repr(align(128))]
struct List(Mutex<Vec<Click>>);

struct Click {
    key: Key,
    /// As it was visited, which for an alias may be in any case.
    code: Code,
    is_alias: bool,
    quarter: Quarter,
    visitor: Visitor,
    who: Option<Fingerprint>,
}

const LISTS: usize = 16;
/// Several seconds of all that a thread can answer, in 64 MB.
const LIST_LIMIT: usize = 500_000;

impl Pending {
    pub(crate) fn new() -> Self {
        let dropped = counter!("linklet_clicks_dropped_total", "what" => "click");
        Self { lists: Default::default(), dropped }
    }

    pub(crate) fn count(
        &self,
        (route, code): (&Route, Code),
        visitor: Visitor,
        who: Option<Fingerprint>,
        now: Time,
    ) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));

        let (key, quarter) = (Key { owner: route.owner, link: route.id }, Quarter::of(now));
        let mut list = self.lists[THREAD.with(|number| number % LISTS)].0.lock();
        if list.len() < LIST_LIMIT {
            list.push(Click { key, code, is_alias: route.is_alias, quarter, visitor, who });
        } else {
            self.dropped.increment(1);
        }
    }

    fn len(&self) -> usize {
        self.lists.iter().map(|list| list.0.lock().len()).sum()
    }

    /// Swaps the lists for empty ones, whose room the next clicks use.
    fn swap(&self, empty: &mut [Vec<Click>; LISTS]) {
        for (list, empty) in self.lists.iter().zip(empty) {
            std::mem::swap(&mut *list.0.lock(), empty);
        }
    }
}
