//! The tier that redirectors share. Nothing depends on it: every failure is a miss.

mod breaker;
mod connection;
mod entry;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use futures_util::future::try_join_all;
use linklet_core::{Code, Rate, Route, Time};
use redis::Cmd;

use self::breaker::{Breaker, Session};
pub use self::connection::CacheUrl;

#[derive(Clone)]
pub struct Redis {
    breaker: Arc<Breaker>,
    /// The epoch in which the feed has brought Redis up to date. Epochs start at 1.
    trusted_epoch: Arc<AtomicU32>,
    lifetime: Duration,
}

#[derive(Debug, thiserror::Error)]
#[error("Redis refused the user name or password in LINKLET_CACHE_URL")]
pub struct WrongPassword;

/// A frozen Redis runs a write on thawing, long after its sender gave up. By then the tombstone
/// that would have stopped it may be evicted, so a write is void this long after its read.
const WRITE_WINDOW: Duration = Duration::from_secs(3);
const WRITES_AT_ONCE: usize = 100;

impl Redis {
    /// A Redis that does not answer is no error: it is used from the moment that it does.
    /// No entry lasts longer than `lifetime`, however often it is read.
    pub async fn connect(url: CacheUrl, lifetime: Duration) -> Result<Self, WrongPassword> {
        let breaker = Arc::new(Breaker::new(url));
        if let Err(error) = breaker.beat().await {
            // A cluster client passes on a node's refusal as text alone.
            let cause = error.to_string();
            if ["NOAUTH", "WRONGPASS", "uthentication"].iter().any(|sign| cause.contains(sign)) {
                return Err(WrongPassword);
            }
            tracing::warn!(%error, "Redis is out of reach; starting without it");
        }
        tokio::spawn(Breaker::keep_beating(Arc::downgrade(&breaker)));
        Ok(Self { breaker, trusted_epoch: Arc::default(), lifetime })
    }

    pub fn is_reachable(&self) -> bool {
        self.epoch().is_some()
    }

    pub(crate) async fn get(&self, code: &Code) -> Option<Route> {
        let get = |session: &Session| session.connection.clone().run(Cmd::get(entry::key(code)));
        let text: Option<String> = self.breaker.call(get).await?;
        entry::decode(&text?)
    }

    /// Whether Redis now holds these versions or newer ones. They were read at `read_at`.
    pub(crate) async fn put(&self, entries: &[(&Code, &Route)], read_at: Time) -> bool {
        for entries in entries.chunks(WRITES_AT_ONCE) {
            let put_all = |session: &Session| {
                let deadline = (read_at + WRITE_WINDOW).millis() + session.skew;
                try_join_all(entries.iter().map(|(code, route)| {
                    session.connection.clone().run::<bool>(self.put_command(code, route, deadline))
                }))
            };
            if self.breaker.call(put_all).await.is_none_or(|in_time| in_time.contains(&false)) {
                return false;
            }
        }
        true
    }

    fn put_command(&self, code: &Code, route: &Route, deadline: i64) -> Cmd {
        let until_purge = route.purge_at.map_or(Duration::MAX, |purge| purge.since(Time::now()));
        let lifetime = self.lifetime.min(until_purge).as_millis().max(1);
        let mut put = script(include_str!("put.lua"), &entry::key(code));
        put.arg(route.version).arg(entry::encode(route).unwrap_or_default());
        put.arg(lifetime).arg(deadline);
        put
    }

    /// How long the client must wait, which is zero if it got its tokens. `None` without Redis.
    pub(crate) async fn take_tokens(&self, name: &str, rate: Rate, cost: u32) -> Option<Duration> {
        let mut take = script(include_str!("take.lua"), &format!("linklet:bucket:1:{name}"));
        take.arg(rate.time_for(cost.into()).as_micros()).arg(rate.period().as_micros());
        let wait = self.breaker.call(|session| session.connection.clone().run(take)).await;
        wait.map(Duration::from_micros)
    }

    pub(crate) fn lifetime(&self) -> Duration {
        self.lifetime
    }

    /// `None` while Redis is out of reach, and a new number whenever it may have lost writes.
    pub(crate) fn epoch(&self) -> Option<u32> {
        self.breaker.session.borrow().as_ref().map(|session| session.epoch)
    }

    /// Waits until the epoch is another.
    pub(crate) async fn leaves(&self, epoch: Option<u32>) {
        let mut sessions = self.breaker.session.subscribe();
        let _ = sessions.wait_for(|session| session.as_ref().map(|s| s.epoch) != epoch).await;
    }

    pub(crate) fn trust(&self, epoch: Option<u32>) {
        self.trusted_epoch.store(epoch.unwrap_or(0), Ordering::Relaxed);
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.epoch() == Some(self.trusted_epoch.load(Ordering::Relaxed))
    }
}

/// Sent whole each time: the scripts are short, and a restarted Redis has forgotten them.
fn script(source: &str, key: &str) -> Cmd {
    let mut eval = redis::cmd("EVAL");
    eval.arg(source).arg(1).arg(key);
    eval
}

#[cfg(test)]
mod tests {
    use linklet_core::{Link, Target};
    use linklet_testkit::Sandbox;

    use super::*;

    #[tokio::test]
    #[ignore = "needs Redis: run `cargo xtask test`"]
    async fn an_entry_yields_only_to_a_newer_one_that_comes_in_time() {
        let server = linklet_testkit::Redis::start(&Sandbox::new()).await;
        let redis = Redis::connect(server.url().parse().unwrap(), Duration::from_secs(600));
        let (redis, code, now) = (redis.await.unwrap(), Code::from_stored("k"), Time::now());
        let target = Target::from_stored("https://example.com/\"\\");
        let link = Link::new(code.clone(), "1".parse().unwrap(), target, now);
        let version = |version| Route {
            version,
            purge_at: Some(now + Duration::from_secs(60)),
            unsupported: true,
            ..link.route()
        };

        assert!(redis.put(&[(&code, &version(10))], now).await);
        assert!(redis.put(&[(&code, &version(9))], now).await);
        assert!(!redis.put(&[(&code, &version(11))], now - 2 * WRITE_WINDOW).await);
        assert_eq!(redis.get(&code).await, Some(version(10)));
        assert!(redis.put(&[(&code, &version(11))], Time::now()).await);
        assert_eq!(redis.get(&code).await, Some(version(11)));
        assert!((1..=60).contains(&server.run::<i64>("TTL linklet:1:k").await.unwrap()));
    }
}
