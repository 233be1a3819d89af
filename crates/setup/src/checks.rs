//! What a running process keeps asking of its store and its cache.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use linklet_cache::Redis;
use linklet_core::{
    Time,
    links::Position,
    store::{Format, StoreError},
};
use tokio::time::sleep;

use crate::{Backends, Settings, backends::cannot_use};

pub struct Checks {
    backends: Backends,

    /// Even a secondary can show this.
    has_been_usable: AtomicBool,
    cannot_use: String,
}

const FORMAT_PAUSE: Duration = Duration::from_secs(1);

impl Checks {
    pub fn new(settings: &Settings, backends: &Backends) -> Self {
        Self {
            backends: backends.clone(),
            has_been_usable: false.into(),
            cannot_use: cannot_use(settings),
        }
    }

    /// Whether all of the store answered, or only a part. The error is why none of it did.
    pub async fn probe_store(&self) -> Result<bool, String> {
        match self.backends.store.changes(&Position::start_of(Time::now()), Time::MAX, 1).await {
            Ok(page) => Ok(!page.partial),
            Err(StoreError::Unavailable(cause)) => Err(cause),
            Err(error) => Err(error.to_string()),
        }
    }

    /// `None` where there is no cache.
    pub fn cache_is_up(&self) -> Option<bool> {
        self.backends.redis.as_ref().map(Redis::is_reachable)
    }

    /// Whether a process that has just started may take traffic. The error says why not. Only a store that
    /// exists can answer in part.
    pub fn may_serve(&self, has_answered_in_part: bool) -> Result<(), &'static str> {
        let Backends { redis, known_store, .. } = &self.backends;
        if known_store.is_absent() {
            return Err(
                "the database at LINKLET_STORE_URL holds no Linklet store; is its name right?",
            );
        }
        let is_known = known_store.is_present()
            || has_answered_in_part
            || redis.as_ref().is_some_and(Redis::knows_the_store);
        (is_known || self.has_been_usable.load(Relaxed))
            .then_some(())
            .ok_or("no Linklet store has ever answered at LINKLET_STORE_URL; is it right?")
    }

    /// Rereads the store's format, and returns only when this process must stop using the store.
    pub async fn refusal(&self) -> anyhow::Error {
        let refusal = loop {
            match self.backends.store.format().await.map(Format::is_usable) {
                Ok(Ok(true)) => self.has_been_usable.store(true, Relaxed),
                Ok(Err(too_new)) => break too_new,
                // Later on, such as when a password is changed, cached links are still worth serving.
                Err(refusal @ StoreError::Refused(_)) if !self.has_been_usable.load(Relaxed) => {
                    break refusal;
                }
                Ok(Ok(false)) | Err(_) => {}
            }
            sleep(FORMAT_PAUSE).await;
        };
        anyhow::Error::new(refusal).context(self.cannot_use.clone())
    }
}
