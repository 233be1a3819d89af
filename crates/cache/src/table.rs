//! A map from codes to routes that is bounded in bytes, and made for few misses in the processor's cache.
//!
//! A bucket is one pointer, and an entry is one allocation with the code, the route and the target.
//! A new entry waits in a small queue, and reaches the large one only if it is used meanwhile. So a scan
//! pushes out nothing that is in use. This is S3-FIFO, without its memory of evicted keys.

use std::{
    collections::{HashSet, VecDeque},
    hash::BuildHasher,
    sync::atomic::{AtomicI64, AtomicU8, Ordering::Relaxed},
};

use foldhash::quality::RandomState;
use hashbrown::HashTable;
use linklet_core::{
    Target, Time,
    links::{Code, Route},
};
use parking_lot::{Mutex, RwLock};
use triomphe::ThinArc;

use crate::weight::weigh;

pub(crate) struct Table {
    shards: [RwLock<HashTable<Held>>; SHARDS],
    hasher: RandomState,
    /// Every write holds this lock.
    queues: Mutex<Queues>,
    pub(crate) max_bytes: u64,
}

#[derive(Clone)]
pub(crate) struct Entry {
    /// `None` marks a case variant: it names no link itself, and leads to the alias in lower case.
    pub(crate) route: Option<Route>,
    pub(crate) refresh_at: Time,
}

/// Its bytes are the code and then the target.
struct Held(ThinArc<Fields, u8>);

struct Fields {
    /// With an empty target.
    route: Option<Route>,
    refresh_at: AtomicI64,
    weight: u32,
    code_length: u16,
    uses: AtomicU8,
}

/// They hold the hashes of the codes, oldest first.
#[derive(Default)]
struct Queues {
    small: VecDeque<u64>,
    large: VecDeque<u64>,
    bytes: u64,
    /// How many places those have kept that were removed.
    removed: usize,
}

const SHARDS: usize = 64;
/// An entry that is no longer used goes after so many more rounds of the large queue.
const MAX_USES: u8 = 3;

impl Table {
    pub(crate) fn new(max_bytes: u64) -> Self {
        let shards = std::array::from_fn(|_| RwLock::default());
        Self { shards, hasher: RandomState::default(), queues: Mutex::default(), max_bytes }
    }

    pub(crate) fn get(&self, code: &Code) -> Option<Entry> {
        self.with(code, |held| {
            let uses = held.fields().uses.load(Relaxed);
            if uses < MAX_USES {
                held.fields().uses.store(uses + 1, Relaxed);
            }
            held.entry()
        })
    }

    /// It does not count as a use.
    pub(crate) fn peek(&self, code: &Code) -> Option<Entry> {
        self.with(code, Held::entry)
    }

    pub(crate) fn refresh_at(&self, code: &Code, time: Time) {
        self.with(code, |held| held.fields().refresh_at.store(time.millis(), Relaxed));
    }

    /// One that replaces another takes its place in the queues.
    pub(crate) fn insert(&self, code: &Code, entry: Entry) {
        let (hash, new) = (self.hash(code.as_str().as_bytes()), Held::new(code, entry));
        let mut queues = self.queues.lock();
        queues.bytes += u64::from(new.fields().weight);
        let mut shard = self.shard(hash).write();
        if let Some(old) = shard.find_mut(hash, |it| it.code() == new.code()) {
            new.fields().uses.store(old.fields().uses.load(Relaxed), Relaxed);
            queues.bytes -= u64::from(std::mem::replace(old, new).fields().weight);
        } else {
            shard.insert_unique(hash, new, |it| self.hash(it.code()));
            queues.small.push_back(hash);
        }
        drop(shard);
        while queues.bytes > self.max_bytes && self.age_oldest(&mut queues) {}
    }

    /// Its place in a queue stays, until half of all places are such.
    pub(crate) fn remove(&self, code: &Code) {
        let (code, mut queues) = (code.as_str().as_bytes(), self.queues.lock());
        let hash = self.hash(code);
        if let Ok(found) = self.shard(hash).write().find_entry(hash, |it| it.code() == code) {
            queues.bytes -= u64::from(found.remove().0.fields().weight);
            queues.removed += 1;
        }
        let Queues { small, large, removed, .. } = &mut *queues;
        if 2 * *removed > small.len() + large.len() {
            let mut seen = HashSet::new();
            let mut is_held = |&hash: &u64| {
                self.shard(hash).read().find(hash, |it| self.hash(it.code()) == hash).is_some()
                    && seen.insert(hash)
            };
            large.retain(&mut is_held);
            small.retain(&mut is_held);
            *removed = 0;
        }
    }

    pub(crate) fn clear(&self) {
        let mut queues = self.queues.lock();
        self.shards.iter().for_each(|shard| *shard.write() = HashTable::new());
        *queues = Queues::default();
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.queues.lock().bytes
    }

    /// Evicts the entry whose turn it is, or gives it another round. It is false if there is none.
    fn age_oldest(&self, Queues { small, large, bytes, .. }: &mut Queues) -> bool {
        let is_small_full = small.len() > large.len() / 10;
        let Some(hash) = if is_small_full { &mut *small } else { &mut *large }.pop_front() else {
            return false;
        };
        let mut shard = self.shard(hash).write();
        if let Ok(found) = shard.find_entry(hash, |it| self.hash(it.code()) == hash) {
            let uses = &found.get().fields().uses;
            if let Some(fewer) = uses.load(Relaxed).checked_sub(1) {
                uses.store(fewer, Relaxed);
                large.push_back(hash);
            } else {
                *bytes -= u64::from(found.remove().0.fields().weight);
            }
        }
        true
    }

    fn with<T>(&self, code: &Code, read: impl FnOnce(&Held) -> T) -> Option<T> {
        let code = code.as_str().as_bytes();
        let hash = self.hash(code);
        self.shard(hash).read().find(hash, |it| it.code() == code).map(read)
    }

    fn hash(&self, code: &[u8]) -> u64 {
        self.hasher.hash_one(code)
    }

    /// By bits that the shard itself does not use.
    fn shard(&self, hash: u64) -> &RwLock<HashTable<Held>> {
        &self.shards[(hash >> 40) as usize % SHARDS]
    }
}

impl Held {
    fn new(code: &Code, Entry { mut route, refresh_at }: Entry) -> Self {
        let weight = weigh(code, route.as_ref()) as u32;
        let take =
            |route: &mut Route| std::mem::replace(&mut route.target, Target::from_stored(""));
        let (code, target) = (code.as_str(), route.as_mut().map(take));
        let bytes = [code, target.as_ref().map_or("", Target::as_str)].concat();
        let (refresh_at, code_length) = (refresh_at.millis().into(), code.len() as u16);
        let fields = Fields { route, refresh_at, weight, code_length, uses: 0.into() };
        Self(ThinArc::from_header_and_slice(fields, bytes.as_bytes()))
    }

    fn fields(&self) -> &Fields {
        &self.0.header.header
    }

    fn code(&self) -> &[u8] {
        &self.0.slice[..self.fields().code_length.into()]
    }

    /// A copy of the target costs less than a count of references, which every visit would write.
    fn entry(&self) -> Entry {
        let Fields { route, refresh_at, code_length, .. } = self.fields();
        let target = str::from_utf8(&self.0.slice[usize::from(*code_length)..]).unwrap_or_default();
        let whole = |it: &Route| Route {
            target: Target::from_stored(target),
            policy: it.policy.clone(),
            ..*it
        };
        Entry {
            route: route.as_ref().map(whole),
            refresh_at: Time::from_millis(refresh_at.load(Relaxed)),
        }
    }
}

#[cfg(test)]
mod tests {
    use linklet_core::links::Link;

    use super::*;

    fn put(table: &Table, name: &str, target: &str) {
        let code = Code::from_stored(name);
        let link =
            Link::new(code.clone(), "1".parse().unwrap(), Target::from_stored(target), Time::now());
        table.insert(&code, Entry { route: Some(link.route()), refresh_at: Time::now() });
    }

    fn target(table: &Table, name: &str) -> Option<String> {
        Some(table.get(&Code::from_stored(name))?.route?.target.to_string())
    }

    #[test]
    fn a_scan_pushes_out_nothing_that_is_in_use_and_the_bytes_stay_bounded() {
        let (table, used) = (Table::new(100_000), (0..200).map(|n| format!("größe{n}")));
        for name in used.clone() {
            put(&table, &name, "old");
            target(&table, &name);
            put(&table, &name, &name);
        }
        for n in 0..10_000 {
            put(&table, &format!("once{n}"), "https://example.com/");
            assert!(table.bytes() <= table.max_bytes);
        }
        assert!(used.clone().all(|name| target(&table, &name) == Some(name)));
        used.chain((0..10_000).map(|n| format!("once{n}")))
            .for_each(|it| table.remove(&Code::from_stored(&it)));
        let queues = table.queues.lock();
        assert_eq!((queues.bytes, queues.small.len() + queues.large.len()), (0, 0));
    }

    #[test]
    fn links_that_come_into_use_take_the_room_of_those_that_went_out_of_it() {
        let table = Table::new(100_000);
        for (set, n) in ["old", "new"].into_iter().flat_map(|set| (0..300).map(move |n| (set, n))) {
            put(&table, &format!("{set}{n}"), "t");
            target(&table, &format!("{set}{n}"));
        }
        assert!((0..300).all(|n| target(&table, &format!("new{n}")).is_some()));
    }
}
