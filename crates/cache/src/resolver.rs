//! Finds the route for a visit: memory, then Redis, then the store, filling on the way back.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use linklet_core::{
    Code, Route, Time,
    store::{Routes, StoreError},
};
use metrics::{Counter, counter};
use tokio::{sync::Semaphore, time::timeout};

use crate::{
    Memory, Redis,
    flights::{Flights, Pilot},
};

pub struct Resolver {
    pub(crate) memory: Arc<Memory>,
    pub(crate) redis: Option<Redis>,
    pub(crate) store: Arc<dyn Routes>,
    /// Kept by the change feed, which asks the store several times a second.
    pub(crate) store_is_down: AtomicBool,
    flights: Flights<Lookup>,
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

/// Whether the link exists is not known. An outage is never a 404.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Unresolved;

type Lookup = Result<Option<Arc<Route>>, Unresolved>;

const DEADLINE: Duration = Duration::from_millis(1900);
/// Few, so that refreshing never keeps a visitor with nothing cached waiting.
const REFRESHES: usize = 16;

impl Resolver {
    pub fn new(memory: Arc<Memory>, redis: Option<Redis>, store: Arc<dyn Routes>) -> Arc<Self> {
        let tier = |name| counter!("linklet_lookups_total", "tier" => name);
        Arc::new(Self {
            memory,
            redis,
            store,
            store_is_down: AtomicBool::new(false),
            flights: Flights::new(),
            refreshes: Arc::new(Semaphore::new(REFRESHES)),
            memory_hits: tier("memory"),
            redis_hits: tier("redis"),
            store_reads: tier("store"),
        })
    }

    /// The path of nearly every visit. A stale entry is served, and refreshed behind the request.
    pub fn remembered(self: &Arc<Self>, code: &Code, now: Time) -> Option<Arc<Route>> {
        let entry = self.memory.get(code)?;
        if entry.refresh_at <= now {
            self.refresh(code, now);
        }
        let Some(route) = entry.route else {
            return self.remembered(&code.lower_case()?, now).filter(|route| route.is_alias);
        };
        if route.is_purged(now) {
            return None;
        }
        self.memory_hits.increment(1);
        Some(route)
    }

    /// Looks for exactly `code`, and only after a true miss for an alias in another spelling.
    pub async fn resolve(self: &Arc<Self>, code: &Code, reach: Reach) -> Lookup {
        let either_spelling = async {
            let known_spelling = self.memory.get(code).is_some_and(|entry| entry.route.is_none());
            if !known_spelling && let Some(route) = self.exactly(code, reach).await? {
                return Ok(Some(route));
            }
            let Some(lower) = code.lower_case() else { return Ok(None) };
            let alias = self.exactly(&lower, reach).await?.filter(|route| route.is_alias);
            if alias.is_some() && !known_spelling {
                self.memory.remember_spelling(code);
            }
            Ok(alias)
        };
        timeout(DEADLINE, either_spelling).await.unwrap_or(Err(Unresolved))
    }

    async fn exactly(self: &Arc<Self>, code: &Code, reach: Reach) -> Lookup {
        if reach == Reach::Caches {
            return self.in_caches(code).await.map(Some).ok_or(Unresolved);
        }
        // A lookup that was already under way may have begun before the link was made. Its miss
        // is therefore not ours, and we take the next one.
        let (answer, led) = self.share_lookup(code).await;
        if answer == Ok(None) && !led { self.share_lookup(code).await.0 } else { answer }
    }

    async fn share_lookup(self: &Arc<Self>, code: &Code) -> (Lookup, bool) {
        let (flight, pilot) = self.flights.join(code);
        let led = pilot.is_some();
        if let Some(pilot) = pilot {
            // Another flight may have landed since the caller looked.
            match self.remembered(code, Time::now()) {
                Some(route) => pilot.land(Ok(Some(route))),
                None => drop(tokio::spawn(self.clone().look_up(code.clone(), pilot))),
            }
        }
        (flight.await.unwrap_or(Err(Unresolved)), led)
    }

    fn refresh(self: &Arc<Self>, code: &Code, now: Time) {
        let Ok(place) = self.refreshes.clone().try_acquire_owned() else { return };
        let (_, Some(pilot)) = self.flights.join(code) else { return };
        self.memory.postpone(code, now);
        let lookup = self.clone().look_up(code.clone(), pilot);
        tokio::spawn(async move {
            lookup.await;
            drop(place);
        });
    }

    async fn look_up(self: Arc<Self>, code: Code, pilot: Pilot<Lookup>) {
        let redis_first = self.redis_comes_first();
        if redis_first && let Some(route) = self.in_redis(&code).await {
            return pilot.land(Ok(Some(route)));
        }
        self.store_reads.increment(1);
        let asked_at = Time::now();
        match self.store.route(&code).await {
            Ok(Some(route)) if !route.is_purged(asked_at) => {
                let route = self.memory.fill(&code, route, false);
                pilot.land(Ok(Some(route.clone())));
                if let Some(redis) = &self.redis {
                    let _ = redis.put(&[(&code, &route)], asked_at).await;
                }
            }
            Ok(_) => {
                match self.memory.get(&code) {
                    Some(entry) if entry.route.is_none() => self.memory.remember_spelling(&code),
                    Some(_) => self.memory.forget(&code),
                    None => {}
                }
                pilot.land(Ok(None));
            }
            Err(error) => {
                if let StoreError::Internal(_) = error {
                    tracing::error!(%error, "a lookup failed");
                }
                let last_resort = if redis_first { None } else { self.in_redis(&code).await };
                pilot.land(last_resort.map(Some).ok_or(Unresolved));
            }
        }
    }

    /// A Redis that may have missed changes is asked only when the store cannot be.
    fn redis_comes_first(&self) -> bool {
        let store_is_down = || self.store_is_down.load(Ordering::Relaxed);
        self.redis.as_ref().is_some_and(|redis| redis.is_trusted() || store_is_down())
    }

    async fn in_caches(self: &Arc<Self>, code: &Code) -> Option<Arc<Route>> {
        match self.remembered(code, Time::now()) {
            None if self.redis_comes_first() => self.in_redis(code).await,
            remembered => remembered,
        }
    }

    async fn in_redis(&self, code: &Code) -> Option<Arc<Route>> {
        let redis = self.redis.as_ref()?;
        let found = redis.get(code).await?;
        self.redis_hits.increment(1);
        let route = self.memory.fill(code, found, !redis.is_trusted());
        (!route.is_purged(Time::now())).then_some(route)
    }
}
