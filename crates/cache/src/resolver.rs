//! Finds the route for a visit: memory, then Redis, then the store, filling on the way back.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use linklet_core::{
    Time,
    links::{Code, Route, Routes},
    store::StoreError,
};
use metrics::{Counter, counter};
use tokio::{sync::Semaphore, time::timeout};

use crate::{
    KnownStore, Memory, Redis, Unresolved,
    single_flight::{Leader, SingleFlight},
};

pub struct Resolver {
    pub(crate) memory: Arc<Memory>,
    pub(crate) redis: Option<Redis>,
    pub(crate) store: Arc<dyn Routes>,
    known_store: Arc<KnownStore>,
    /// Kept by the change feed, which asks the store several times a second.
    pub(crate) store_is_down: AtomicBool,
    /// Set by the feed's poll, for its repair pass.
    pub(crate) redis_missed_a_change: AtomicBool,
    lookups_waited: AtomicBool,
    in_flight: SingleFlight<Lookup>,
    refreshes: Arc<Semaphore>,
    memory_hits: Counter,
    redis_hits: Counter,
    store_reads: Counter,
}

/// How far a lookup may go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Caches,
    Store,
}

type Lookup = Result<Option<Route>, Unresolved>;

const DEADLINE: Duration = Duration::from_millis(1900);
/// A store that takes longer is out, and an unrepaired Redis is asked while there is still time.
const STORE_PATIENCE: Duration = Duration::from_millis(1500);
/// A lookup that takes longer has waited for other work.
const SLOW_LOOKUP: Duration = Duration::from_millis(250);
/// Few, so that refreshing never keeps a visitor with nothing cached waiting.
const REFRESHES: usize = 16;

impl Resolver {
    pub fn new(
        memory: Arc<Memory>,
        redis: Option<Redis>,
        store: Arc<dyn Routes>,
        known_store: Arc<KnownStore>,
    ) -> Arc<Self> {
        let tier = |name| counter!("linklet_lookups_total", "tier" => name);
        Arc::new(Self {
            memory,
            redis,
            store,
            known_store,
            store_is_down: AtomicBool::new(false),
            redis_missed_a_change: AtomicBool::new(false),
            lookups_waited: AtomicBool::new(false),
            in_flight: SingleFlight::new(),
            refreshes: Arc::new(Semaphore::new(REFRESHES)),
            memory_hits: tier("memory"),
            redis_hits: tier("redis"),
            store_reads: tier("store"),
        })
    }

    /// The path of nearly every visit. A stale entry is served, and refreshed behind the request.
    pub fn in_memory(self: &Arc<Self>, code: &Code, now: Time) -> Option<Route> {
        let entry = self.memory.get(code)?;
        if entry.refresh_at <= now {
            self.refresh(code, now);
        }
        let Some(route) = entry.route else {
            return self.in_memory(&code.lower_case()?, now).filter(|route| route.is_alias);
        };
        if route.is_free {
            return None;
        }
        self.memory_hits.increment(1);
        Some(route)
    }

    /// Whether the store was slow to answer a lookup, or failed to, since this was last asked.
    pub fn have_lookups_waited(&self) -> bool {
        self.lookups_waited.swap(false, Ordering::Relaxed)
    }

    /// Looks for exactly `code`, and only after a true miss for an alias that it is a case variant of.
    pub async fn resolve(self: &Arc<Self>, code: &Code, reach: Reach) -> Lookup {
        let in_either_case = async {
            let known_variant = self.memory.get(code).is_some_and(|entry| entry.route.is_none());
            if !known_variant && let Some(route) = self.exactly(code, reach).await? {
                return Ok(Some(route));
            }
            let Some(lower) = code.lower_case() else { return Ok(None) };
            let alias = self.exactly(&lower, reach).await?.filter(|route| route.is_alias);
            if alias.is_some() && !known_variant {
                self.memory.remember_case_variant(code);
            }
            Ok(alias)
        };
        timeout(DEADLINE, in_either_case).await.unwrap_or(Err(Unresolved))
    }

    async fn exactly(self: &Arc<Self>, code: &Code, reach: Reach) -> Lookup {
        if reach == Reach::Caches {
            return self.in_caches(code).await.map(Some).ok_or(Unresolved);
        }
        // A lookup that was already under way may have begun before the link was made. So if we
        // only joined it and it found nothing, we look once more.
        let (answer, led) = self.share_lookup(code).await;
        if answer == Ok(None) && !led { self.share_lookup(code).await.0 } else { answer }
    }

    async fn share_lookup(self: &Arc<Self>, code: &Code) -> (Lookup, bool) {
        let (answer, leader) = self.in_flight.join(code);
        let led = leader.is_some();
        if let Some(leader) = leader {
            // Another lookup may have finished since the caller looked.
            match self.in_memory(code, Time::now()) {
                Some(route) => leader.finish(Ok(Some(route))),
                None => drop(tokio::spawn(self.clone().look_up(code.clone(), leader))),
            }
        }
        (answer.await.unwrap_or(Err(Unresolved)), led)
    }

    fn refresh(self: &Arc<Self>, code: &Code, now: Time) {
        let Ok(permit) = self.refreshes.clone().try_acquire_owned() else { return };
        let (_, Some(leader)) = self.in_flight.join(code) else { return };
        self.memory.postpone(code, now);
        let lookup = self.clone().look_up(code.clone(), leader);
        tokio::spawn(async move {
            lookup.await;
            drop(permit);
        });
    }

    async fn look_up(self: Arc<Self>, code: Code, leader: Leader<Lookup>) {
        let redis_first = self.redis_comes_first();
        if redis_first && let Some(route) = self.in_redis(&code).await {
            return leader.finish(Ok(Some(route)));
        }
        self.store_reads.increment(1);
        let asked_at = Time::now();
        let mut read = self.store.route(&code);
        let early = timeout(STORE_PATIENCE, &mut read).await.ok();
        if early.is_none()
            && !redis_first
            && let Some(route) = self.in_redis(&code).await
        {
            return leader.finish(Ok(Some(route)));
        }
        let found = match early {
            Some(found) => found,
            None => read.await,
        };
        if matches!(found, Err(StoreError::Unavailable(_))) || asked_at + SLOW_LOOKUP < Time::now()
        {
            self.lookups_waited.store(true, Ordering::Relaxed);
        }
        match found {
            Ok(Some(route)) if !route.is_free => {
                let route = self.memory.fill(&code, route, false);
                leader.finish(Ok(Some(route.clone()).filter(|it| !it.is_free)));
                if let Some(redis) = &self.redis {
                    let _ = redis.put(&[(&code, &route)], asked_at).await;
                }
            }
            // A database that holds no store cannot say that a link is missing.
            Ok(_) if !self.known_store.is_absent() => {
                match self.memory.get(&code) {
                    Some(entry) if entry.route.is_none() => {
                        self.memory.remember_case_variant(&code)
                    }
                    Some(_) => self.memory.forget(&code),
                    None => {}
                }
                leader.finish(Ok(None));
            }
            _ => {
                let last_resort = if redis_first { None } else { self.in_redis(&code).await };
                leader.finish(last_resort.map(Some).ok_or(Unresolved));
            }
        }
    }

    /// A Redis that may have missed changes is asked only when the store cannot be.
    fn redis_comes_first(&self) -> bool {
        let store_is_down = || self.store_is_down.load(Ordering::Relaxed);
        self.redis.as_ref().is_some_and(|redis| redis.is_trusted() || store_is_down())
    }

    async fn in_caches(self: &Arc<Self>, code: &Code) -> Option<Route> {
        match self.in_memory(code, Time::now()) {
            None if self.redis_comes_first() => self.in_redis(code).await,
            remembered => remembered,
        }
    }

    async fn in_redis(&self, code: &Code) -> Option<Route> {
        let redis = self.redis.as_ref()?;
        let found = redis.get(code).await?;
        self.redis_hits.increment(1);
        let route = self.memory.fill(code, found, !redis.is_trusted());
        (!route.is_free).then_some(route)
    }
}
