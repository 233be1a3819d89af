//! Keeps all domains and blocked hosts in every process, and a copy in Redis for one that starts without the store.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use linklet_core::{
    Host,
    domains::{Domain, DomainList, DomainReader, Place},
    links::{Audience, Link},
    store::Result,
};
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, sleep, timeout, timeout_at},
};

use crate::{Redis, Unresolved};

#[derive(Default)]
pub struct KnownDomains {
    /// `None` until the store or Redis has answered.
    latest: watch::Sender<Option<Arc<DomainList>>>,
    are_none: AtomicBool,
    has_no_blocks: AtomicBool,
    /// The store has gone back, so its list counts whatever its version.
    is_doubted: AtomicBool,
    /// Visits wait until then, at most, for the first answer.
    first_deadline: OnceLock<Instant>,
    /// When the last read of the store began, and what came of it.
    last_read: Mutex<Option<(Instant, Result<()>)>>,
}

const POLL_PAUSE: Duration = Duration::from_millis(500);
/// A store that takes longer is not waited for before Redis is asked.
const STORE_PATIENCE: Duration = Duration::from_millis(700);
const MIRROR_PAUSE: Duration = Duration::from_secs(5);
const FIRST_WAIT: Duration = Duration::from_millis(1500);

impl KnownDomains {
    /// Known to be none, which spares a visit all the rest.
    #[inline]
    pub fn are_none(&self) -> bool {
        self.are_none.load(Relaxed)
    }

    #[inline]
    pub fn are_known(&self) -> bool {
        self.has_no_blocks.load(Relaxed) || self.latest.borrow().is_some()
    }

    /// Whether `url` is on or below a host that is known to be blocked.
    #[inline]
    pub fn block(&self, url: &str) -> bool {
        !self.has_no_blocks.load(Relaxed)
            && self.latest.borrow().as_ref().is_some_and(|it| it.blocking(url).is_some())
    }

    /// Lends them, which is cheaper than [`KnownDomains::get`].
    #[inline]
    pub fn with<T>(&self, read: impl FnOnce(&DomainList) -> T) -> Option<T> {
        self.latest.borrow().as_deref().map(read)
    }

    /// `None` is the default domain. While the domains are not known, a link's own copy of this must do.
    #[inline]
    pub fn audience(&self, domain: Option<&Host>) -> Audience {
        if self.are_none() {
            Audience::Public
        } else {
            self.with(|all| all.audience(domain)).unwrap_or_default()
        }
    }

    /// Who gets through. The store may not have noted its domain's audience on it yet.
    pub fn audience_of(&self, link: &Link) -> Audience {
        link.policy.effective_audience().max(self.audience(link.code.domain().as_ref()))
    }

    pub fn get(&self) -> Option<Arc<DomainList>> {
        self.latest.borrow().clone()
    }

    /// Keeps them unless newer ones are known.
    pub fn learn(&self, domains: DomainList) {
        self.keep(domains, false);
    }

    /// For when the store has gone back to a backup.
    pub fn doubt(&self) {
        self.is_doubted.store(true, Relaxed);
    }

    fn keep(&self, domains: DomainList, even_if_older: bool) {
        self.latest.send_if_modified(|latest| {
            let is_news =
                even_if_older || latest.as_ref().is_none_or(|old| old.version < domains.version);
            if is_news {
                self.are_none.store(domains.is_empty(), Relaxed);
                self.has_no_blocks.store(domains.blocks().is_empty(), Relaxed);
                *latest = Some(domains.into());
            }
            is_news
        });
    }

    /// The domain of a request, or `None` for the default one. `hosts` are those that the request
    /// names, the most believable first; the first that is ours decides.
    pub fn of_request<'a>(
        &self,
        hosts: impl Iterator<Item = &'a str>,
        default: &Host,
    ) -> Result<Option<Arc<Domain>>, Unresolved> {
        let latest = self.latest.borrow();
        for host in hosts.filter_map(Host::of_authority) {
            match latest.as_ref().map(|domains| domains.place_of(&host, default)) {
                Some(Some(Place::Domain(domain))) => return Ok(Some(domain.clone())),
                // Only dead links are left under its name.
                Some(Some(Place::Retired(host))) => {
                    return Ok(Some(Domain::new(host.clone()).into()));
                }
                Some(Some(Place::Default)) => break,
                None if host == *default => break,
                None if host.is_name() => return Err(Unresolved),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Gives a process that has just started a moment to learn them.
    pub async fn wait_until_known(&self) {
        let deadline = *self.first_deadline.get_or_init(|| Instant::now() + FIRST_WAIT);
        let _ = timeout_at(deadline, self.latest.subscribe().wait_for(Option::is_some)).await;
    }

    /// As the store holds them now. However many ask at once, it gets one read at a time.
    pub async fn read(&self, store: &dyn DomainReader) -> Result<Arc<DomainList>> {
        let asked_at = Instant::now();
        let mut last_read = self.last_read.lock().await;
        let outcome = match &*last_read {
            Some((began, outcome)) if *began > asked_at => outcome.clone(),
            _ => {
                let began = Instant::now();
                let is_doubted = self.is_doubted.load(Relaxed);
                let known = self.get().filter(|_| !is_doubted).map_or(0, |it| it.version);
                let outcome = store.domains_after(known).await.map(|newer| {
                    self.keep(newer.unwrap_or_default(), is_doubted);
                    self.is_doubted.fetch_and(!is_doubted, Relaxed);
                });
                last_read.insert((began, outcome)).1.clone()
            }
        };
        outcome.map(|()| self.get().unwrap_or_default())
    }

    /// Follows the store, or Redis while the store is out of reach, until it is dropped.
    pub async fn follow(self: Arc<Self>, store: Arc<dyn DomainReader>, redis: Option<Redis>) {
        let mut mirrored: Option<(i64, Instant)> = None;
        loop {
            let from_redis = async || {
                let Some(redis) = &redis else { return };
                if let Some(newer) = redis.domains_after(self.get().map(|it| it.version)).await {
                    self.learn(newer);
                }
            };
            let mut read = std::pin::pin!(self.read(&*store));
            let mut outcome = timeout(STORE_PATIENCE, &mut read).await;
            if !matches!(outcome, Ok(Ok(_))) {
                from_redis().await;
            }
            if outcome.is_err() {
                outcome = Ok(read.await);
            }
            if let (Ok(Ok(domains)), Some(redis)) = (outcome, &redis)
                && !self.is_doubted.load(Relaxed)
                && mirrored.is_none_or(|(version, at)| {
                    version < domains.version || at.elapsed() >= MIRROR_PAUSE
                })
                && redis.put_domains(&domains).await
            {
                mirrored = Some((domains.version, Instant::now()));
            }
            sleep(POLL_PAUSE).await;
        }
    }
}
