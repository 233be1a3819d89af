//! Watches which store this process talks to, and whether that has gone back to a backup.
//!
//! Caches never take an older version of a link, so after a restore they must start afresh. Memory is
//! cleared, and Redis gets a new generation of keys.

use std::{pin::pin, sync::Arc, time::Duration};

use linklet_core::{
    Digest,
    store::{Identity, Result, Store},
};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::redis::{Generation, Redis};

#[derive(Default)]
pub struct KnownStore {
    found: watch::Sender<Found>,
    on_restore: Mutex<Vec<Box<dyn Fn() + Send>>>,
}

#[derive(Clone, Default)]
enum Found {
    #[default]
    NotAsked,
    /// It has not answered since this process started.
    Unreachable,
    /// The database answers, and holds no store. Its name is wrong, or it is being restored.
    Absent,
    /// Its id is empty until it is migrated.
    Present(String),
}

struct Watcher {
    known: Arc<KnownStore>,
    store: Arc<dyn Store>,
    redis: Option<Redis>,
    address: Digest,
    last: Option<Identity>,
    /// Of the keys that this process uses in Redis, or used until the store went back.
    generation: Option<String>,
    is_outdated: bool,
    address_noted: Option<Instant>,
}

const PAUSE: Duration = Duration::from_millis(500);
/// A store that takes longer is not waited for before Redis is asked.
const PATIENCE: Duration = Duration::from_millis(700);
const ADDRESS_PAUSE: Duration = Duration::from_secs(10);

impl KnownStore {
    /// Returns once the store has answered or failed to. `address` names the place where it is looked for.
    pub async fn start(store: Arc<dyn Store>, redis: Option<Redis>, address: Digest) -> Arc<Self> {
        let known = Arc::new(Self::default());
        let (last, generation, is_outdated, address_noted) = Default::default();
        let watcher = Watcher {
            known: known.clone(),
            store,
            redis,
            address,
            last,
            generation,
            is_outdated,
            address_noted,
        };
        tokio::spawn(watcher.run());
        let _ = known.found.subscribe().wait_for(|it| !matches!(it, Found::NotAsked)).await;
        known
    }

    pub fn is_present(&self) -> bool {
        matches!(*self.found.borrow(), Found::Present(_))
    }

    pub fn is_absent(&self) -> bool {
        matches!(*self.found.borrow(), Found::Absent)
    }

    pub fn id(&self) -> Option<String> {
        let Found::Present(id) = &*self.found.borrow() else { return None };
        Some(id.clone()).filter(|id| !id.is_empty())
    }

    /// `forget` runs before Redis is used again, so that nothing old is written to it.
    pub fn on_restore(&self, forget: impl Fn() + Send + 'static) {
        self.on_restore.lock().push(Box::new(forget));
    }
}

impl Watcher {
    /// Ends when nothing else holds what it keeps.
    async fn run(mut self) {
        while Arc::strong_count(&self.known) > 1 {
            let mut read = pin!(read(self.store.clone(), self.last.clone()));
            let early = timeout(PATIENCE, &mut read).await;
            if !matches!(early, Ok(Ok(_))) {
                self.go_on_without_store().await;
            }
            let answer = match early {
                Ok(answer) => answer,
                Err(_) => read.await,
            };
            if let Ok(identity) = answer {
                let found = match identity {
                    Some(identity) => self.learn(identity).await,
                    None => Found::Absent,
                };
                self.known.found.send_replace(found);
            }
            sleep(PAUSE).await;
        }
    }

    async fn learn(&mut self, identity: Identity) -> Found {
        if self.last.as_ref().is_some_and(|last| !identity.follows(last)) {
            self.start_afresh();
        }
        if self.last.replace(identity.clone()).is_some_and(|last| last.id != identity.id) {
            self.address_noted = None;
        }
        if let Some(redis) = self.redis.clone() {
            self.agree_on_generation(&redis, &identity).await;
            if self.address_noted.is_none_or(|at| at.elapsed() >= ADDRESS_PAUSE)
                && redis
                    .note_address(self.address, &identity.id, self.address_noted.is_some())
                    .await
            {
                self.address_noted = Some(Instant::now());
            }
        }
        Found::Present(identity.id)
    }

    fn start_afresh(&mut self) {
        tracing::warn!("the store has gone back to an earlier state; the caches start afresh");
        self.is_outdated = true;
        self.redis.iter().for_each(|redis| redis.use_prefix(None));
        self.known.on_restore.lock().iter().for_each(|forget| forget());
    }

    /// Redis remembers how far the store had come, also while no process was running.
    async fn agree_on_generation(&mut self, redis: &Redis, identity: &Identity) -> Option<()> {
        let (held, mut store) =
            (redis.generation(self.address, &identity.id).await?, identity.clone());
        let is_behind =
            |store: &Identity| held.as_ref().is_some_and(|it| !store.follows(&it.store));
        if is_behind(&store) {
            // Another process may only have asked the store a moment later.
            store = self.store.confirmed_identity().await.ok()??;
        }
        let name = held.as_ref().map(|it| it.name.clone()).or(self.generation.clone());
        let is_outdated = is_behind(&store) || (self.is_outdated && name == self.generation);
        let wanted = Generation {
            name: name.filter(|_| !is_outdated).unwrap_or_else(Generation::new_name),
            follows_restore: is_outdated || held.as_ref().is_some_and(|it| it.follows_restore),
            store,
        };
        let is_another = self.generation.as_ref().is_some_and(|own| *own != wanted.name);
        if is_another && wanted.follows_restore && !self.is_outdated {
            self.start_afresh();
        }
        let is_agreed = held.as_ref() == Some(&wanted)
            || redis.swap_generation(self.address, held.as_ref(), &wanted).await
            || held.is_some_and(|it| it.name == wanted.name);
        is_agreed.then(|| self.adopt(redis, wanted))
    }

    async fn go_on_without_store(&mut self) {
        if let Some(redis) =
            self.redis.clone().filter(|_| self.generation.is_none() && !self.is_outdated)
        {
            let id = match &self.last {
                Some(identity) => Some(identity.id.clone()),
                None => redis.store_at(self.address).await,
            };
            if let Some(id) = id
                && let Some(Some(generation)) = redis.generation(self.address, &id).await
            {
                // So that whatever is cached from here on is checked against the store on its return.
                self.last = Some(generation.store.clone());
                self.adopt(&redis, generation);
            }
        }
        if matches!(*self.known.found.borrow(), Found::NotAsked) {
            self.known.found.send_replace(Found::Unreachable);
        }
    }

    fn adopt(&mut self, redis: &Redis, generation: Generation) {
        redis.use_prefix(Some(generation.prefix()));
        (self.generation, self.is_outdated) = (Some(generation.name), false);
    }
}

/// `None` if the database holds no store.
async fn read(store: Arc<dyn Store>, last: Option<Identity>) -> Result<Option<Identity>> {
    let mut identity = store.identity().await?;
    if last.is_some_and(|last| !identity.clone().unwrap_or_default().follows(&last)) {
        identity = store.confirmed_identity().await?;
    }
    match identity {
        None => Ok(store.is_prepared().await?.then(Identity::default)),
        found => Ok(found),
    }
}
