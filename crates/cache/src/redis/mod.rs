//! The tier that redirectors share. Nothing depends on it: every failure is a miss.

mod breaker;
mod connection;
mod domains;
mod entry;
mod examine;
mod generation;
mod sentinel;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use futures_util::future::try_join_all;
use linklet_core::{
    Digest, Rate, Time,
    links::{Code, Route},
};
use parking_lot::RwLock;
use redis::{Cmd, FromRedisValue, SetExpiry, SetOptions};

use self::breaker::{Breaker, Session};
pub use self::connection::CacheUrl;
pub(crate) use self::generation::Generation;

#[derive(Clone)]
pub struct Redis {
    breaker: Arc<Breaker>,
    /// The epoch in which the feed has brought Redis up to date. Epochs start at 1.
    trusted_epoch: Arc<AtomicU32>,
    /// The start of the keys of this store, once that is known.
    prefix: Arc<RwLock<Option<String>>>,
    lifetime: Duration,
}

/// Waiting would not mend it.
#[derive(Debug, thiserror::Error)]
pub enum UnusableRedis {
    #[error("Redis refused the user name or password in LINKLET_CACHE_URL; is it percent-encoded?")]
    WrongPassword,
    #[error("{0} (LINKLET_CACHE_URL)")]
    TooOld(String),
}

/// Redis ignores a write that arrives this long after its value was read from the store.
///
/// A frozen Redis runs old writes when it thaws. By then it may have evicted the tombstone that
/// would have stopped one, and the deleted link would come back.
const WRITE_WINDOW: Duration = Duration::from_secs(3);
const REPAIRED_KEY: &str = "repaired:1";
const WRITES_AT_ONCE: usize = 100;

impl Redis {
    /// A Redis that does not answer is no error: it is used from the moment that it does.
    /// No entry lasts longer than `lifetime`, however often it is read.
    pub async fn connect(url: CacheUrl, lifetime: Duration) -> Result<Self, UnusableRedis> {
        let breaker = Arc::new(Breaker::new(url));
        if let Err(error) = breaker.heartbeat().await {
            // A cluster client passes on a node's refusal as text alone.
            let cause = error.to_string();
            if ["NOAUTH", "WRONGPASS", "uthentication"].iter().any(|sign| cause.contains(sign)) {
                return Err(UnusableRedis::WrongPassword);
            }
            if cause.contains(connection::TOO_OLD) {
                return Err(UnusableRedis::TooOld(cause));
            }
            tracing::warn!(%error, "Redis is out of reach; starting without it");
        }
        tokio::spawn(Breaker::send_heartbeats(Arc::downgrade(&breaker)));
        Ok(Self { breaker, trusted_epoch: Arc::default(), prefix: Arc::default(), lifetime })
    }

    pub fn is_reachable(&self) -> bool {
        self.breaker.session.borrow().is_some()
    }

    async fn run<T: FromRedisValue>(&self, command: Cmd) -> Option<T> {
        self.breaker.call(|session| session.connection.clone().run(command)).await
    }

    pub(crate) async fn get(&self, code: &Code) -> Option<Route> {
        let key = self.key(entry::key(code))?;
        let text: Option<String> = self.run(Cmd::get(&key)).await?;
        // The store may have gone back meanwhile.
        entry::decode(&text?).filter(|_| self.key(entry::key(code)) == Some(key))
    }

    /// Whether Redis now holds these versions or newer ones. They were read at `read_at`.
    pub(crate) async fn put(&self, entries: &[(&Code, &Route)], read_at: Time) -> bool {
        let Some(prefix) = self.key("") else { return entries.is_empty() };
        self.put_below(&prefix, entries, read_at).await
    }

    async fn put_below(&self, prefix: &str, entries: &[(&Code, &Route)], read_at: Time) -> bool {
        for entries in entries.chunks(WRITES_AT_ONCE) {
            let put_all = |session: &Session| {
                let deadline = (read_at + WRITE_WINDOW).millis() + session.skew;
                try_join_all(entries.iter().map(|(code, route)| {
                    let put =
                        self.put_command(&format!("{prefix}{}", entry::key(code)), route, deadline);
                    session.connection.clone().run::<bool>(put)
                }))
            };
            if self.breaker.call(put_all).await.is_none_or(|in_time| in_time.contains(&false)) {
                return false;
            }
        }
        true
    }

    fn put_command(&self, key: &str, route: &Route, deadline: i64) -> Cmd {
        let mut put = script(include_str!("put.lua"), key);
        put.arg(route.version).arg(entry::encode(route).unwrap_or_default());
        put.arg(self.lifetime.as_millis().max(1)).arg(deadline);
        put
    }

    /// How long the client must wait, which is zero if it got its tokens. `None` without Redis.
    pub(crate) async fn take_tokens(&self, name: &str, rate: Rate, cost: i64) -> Option<Duration> {
        let mut take =
            script(include_str!("take.lua"), &self.lasting_key(format_args!("bucket:1:{name}"))?);
        let cost = i128::from(cost.signum()) * rate.time_for(cost.abs() as f64).as_micros() as i128;
        take.arg(cost).arg(rate.period().as_micros());
        self.run(take).await.map(Duration::from_micros)
    }

    pub(crate) fn lifetime(&self) -> Duration {
        self.lifetime
    }

    /// `None` while Redis is out of reach or its keys are not known, and a new number whenever it may have lost writes.
    pub(crate) fn epoch(&self) -> Option<u32> {
        self.epoch_of(self.breaker.session.borrow().as_ref())
    }

    fn epoch_of(&self, session: Option<&Session>) -> Option<u32> {
        session.filter(|_| self.prefix.read().is_some()).map(|session| session.epoch)
    }

    /// Waits until the epoch is another.
    pub(crate) async fn epoch_changed(&self, epoch: Option<u32>) {
        let mut sessions = self.breaker.session.subscribe();
        let _ = sessions.wait_for(|session| self.epoch_of(session.as_ref()) != epoch).await;
    }

    /// Notes that Redis, as it is in `epoch`, holds every change from before `time`.
    pub(crate) async fn mark_repaired(&self, epoch: u32, time: Time) {
        let Some((history, key)) = self.history(epoch).zip(self.key(REPAIRED_KEY)) else { return };
        let mark = format!("{history} {}", time.millis());
        self.run::<()>(Cmd::set_options(key, mark, expiring(self.lifetime))).await;
    }

    /// What any process last gave to [`Redis::mark_repaired`], unless Redis may have lost writes since.
    pub(crate) async fn repaired_until(&self, epoch: u32) -> Option<Time> {
        let mark: Option<String> = self.run(Cmd::get(self.key(REPAIRED_KEY)?)).await?;
        let millis = mark?.strip_prefix(&format!("{} ", self.history(epoch)?))?.parse().ok()?;
        Some(Time::from_millis(millis))
    }

    /// The same in every process, until a primary restarts or is replaced.
    fn history(&self, epoch: u32) -> Option<Digest> {
        let session = self.breaker.session.borrow();
        let ids = &session.as_ref().filter(|session| session.epoch == epoch)?.replication_ids;
        // A proxy may report no id, and then a lost write cannot be told.
        let are_known = ids.iter().all(|id| id.contains("master_replid:"));
        are_known.then(|| Digest::of(&ids.iter().map(String::as_bytes).collect::<Vec<_>>()))
    }

    pub(crate) fn trust(&self, epoch: Option<u32>) {
        self.trusted_epoch.store(epoch.unwrap_or(0), Ordering::Relaxed);
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.epoch() == Some(self.trusted_epoch.load(Ordering::Relaxed))
    }
}

fn expiring(after: Duration) -> SetOptions {
    SetOptions::default().with_expiration(SetExpiry::PX((after.as_millis() as u64).max(1)))
}

/// Sent whole each time: the scripts are short, and a restarted Redis has forgotten them.
fn script(source: &str, key: &str) -> Cmd {
    let mut eval = redis::cmd("EVAL");
    eval.arg(source).arg(1).arg(key);
    eval
}

#[cfg(test)]
mod tests {
    use linklet_core::{Target, links::Link};
    use linklet_testkit::{REDIS, Sandbox, VALKEY};

    use super::*;

    #[tokio::test]
    #[ignore = "needs Redis: run `cargo xtask test`"]
    async fn an_entry_yields_only_to_a_newer_one_that_comes_in_time() {
        for program in [REDIS, VALKEY] {
            entries_keep_their_order(
                linklet_testkit::Redis::start_as(&program, &Sandbox::new(), &[]).await,
            )
            .await;
        }
    }

    async fn entries_keep_their_order(server: linklet_testkit::Redis) {
        let redis = Redis::connect(server.url().parse().unwrap(), Duration::from_secs(600));
        let (redis, code, now) = (redis.await.unwrap(), Code::from_stored("k"), Time::now());
        let target = Target::from_stored("https://example.com/\"\\");
        let link = Link::new(code.clone(), "1".parse().unwrap(), target, now);
        let version = |version| Route { version, ..link.route() };
        assert!(!redis.put(&[(&code, &version(10))], now).await);
        redis.use_prefix(Some("linklet:s.g:".into()));

        assert!(redis.put(&[(&code, &version(10))], now).await);
        assert!(redis.put(&[(&code, &version(9))], now).await);
        assert!(!redis.put(&[(&code, &version(11))], now - 2 * WRITE_WINDOW).await);
        assert_eq!(redis.get(&code).await, Some(version(10)));
        assert!(redis.put(&[(&code, &version(11))], Time::now()).await);
        assert_eq!(redis.get(&code).await, Some(version(11)));
        assert!((1..=600).contains(&server.run::<i64>("TTL linklet:s.g:1:k").await.unwrap()));
    }
}
