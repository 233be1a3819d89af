//! Opens the store and Redis, as far as each program needs them to start.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use linklet_cache::Redis;
use linklet_core::store::{Store, StoreError};
use linklet_store::IfMissing;
use tokio::time::{sleep, timeout};

use crate::{Program, Settings};

pub struct Backends {
    pub store: Arc<dyn Store>,
    pub redis: Option<Redis>,
}

/// How long a shortener waits for a database that is starting beside it.
const PATIENCE: Duration = Duration::from_secs(20);
/// A redirector starts without the store, but not without hearing a refusal that is on its way.
const GLANCE: Duration = Duration::from_secs(2);

impl Backends {
    pub(crate) async fn open(settings: &Settings) -> Result<Self> {
        let store = Self::prepared_store(settings).await?;
        let connect = |url| Redis::connect(url, settings.cache_lifetime);
        let redis = match settings.cache_url.clone() {
            Some(url) => Some(connect(url).await?),
            None => None,
        };
        Ok(Self { store, redis })
    }

    /// Makes the store if there is none, unless this is a redirector.
    pub async fn prepared_store(settings: &Settings) -> Result<Arc<dyn Store>> {
        open_store(settings).await.with_context(|| cannot_use(settings))
    }

    /// For the command line, which must not make a new store out of a misspelt name.
    pub async fn existing_store(settings: &Settings) -> Result<Arc<dyn Store>> {
        let open = async {
            let store = linklet_store::open(&settings.store_url, IfMissing::Refuse).await?;
            let never_used = || StoreError::Refused("Linklet has never been started on it".into());
            store.is_prepared().await?.then_some(store).ok_or_else(never_used)
        };
        open.await.with_context(|| cannot_use(settings))
    }
}

pub(crate) fn cannot_use(settings: &Settings) -> String {
    format!("cannot use the store {} (LINKLET_STORE_URL)", settings.store_url)
}

async fn open_store(settings: &Settings) -> Result<Arc<dyn Store>, StoreError> {
    if settings.program == Program::Redirector {
        let store = linklet_store::open(&settings.store_url, IfMissing::Refuse).await?;
        return match timeout(GLANCE, store.is_prepared()).await {
            Ok(Err(refusal @ StoreError::Refused(_))) => Err(refusal),
            _ => Ok(store),
        };
    }
    let store = linklet_store::open(&settings.store_url, IfMissing::Create).await?;
    let started = Instant::now();
    loop {
        match store.prepare().await {
            Err(StoreError::Unavailable(_)) if started.elapsed() < PATIENCE => {
                sleep(Duration::from_millis(250)).await;
            }
            outcome => return outcome.map(|()| store),
        }
    }
}
