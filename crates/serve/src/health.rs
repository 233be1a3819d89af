//! Whether this process is alive, wants traffic, and can reach its store.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header::CACHE_CONTROL},
    response::IntoResponse,
    routing::get,
};
use linklet_cache::Redis;
use linklet_core::{
    Time,
    store::{Position, Store, StoreError},
};
use metrics::gauge;
use serde_json::json;

pub(crate) struct Health {
    redis: Option<Redis>,
    /// Once true, always true. Were readiness to follow the databases, an outage would take away
    /// the very processes that still hold the links.
    has_reached_data: AtomicBool,
    store_is_up: AtomicBool,
    draining: AtomicBool,
}

const PROBE_PAUSE: Duration = Duration::from_millis(500);
/// One slow answer, or a short election, is no outage.
const FAILURES_TO_REPORT: u32 = 3;

impl Health {
    pub(crate) fn new(redis: Option<Redis>) -> Arc<Self> {
        let (has_reached_data, store_is_up, draining) = Default::default();
        Arc::new(Self { redis, has_reached_data, store_is_up, draining })
    }

    pub(crate) fn routes(self: Arc<Self>) -> Router {
        Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(readiness))
            .route("/-/status", get(status))
            .with_state(self)
    }

    pub(crate) fn drain(&self) {
        self.draining.store(true, Relaxed);
    }

    /// Logs the start and the end of each outage. Returns only if the store, out of reach at the
    /// start, turns out to be one that this process must not use.
    pub(crate) async fn watch(&self, store: &dyn Store) -> StoreError {
        let (mut failures, mut format_is_known) = (0, false);
        loop {
            let probe = store.changes(&Position::start_of(Time::now()), 1).await;
            self.has_reached_data.fetch_or(probe.is_ok(), Relaxed);
            let trouble = match probe {
                Ok(page) => page.partial.then(|| "a shard does not answer".to_owned()),
                Err(StoreError::Unavailable(cause)) => Some(cause),
                Err(error) => Some(error.to_string()),
            };
            match trouble {
                None => {
                    if std::mem::take(&mut failures) >= FAILURES_TO_REPORT {
                        tracing::info!("the store is back");
                    }
                    self.store_is_up.store(true, Relaxed);
                }
                Some(cause) => {
                    failures += 1;
                    if failures == FAILURES_TO_REPORT {
                        tracing::warn!(cause, "the store is out of reach");
                        self.store_is_up.store(false, Relaxed);
                    }
                }
            }
            gauge!("linklet_store_up").set(u8::from(self.store_is_up.load(Relaxed)));
            if !format_is_known {
                match store.is_prepared().await {
                    Err(refusal @ StoreError::Refused(_)) => return refusal,
                    prepared => format_is_known = prepared == Ok(true),
                }
            }
            tokio::time::sleep(PROBE_PAUSE).await;
        }
    }
}

async fn readiness(State(health): State<Arc<Health>>) -> impl IntoResponse {
    health
        .has_reached_data
        .fetch_or(health.redis.as_ref().is_some_and(Redis::is_reachable), Relaxed);
    let (status, text) = if health.draining.load(Relaxed) {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else if health.has_reached_data.load(Relaxed) {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "no database has answered yet\n")
    };
    (status, [(CACHE_CONTROL, "no-store")], text)
}

async fn status(State(health): State<Arc<Health>>) -> impl IntoResponse {
    let word = |up| if up { "up" } else { "down" };
    let store_is_up = health.store_is_up.load(Relaxed);
    let cache = health.redis.as_ref().map_or("none", |redis| word(redis.is_reachable()));
    let status = if store_is_up { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (
        status,
        [(CACHE_CONTROL, "no-store")],
        Json(json!({ "store": word(store_is_up), "cache": cache })),
    )
}
