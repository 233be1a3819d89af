//! The service that answers visits. It can read links and cannot change them.

mod agents;
mod caching;
mod clicks;
mod compatible;
mod config;
mod dead_ends;
mod find;
mod form;
mod geoip;
mod handler;
mod languages;
mod long_visits;
mod pages;
mod passes;
mod passwords;
mod policy;
mod stream;
mod visit;
mod visit_limits;
mod visitors;

use std::sync::Arc;

use axum::{Router, routing::get};
use futures_util::{
    FutureExt,
    future::{BoxFuture, LocalBoxFuture, OptionFuture},
};
use linklet_cache::{Memory, MissLimit, Resolver, follow_changes, preload};
use linklet_serve::{RequestMeter, Server};
use tokio::task::JoinHandle;

use crate::{
    agents::Agents,
    clicks::{Pending, Writer},
    config::Config,
    find::Finder,
    geoip::GeoIp,
    handler::VisitHandler,
    passwords::Passwords,
    stream::{Sender, Stream},
    visit_limits::VisitLimits,
    visitors::Visitors,
};

pub struct Redirector {
    visits: Arc<VisitHandler>,
    memory: Arc<Memory>,
    feed: JoinHandle<()>,
    preloading: JoinHandle<()>,
    click_writer: Option<Writer>,
    stream_sender: Option<Sender>,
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
            uncounted: config.uncounted_networks,
        };
        let passwords = Passwords::new(config.guess_rate, config.redis.clone());
        let limits = VisitLimits::new(config.visit_counts);
        let memory = Arc::new(Memory::new(config.memory_bytes, config.memory_freshness));
        let domains = memory.domains.clone().follow(config.domains, config.redis.clone());
        let cached = (memory.clone(), limits.clone());
        config.known_store.on_restore(move || {
            cached.0.clear();
            cached.1.forget();
        });
        let resolver =
            Resolver::new(memory.clone(), config.redis, config.routes, config.known_store);
        let changes = follow_changes(resolver.clone());
        let feed = tokio::spawn(async { tokio::join!(changes, domains).0 });
        let sources = (resolver.clone(), config.click_sink.clone());
        let preloading = tokio::spawn(async move { preload(&sources.0, &*sources.1).await });
        let clicks = Arc::new(Pending::new());
        let start_writer = || {
            Writer::start(
                clicks.clone(),
                config.click_sink,
                resolver.clone(),
                config.public_url.clone(),
            )
        };
        let click_writer = config.counts_clicks.then(start_writer);
        let stream = config.visit_stream.as_ref().map(|_| Arc::new(Stream::new()));
        let stream_sender = stream
            .clone()
            .zip(config.visit_stream)
            .map(|(stream, receiver)| Sender::start(stream, receiver));
        let visits = Arc::new(VisitHandler {
            links: Finder { resolver, scans: MissLimit::new(config.scan_rate) },
            domains: memory.domains.clone(),
            blocklist: config.blocklist,
            default_host: config.public_url.host(),
            clicks: click_writer.is_some().then_some(clicks),
            stream,
            visitors,
            limits,
            passwords,
            long_visits: Default::default(),
            pages: config.pages,
            caching: config.caching,
            meter: RequestMeter::new("redirector"),
            log_visits: config.log_visits,
        });
        Ok(Self { visits, memory, feed, preloading, click_writer, stream_sender })
    }

    /// For a shortener in the same process to tell of its changes.
    pub fn memory(&self) -> Arc<Memory> {
        self.memory.clone()
    }

    /// Answers every request that `routes` does not take, until the server stops. It then writes the
    /// last clicks, beside `on_shutdown`.
    ///
    /// It is boxed so that the visit is compiled in this crate, which is optimised in every release build.
    pub fn serve(
        self,
        server: Server,
        routes: Router,
        on_shutdown: BoxFuture<'static, ()>,
    ) -> LocalBoxFuture<'static, anyhow::Result<()>> {
        // What browsers and crawlers ask for by themselves.
        let routes =
            routes.route("/robots.txt", get(pages::robots)).route("/favicon.ico", get(pages::icon));
        let Self { visits, feed, preloading, click_writer, stream_sender, .. } = self;
        let stop = async move {
            feed.abort();
            let clicks = OptionFuture::from(click_writer.map(Writer::stop));
            tokio::join!(clicks, OptionFuture::from(stream_sender.map(Sender::stop)));
        };
        let on_shutdown = async { tokio::join!(on_shutdown, stop).0 };
        Box::pin(server.serve(routes, visits, preloading.map(drop), on_shutdown))
    }
}
