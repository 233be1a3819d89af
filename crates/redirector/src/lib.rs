//! The service that answers visits. It can read links and cannot change them.

mod agents;
mod caching;
mod clicks;
mod compatible;
mod config;
mod find;
mod geoip;
mod handler;
mod pages;
mod passwords;
mod policy;
mod visit;
mod visit_limits;
mod visitors;

use std::sync::Arc;

use axum::{Router, routing::get};
use linklet_cache::{Memory, MissLimit, Resolver, follow_changes};
use linklet_serve::{RequestMeter, Server, Visits};
use tokio::task::JoinHandle;

use crate::{
    agents::Agents,
    clicks::{Pending, Writer},
    config::Config,
    find::Finder,
    geoip::GeoIp,
    handler::VisitHandler,
    passwords::Passwords,
    visit_limits::VisitLimits,
    visitors::Visitors,
};

pub struct Redirector {
    visits: Arc<VisitHandler>,
    memory: Arc<Memory>,
    feed: JoinHandle<()>,
    click_writer: Option<Writer>,
}

/// What browsers and crawlers ask for by themselves.
pub fn routes() -> Router {
    Router::new().route("/robots.txt", get(pages::robots)).route("/favicon.ico", get(pages::icon))
}

impl Redirector {
    pub fn start(server: &Server) -> anyhow::Result<Self> {
        Self::new(Config::new(&server.settings, &server.backends)?)
    }

    fn new(config: Config) -> anyhow::Result<Self> {
        let visitors = Visitors {
            agents: Agents::new(),
            proxies: config.proxies,
            country_header: config.country_header,
            geoip: config.geoip_file.map(GeoIp::open).transpose()?,
        };
        let passwords = Passwords::new(config.guess_rate, config.redis.clone());
        let limits = VisitLimits::new(config.visit_counts);
        let memory = Arc::new(Memory::new(config.memory_bytes, config.memory_freshness));
        let domains = memory.domains.clone().follow(config.domains, config.redis.clone());
        let resolver = Resolver::new(memory.clone(), config.redis, config.routes);
        let changes = follow_changes(resolver.clone());
        let feed = tokio::spawn(async { tokio::join!(changes, domains).0 });
        let clicks = Arc::new(Pending::new());
        let click_writer = config.click_writes.map(|pace| {
            Writer::start(clicks.clone(), config.click_sink, pace, config.stats_retention)
        });
        let visits = Arc::new(VisitHandler {
            links: Finder { resolver, scans: MissLimit::new(config.scan_rate) },
            domains: memory.domains.clone(),
            blocklist: config.blocklist,
            default_host: config.default_host,
            clicks: click_writer.is_some().then_some(clicks),
            visitors,
            limits,
            passwords,
            pages: config.pages,
            caching: config.caching,
            meter: RequestMeter::new("redirector"),
            log_visits: config.log_visits,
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
