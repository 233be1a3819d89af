//! The service that answers visits. It can read links and cannot change them.

mod pages;
mod spellings;
mod visit;

use std::sync::Arc;

use axum::{Router, routing::get};
use linklet_cache::{Memory, Resolver, follow_changes};
use linklet_serve::{MissLimit, Proxies, RequestMeter, Server};
use tokio::task::JoinHandle;

use crate::visit::Visits;

pub struct Redirector {
    visits: Arc<Visits>,
    memory: Arc<Memory>,
    feed: JoinHandle<()>,
}

impl Redirector {
    pub fn start(Server { settings, backends, .. }: &Server) -> Self {
        let memory = Arc::new(Memory::new(settings.memory_bytes, settings.memory_freshness));
        let resolver =
            Resolver::new(memory.clone(), backends.redis.clone(), backends.store.clone());
        let feed = tokio::spawn(follow_changes(resolver.clone()));
        let visits = Arc::new(Visits {
            resolver,
            proxies: Proxies::new(settings),
            scans: MissLimit::new(settings.scan_rate),
            meter: RequestMeter::new("redirector"),
        });
        Self { visits, memory, feed }
    }

    /// For a shortener in the same process to tell of its changes.
    pub fn memory(&self) -> Arc<Memory> {
        self.memory.clone()
    }

    /// Takes every path that no other route does.
    pub fn routes(&self) -> Router {
        Router::new()
            .route("/robots.txt", get(pages::robots))
            .route("/favicon.ico", get(pages::icon))
            .fallback(visit::answer)
            .with_state(self.visits.clone())
    }

    pub async fn stop(self) {
        self.feed.abort();
    }
}
