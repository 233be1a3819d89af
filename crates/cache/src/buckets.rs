//! Token buckets. Each is one number: the time at which it will be full again.

use std::{hash::Hash, time::Duration};

use linklet_core::Rate;
use parking_lot::Mutex;
use quick_cache::unsync::Cache;
use tokio::time::Instant;

use crate::Redis;

/// Buckets that all processes share through Redis, and that each keeps for itself without it.
pub struct Buckets {
    redis: Option<Redis>,
    local: LocalBuckets<String>,
}

/// The buckets of the most active clients of this process. A forgotten one is full.
pub struct LocalBuckets<K>(Mutex<Cache<K, Instant>>);

const CLIENTS: usize = 100_000;

impl Buckets {
    pub fn new(redis: Option<Redis>) -> Self {
        Self { redis, local: LocalBuckets::default() }
    }

    /// Takes `cost` tokens, or none and says how long to wait.
    pub async fn take(&self, client: &str, rate: Rate, cost: u32) -> Result<(), Duration> {
        let name = bucket_name(client, rate);
        let shared = self.shared(&name, rate, cost.into()).await;
        let wait = shared.unwrap_or_else(|| self.local.draw(name, rate, cost, false));
        if wait.is_zero() { Ok(()) } else { Err(wait) }
    }

    /// Returns tokens that were taken and not used.
    pub async fn give_back(&self, client: &str, rate: Rate, tokens: u32) {
        let name = bucket_name(client, rate);
        if self.shared(&name, rate, -i64::from(tokens)).await.is_none()
            && let Some(mut full_at) = self.local.0.lock().get_mut(&name)
        {
            *full_at =
                full_at.checked_sub(rate.time_for(tokens.into())).unwrap_or_else(Instant::now);
        }
    }

    async fn shared(&self, name: &str, rate: Rate, cost: i64) -> Option<Duration> {
        self.redis.as_ref()?.take_tokens(name, rate, cost).await
    }
}

/// With the rate in its name, a bucket starts afresh when an admin changes the rate.
fn bucket_name(client: &str, rate: Rate) -> String {
    format!("{client}:{rate}")
}

impl<K: Hash + Eq> LocalBuckets<K> {
    /// Whether a token is left, and if not how long to wait. It takes none.
    pub fn check(&self, client: &K, rate: Rate) -> Result<(), Duration> {
        let full_at = self.0.lock().get(client).copied();
        let debt =
            full_at.map_or(Duration::ZERO, |at| at.saturating_duration_since(Instant::now()));
        let wait = (debt + rate.time_for(1.0)).saturating_sub(rate.period());
        if wait.is_zero() { Ok(()) } else { Err(wait) }
    }

    /// Takes `cost` tokens, or none and says how long to wait. `on_credit` takes them anyway.
    pub fn draw(&self, client: K, rate: Rate, cost: u32, on_credit: bool) -> Duration {
        let (mut buckets, now) = (self.0.lock(), Instant::now());
        let debt =
            buckets.get(&client).map_or(Duration::ZERO, |at| at.saturating_duration_since(now));
        let debt = debt.saturating_add(rate.time_for(cost.into()));
        let wait = debt.saturating_sub(rate.period());
        if wait.is_zero() || on_credit {
            buckets.insert(client, now + debt);
        }
        wait
    }
}

impl<K: Hash + Eq> Default for LocalBuckets<K> {
    fn default() -> Self {
        Self(Mutex::new(Cache::new(CLIENTS)))
    }
}
