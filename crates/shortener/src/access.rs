//! Who is calling.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use linklet_core::{Caller, Key, KeyId, Owner, Secret, Time};
use linklet_serve::{Anonymous, ClientAddress, MissLimit, Settings};
use quick_cache::sync::Cache;
use tokio::{sync::Semaphore, time::timeout};

use crate::{
    Shortener,
    failure::{Failure, Result},
    keys::MAX_KEYS,
};

pub(crate) struct Client {
    pub(crate) caller: Caller,
    pub(crate) address: ClientAddress,
    /// From this machine, to this machine, and through no proxy.
    pub(crate) is_local: bool,
}

pub(crate) struct Access {
    admin: Option<Arc<Key>>,
    anonymous: Anonymous,
    /// Each with the time at which the store was asked for it.
    known_keys: Cache<KeyId, (Arc<Key>, Instant)>,
    guesses: MissLimit,
    slow_lane: Semaphore,
}

/// How long a key that was revoked on another shortener goes on working here.
const KEY_FRESHNESS: Duration = Duration::from_secs(2);
const SLOW_LANE_WAIT: Duration = Duration::from_secs(2);

impl Access {
    pub(crate) fn new(settings: &Settings) -> Self {
        if settings.admin_key.as_ref().is_some_and(|key| key.reveal().len() < 16) {
            tracing::warn!("LINKLET_ADMIN_KEY is short enough to guess; use 16 characters or more");
        }
        let admin = |secret| Key { admin: true, ..Key::new(secret, Owner::admin(), Time::now()) };
        Self {
            admin: settings.admin_key.as_ref().map(admin).map(Arc::new),
            anonymous: settings.anonymous,
            known_keys: Cache::new(2 * MAX_KEYS),
            guesses: MissLimit::new(settings.guess_rate),
            slow_lane: Semaphore::new(1),
        }
    }

    pub(crate) fn may_create(&self, client: &Client) -> Result<()> {
        match (&client.caller, self.anonymous) {
            (Caller::Key(_), _) | (Caller::Anonymous, Anonymous::Everyone) => Ok(()),
            (Caller::Anonymous, Anonymous::Local) if client.is_local => Ok(()),
            (Caller::Anonymous, _) => Err(Failure::KeyRequired("create links here")),
            (Caller::Token(_), _) => Err(TOKEN_ONLY),
        }
    }

    pub(crate) fn forget(&self, id: &KeyId) {
        self.known_keys.remove(id);
    }

    /// Runs the check of a secret that may be a guess; `None` means that it was wrong.
    ///
    /// An address that has guessed too often is not locked out, since a valid key may share it.
    /// All such addresses take turns instead, so together they cost the store one read at a time.
    pub(crate) async fn check_secret<T>(
        &self,
        address: ClientAddress,
        check: impl Future<Output = Result<Option<T>>>,
    ) -> Result<Option<T>> {
        let Err(wait) = self.guesses.check(address) else {
            let found = check.await?;
            if found.is_none() {
                self.guesses.missed(address);
            }
            return Ok(found);
        };
        let limited = || Failure::RateLimited {
            why: "Too many wrong keys came from your address".into(),
            wait,
        };
        let _turn =
            timeout(SLOW_LANE_WAIT, self.slow_lane.acquire()).await.map_err(|_| limited())?;
        check.await?.map(Some).ok_or_else(limited)
    }
}

const TOKEN_ONLY: Failure = Failure::Forbidden("A manage token works for its own link alone.");

impl Client {
    /// The caller's key, for something that takes one.
    pub(crate) fn key(&self, to: &'static str) -> Result<&Key> {
        match &self.caller {
            Caller::Key(key) => Ok(key),
            Caller::Token(_) => Err(TOKEN_ONLY),
            Caller::Anonymous => Err(Failure::KeyRequired(to)),
        }
    }
}

impl Shortener {
    pub(crate) async fn identify(
        &self,
        secret: Option<Secret>,
        from: ClientAddress,
    ) -> Result<Caller> {
        let Some(secret) = secret else { return Ok(Caller::Anonymous) };
        // Hashes are compared, so the time that this takes tells nothing of a key.
        let hash = secret.hash();
        if let Some(admin) = self.access.admin.as_ref().filter(|admin| admin.hash == hash) {
            return Ok(Caller::Key(admin.clone()));
        }
        if secret.is_token() {
            return Ok(Caller::Token(hash));
        }
        let id = KeyId::of(hash);
        let read = async {
            let asked_at = Instant::now();
            let key = self.store.key(&id).await?.filter(|key| key.hash == hash).map(Arc::new);
            match &key {
                Some(key) => self.access.known_keys.insert(id.clone(), (key.clone(), asked_at)),
                None => self.access.forget(&id),
            }
            Ok(key)
        };
        let key = match self.access.known_keys.get(&id).filter(|(key, _)| key.hash == hash) {
            Some((key, asked_at)) if asked_at.elapsed() < KEY_FRESHNESS => Some(key),
            Some(_) => read.await?,
            None => self.access.check_secret(from, read).await?,
        };
        key.map(Caller::Key).ok_or(Failure::InvalidKey)
    }
}
