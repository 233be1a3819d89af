//! All that a redirector is given. It holds no admin key, and no way to change a link.

use std::{path::PathBuf, sync::Arc, time::Duration};

use axum::http::HeaderName;
use ipnet::IpNet;
use linklet_cache::{KnownStore, Redis};
use linklet_core::{
    Rate,
    domains::{Blocklist, DomainReader, PublicUrl},
    links::{Routes, VisitCounts},
    stats::ClickSink,
};
use linklet_serve::Proxies;
use linklet_setup::{Backends, Settings, Watched};

use crate::{caching::Caching, dead_ends::OwnPages, stream::Receiver};

pub(crate) struct Config {
    pub(crate) routes: Arc<dyn Routes>,
    pub(crate) domains: Arc<dyn DomainReader>,
    pub(crate) visit_counts: Arc<dyn VisitCounts>,
    pub(crate) click_sink: Arc<dyn ClickSink>,
    pub(crate) redis: Option<Redis>,
    pub(crate) known_store: Arc<KnownStore>,
    pub(crate) memory_bytes: u64,
    pub(crate) memory_freshness: Duration,
    pub(crate) counts_clicks: bool,
    pub(crate) uncounted_networks: Vec<IpNet>,
    pub(crate) visit_stream: Option<Receiver>,
    pub(crate) country_header: Option<HeaderName>,
    pub(crate) geoip_file: Option<PathBuf>,
    pub(crate) blocklist: Option<Arc<Watched<Blocklist>>>,
    pub(crate) guess_rate: Option<Rate>,
    pub(crate) scan_rate: Option<Rate>,
    pub(crate) log_visits: bool,
    pub(crate) proxies: Proxies,
    pub(crate) public_url: PublicUrl,
    pub(crate) pages: OwnPages,
    pub(crate) caching: Caching,
}

impl Config {
    pub(crate) fn new(
        settings: &Settings,
        Backends { store, redis, known_store }: &Backends,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            blocklist: settings.watched_blocklist()?,
            routes: store.clone(),
            domains: store.clone(),
            visit_counts: store.clone(),
            click_sink: store.clone(),
            redis: redis.clone(),
            known_store: known_store.clone(),
            memory_bytes: settings.memory_bytes,
            memory_freshness: settings.memory_freshness,
            counts_clicks: settings.counts_clicks,
            uncounted_networks: settings.uncounted_networks.clone(),
            visit_stream: Receiver::of(settings)?,
            country_header: settings.country_header.clone(),
            geoip_file: settings.geoip_file.clone(),
            guess_rate: settings.guess_rate,
            scan_rate: settings.scan_rate,
            log_visits: settings.log_visits,
            proxies: Proxies::new(settings),
            public_url: settings.public_url.clone(),
            pages: OwnPages {
                prefix: settings.public_url.prefix().to_owned(),
                fallbacks: settings.fallbacks(),
            },
            caching: Caching { shared: settings.cdn_lifetime, while_failing: settings.cdn_stale },
        })
    }
}
