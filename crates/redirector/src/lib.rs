//! The service that answers visits. It can read links and cannot change them.

mod caching;
mod clicks;
mod pages;
mod spellings;
mod visit;

use std::sync::Arc;

use axum::{Router, routing::get};
use linklet_cache::{Memory, Resolver, follow_changes};
use linklet_serve::{MissLimit, Proxies, RequestMeter, Server, Visits};
use tokio::task::JoinHandle;

use crate::{
    caching::Caching,
    clicks::{Classifier, Pending, Writer},
    pages::Pages,
    visit::Desk,
};

pub struct Redirector {
    visits: Arc<Desk>,
    memory: Arc<Memory>,
    feed: JoinHandle<()>,
    click_writer: Option<Writer>,
}

/// What browsers and crawlers ask for by themselves.
pub fn routes() -> Router {
    Router::new().route("/robots.txt", get(pages::robots)).route("/favicon.ico", get(pages::icon))
}

impl Redirector {
    pub fn start(Server { settings, backends, .. }: &Server) -> anyhow::Result<Self> {
        let memory = Arc::new(Memory::new(settings.memory_bytes, settings.memory_freshness));
        let resolver =
            Resolver::new(memory.clone(), backends.redis.clone(), backends.store.clone());
        let feed = tokio::spawn(follow_changes(resolver.clone()));
        let clicks = Arc::new(Pending::new());
        let click_writer = settings
            .click_writes
            .map(|pace| Writer::start(clicks.clone(), backends.store.clone(), pace));
        let visits = Arc::new(Desk {
            resolver,
            clicks: click_writer.is_some().then_some(clicks),
            classifier: Classifier::new(settings.country_header.clone())?,
            pages: Pages::new(settings),
            caching: Caching::new(settings),
            proxies: Proxies::new(settings),
            scans: MissLimit::new(settings.scan_rate),
            meter: RequestMeter::new("redirector"),
        });
        Ok(Self { visits, memory, feed, click_writer })
    }

    /// For a shortener in the same process to tell of its changes.
    pub fn memory(&self) -> Arc<Memory> {
        self.memory.clone()
    }

    pub fn visits(&self) -> Arc<impl Visits + use<>> {
        self.visits.clone()
    }

    /// Writes the last clicks.
    pub async fn stop(self) {
        self.feed.abort();
        if let Some(writer) = self.click_writer {
            writer.stop().await;
        }
    }
}
