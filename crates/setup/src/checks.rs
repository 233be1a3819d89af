//! What a running process keeps asking of its store and its cache.

use std::time::Duration;

use linklet_cache::Redis;
use linklet_core::{
    Digest, Time,
    links::Position,
    store::{Format, StoreError},
};
use tokio::time::{Instant, sleep};

use crate::{Backends, Settings, backends::cannot_use};

pub struct Checks {
    backends: Backends,
    /// The store's name in Redis, with `LINKLET_REQUIRE_KNOWN_STORE`.
    required_store: Option<Digest>,
    cannot_use: String,
}

const FORMAT_PAUSE: Duration = Duration::from_secs(1);
const REMEMBER_PAUSE: Duration = Duration::from_secs(10);

impl Checks {
    pub fn new(settings: &Settings, backends: &Backends) -> Self {
        // It displays without user name, password or options, so changing those keeps the name.
        let name = Digest::of(&[settings.store_url.to_string().as_bytes()]);
        let required_store = settings.require_known_store.then_some(name);
        Self { backends: backends.clone(), required_store, cannot_use: cannot_use(settings) }
    }

    /// Whether all of the store answered, or only a part. The error is why none of it did.
    pub async fn probe_store(&self) -> Result<bool, String> {
        match self.backends.store.changes(&Position::start_of(Time::now()), 1).await {
            Ok(page) => Ok(!page.partial),
            Err(StoreError::Unavailable(cause)) => Err(cause),
            Err(error) => Err(error.to_string()),
        }
    }

    /// `None` where there is no cache.
    pub fn cache_is_up(&self) -> Option<bool> {
        self.backends.redis.as_ref().map(Redis::is_reachable)
    }

    /// Whether a process that has just started may take traffic. The error says why not.
    pub async fn may_serve(&self, store_has_answered: bool) -> Result<(), &'static str> {
        let redis = self.backends.redis.as_ref().filter(|redis| redis.is_reachable());
        match (self.required_store, store_has_answered, redis) {
            (_, false, None) => Err("no database has answered yet"),
            (None, ..) => Ok(()),
            (Some(name), _, Some(redis)) if redis.knows_store(name).await => Ok(()),
            (Some(_), true, _) if self.backends.store.is_prepared().await == Ok(true) => Ok(()),
            (Some(_), ..) => {
                Err("no Linklet store has ever answered at LINKLET_STORE_URL; is it right?")
            }
        }
    }

    /// Rereads the store's format, and returns only when this process must stop using the store.
    pub async fn refusal(&self) -> anyhow::Error {
        let (mut has_been_usable, mut remember_at) = (false, Instant::now());
        let refusal = loop {
            match self.backends.store.format().await.map(Format::is_usable) {
                Ok(Ok(true)) => {
                    has_been_usable = true;
                    if let Some((name, redis)) =
                        self.required_store.zip(self.backends.redis.as_ref())
                        && remember_at <= Instant::now()
                        && redis.remember_store(name).await
                    {
                        remember_at = Instant::now() + REMEMBER_PAUSE;
                    }
                }
                Ok(Err(too_new)) => break too_new,
                // Later on, such as when a password is changed, cached links are still worth serving.
                Err(refusal @ StoreError::Refused(_)) if !has_been_usable => break refusal,
                Ok(Ok(false)) | Err(_) => {}
            }
            sleep(FORMAT_PAUSE).await;
        };
        anyhow::Error::new(refusal).context(self.cannot_use.clone())
    }
}
