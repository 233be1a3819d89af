//! What the use cases are built from.

use std::{sync::Arc, time::Duration};

use linklet_core::{
    Anonymous, Lifetime, Rate, Time,
    access::{KeyStore, Secret},
    domains::{DomainStore, Fallbacks, PublicUrl},
    history::HistoryStore,
    links::{CodeStyle, Lifetimes, LinkStore, VisitCounts},
    stats::StatsStore,
    store::{ClaimStore, IdentityStore, RecordStore, Store, Upkeep},
};

/// The operator's settings, as far as the use cases need them. A rate of `None` is no limit.
pub struct Config {
    pub public_url: PublicUrl,
    /// Those of the default domain.
    pub fallbacks: Fallbacks,
    pub admin_key: Option<Secret>,
    /// `None` without a provider.
    pub sign_in: Option<SignInConfig>,
    pub anonymous: Anonymous,
    pub anonymous_rate: Option<Rate>,
    pub key_rate: Option<Rate>,
    pub guess_rate: Option<Rate>,
    pub scan_rate: Option<Rate>,
    pub lifetimes: Lifetimes,
    pub code_style: CodeStyle,
    pub search_time: Duration,
    /// How long clicks are kept in detail. `None` is for ever.
    pub stats_retention: Option<Lifetime>,
    pub keeps_history: bool,
    /// `None` is for ever.
    pub history_retention: Option<Duration>,
    /// How long a delivery is tried.
    pub webhook_retry_time: Duration,
    /// Whether redirectors have a way to tell a visitor's country.
    pub knows_countries: bool,
}

/// The operator's settings for those who sign in.
#[derive(Clone)]
pub struct SignInConfig {
    pub issuer: String,
    pub admin_group: Option<String>,
    pub session_lifetime: Duration,
}

/// One store, as the traits that the features are given.
pub struct Stores {
    pub keys: Arc<dyn KeyStore>,
    pub domains: Arc<dyn DomainStore>,
    pub links: Arc<dyn LinkStore>,
    pub visits: Arc<dyn VisitCounts>,
    pub stats: Arc<dyn StatsStore>,
    pub history: Arc<dyn HistoryStore>,
    pub claims: Arc<dyn ClaimStore>,
    pub records: Arc<dyn RecordStore>,
    pub identity: Arc<dyn IdentityStore>,
    pub upkeep: Arc<dyn Upkeep>,
}

pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

impl From<Arc<dyn Store>> for Stores {
    fn from(store: Arc<dyn Store>) -> Self {
        Self {
            keys: store.clone(),
            domains: store.clone(),
            links: store.clone(),
            visits: store.clone(),
            stats: store.clone(),
            history: store.clone(),
            claims: store.clone(),
            records: store.clone(),
            identity: store.clone(),
            upkeep: store,
        }
    }
}
