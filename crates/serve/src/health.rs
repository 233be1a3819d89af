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
    http::{StatusCode, header::CACHE_CONTROL, request::Parts},
    response::IntoResponse,
    routing::get,
};
use linklet_setup::Checks;
use metrics::gauge;
use serde_json::json;

use crate::{Head, Peer, Proxies};

pub(crate) struct Health {
    pub(crate) checks: Checks,
    proxies: Proxies,
    /// Once true, always true. Were readiness to follow the databases, an outage would take away
    /// the very processes that still hold the links.
    has_been_ready: AtomicBool,
    has_answered_in_part: AtomicBool,
    store_is_up: AtomicBool,
    has_preloaded: AtomicBool,
    draining: AtomicBool,
}

const PROBE_PAUSE: Duration = Duration::from_millis(500);
/// One slow answer, or a short election, is no outage.
const FAILURES_TO_REPORT: u32 = 3;

impl Health {
    pub(crate) fn new(checks: Checks, proxies: Proxies) -> Arc<Self> {
        let (has_been_ready, has_answered_in_part, store_is_up, has_preloaded, draining) =
            Default::default();
        Arc::new(Self {
            checks,
            proxies,
            has_been_ready,
            has_answered_in_part,
            store_is_up,
            has_preloaded,
            draining,
        })
    }

    pub(crate) fn routes(self: Arc<Self>) -> Router {
        Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(readiness))
            .route("/-/status", get(status))
            .with_state(self)
    }

    pub(crate) async fn wait_for(&self, preloading: impl Future<Output = ()>) {
        preloading.await;
        self.has_preloaded.store(true, Relaxed);
    }

    pub(crate) fn drain(&self) {
        self.draining.store(true, Relaxed);
    }

    /// Probes the store for ever, and logs the start and the end of each outage.
    pub(crate) async fn watch(&self) {
        let mut failures = 0;
        loop {
            let probe = self.checks.probe_store().await;
            self.has_answered_in_part.fetch_or(probe == Ok(false), Relaxed);
            let trouble = match probe {
                Ok(is_whole) => (!is_whole).then(|| "a shard does not answer".to_owned()),
                Err(cause) => Some(cause),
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
            tokio::time::sleep(PROBE_PAUSE).await;
        }
    }
}

async fn readiness(State(health): State<Arc<Health>>) -> impl IntoResponse {
    let verdict = if health.draining.load(Relaxed) {
        Err("stopping")
    } else if health.has_been_ready.load(Relaxed) {
        Ok(())
    } else {
        let preloaded = health.has_preloaded.load(Relaxed).then_some(());
        let may_serve = health.checks.may_serve(health.has_answered_in_part.load(Relaxed));
        may_serve.and(preloaded.ok_or("loading the most visited links"))
    };
    health.has_been_ready.fetch_or(verdict.is_ok(), Relaxed);
    let (status, text) = match verdict {
        Ok(()) => (StatusCode::OK, "ready\n".to_owned()),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    };
    (status, [(CACHE_CONTROL, "no-store")], text)
}

async fn status(State(health): State<Arc<Health>>, request: Parts) -> impl IntoResponse {
    let word = |up| if up { "up" } else { "down" };
    let store_is_up = health.store_is_up.load(Relaxed);
    let cache = health.checks.cache_is_up().map_or("none", word);
    let status = if store_is_up { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    let mut body = json!({ "store": word(store_is_up), "cache": cache });
    if request.uri.query() == Some("request") {
        let headers = Head::headers_of(&request);
        body["request"] = json!(
            health.proxies.view_of(Peer::of(&request.extensions), &Head::of(&request, &headers))
        );
    }
    (status, [(CACHE_CONTROL, "no-store")], Json(body))
}
