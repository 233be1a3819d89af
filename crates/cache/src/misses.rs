//! Slows down a client that keeps asking for what is not there: codes, or keys.

use std::{
    hash::{BuildHasher, Hash, RandomState},
    time::Duration,
};

use linklet_core::{ClientAddress, Rate, links::Code};
use parking_lot::Mutex;
use quick_cache::unsync::Cache;
use tokio::time::Instant;

use crate::LocalBuckets;

/// Only misses are charged, so a whole office behind one address can follow real links freely.
pub struct MissLimit {
    rate: Option<Rate>,
    buckets: LocalBuckets<ClientAddress>,
    /// By the hash of a client and what it asked for: since when, and how often.
    asked: Mutex<Cache<u64, (Instant, u32)>>,
    hasher: RandomState,
}

const REMEMBERED: usize = 100_000;
/// People type an alias in a few ways. Each costs the store a miss, and there may be millions.
const FREE_CASE_VARIANTS: u32 = 8;

impl MissLimit {
    pub fn new(rate: Option<Rate>) -> Self {
        let asked = Mutex::new(Cache::new(REMEMBERED));
        Self { rate, buckets: LocalBuckets::default(), asked, hasher: RandomState::new() }
    }

    /// The error is how long the client should wait.
    pub fn check(&self, client: ClientAddress) -> Result<(), Duration> {
        self.rate.map_or(Ok(()), |rate| self.buckets.check(&client, rate))
    }

    pub fn missed(&self, client: ClientAddress) {
        if let Some(rate) = self.rate {
            self.buckets.draw(client, rate, 1, true);
        }
    }

    /// A scan asks for different codes. The same typo counts once in each period of the rate.
    pub fn missed_code(&self, client: ClientAddress, code: &Code) {
        if self.count((client, "code", code)) == 1 {
            self.missed(client);
        }
    }

    /// For a visit that reached `alias` by typing it in another case.
    pub fn found_by_variant(&self, client: ClientAddress, typed: &Code, alias: &Code) {
        if self.count((client, "code", typed)) == 1
            && self.count((client, "alias", alias)) > FREE_CASE_VARIANTS
        {
            self.missed(client);
        }
    }

    /// How often this has happened in the present period, now included.
    fn count(&self, what: impl Hash) -> u32 {
        let Some(rate) = self.rate else { return 0 };
        let (key, mut asked, now) = (self.hasher.hash_one(what), self.asked.lock(), Instant::now());
        let earlier = asked.get(&key).filter(|(since, _)| now - *since < rate.period());
        let (since, times) =
            earlier.map_or((now, 1), |&(since, times)| (since, times.saturating_add(1)));
        asked.insert(key, (since, times));
        times
    }
}
