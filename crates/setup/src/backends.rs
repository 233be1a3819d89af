//! Opens the store and Redis, as far as each program needs them to start.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use linklet_cache::{KnownStore, Redis};
use linklet_core::{
    Digest,
    store::{Store, StoreError},
};
use linklet_store::IfMissing;
use tokio::time::{sleep, timeout};

use crate::{Program, Settings};

#[derive(Clone)]
pub struct Backends {
    pub store: Arc<dyn Store>,
    pub redis: Option<Redis>,
    pub known_store: Arc<KnownStore>,
}

/// How long a shortener waits for a database that is starting beside it.
const START_TIMEOUT: Duration = Duration::from_secs(20);
/// A redirector starts without the store. It waits this long in case the store refuses it.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(2);

impl Backends {
    pub async fn open(settings: &Settings) -> Result<Self> {
        let store = Self::prepared_store(settings).await?;
        let redis = Self::redis(settings).await?;
        // It displays without user name, password or options, so changing those keeps the name.
        let address = Digest::of(&[settings.store_url.to_string().as_bytes()]);
        let known_store = KnownStore::start(store.clone(), redis.clone(), address).await;
        Ok(Self { store, redis, known_store })
    }

    pub async fn redis(settings: &Settings) -> Result<Option<Redis>> {
        let Some(url) = settings.cache_url.clone() else { return Ok(None) };
        Ok(Some(Redis::connect(url, settings.cache_lifetime).await?))
    }

    pub async fn close(&self) {
        self.store.close().await;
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

    /// The same, and in today's format.
    pub async fn migrated_store(settings: &Settings) -> Result<Arc<dyn Store>> {
        let store = Self::existing_store(settings).await?;
        if !store.pending_migrations().await?.is_empty() {
            store.prepare().await.with_context(|| cannot_use(settings))?;
        }
        Ok(store)
    }
}

pub(crate) fn cannot_use(settings: &Settings) -> String {
    format!("cannot use the store {} (LINKLET_STORE_URL)", settings.store_url)
}

async fn open_store(settings: &Settings) -> Result<Arc<dyn Store>, StoreError> {
    if settings.program == Program::Redirector {
        let store = linklet_store::open(&settings.store_url, IfMissing::Refuse).await?;
        return match timeout(REFUSAL_TIMEOUT, store.is_prepared()).await {
            Ok(Err(refusal @ StoreError::Refused(_))) => Err(refusal),
            _ => Ok(store),
        };
    }
    let store = linklet_store::open(&settings.store_url, IfMissing::Create).await?;
    let started = Instant::now();
    loop {
        match store.prepare().await {
            Err(StoreError::Unavailable(_)) if started.elapsed() < START_TIMEOUT => {
                sleep(Duration::from_millis(250)).await;
            }
            outcome => return outcome.map(|()| store),
        }
    }
}
