//! Keeps requests away from a Redis that is failing. Only the heartbeat tries one that is.

use std::{
    io,
    sync::{
        Weak,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use linklet_core::Time;
use metrics::{counter, gauge};
use redis::{RedisError, RedisResult};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::connection::{CacheUrl, Connection};

pub(super) struct Breaker {
    url: CacheUrl,
    /// `None` while the breaker is open.
    pub(super) session: watch::Sender<Option<Session>>,
    failures_in_a_row: AtomicU32,
    epochs: AtomicU32,
}

#[derive(Clone)]
pub(super) struct Session {
    pub(super) connection: Connection,
    /// Rises whenever Redis may have missed or lost writes.
    pub(super) epoch: u32,
    /// How far Redis's clock is ahead of ours, in milliseconds.
    pub(super) skew: i64,
    pub(super) replication_ids: Vec<String>,
}

const CALL_TIMEOUT: Duration = Duration::from_millis(250);
const FAILURES_TO_OPEN: u32 = 5;
const HEARTBEAT_PAUSE: Duration = Duration::from_millis(500);
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(1);
/// Long enough to give up on a dead node of a cluster and go on to the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

impl Breaker {
    pub(super) fn new(url: CacheUrl) -> Self {
        gauge!("linklet_cache_breaker_open").set(1);
        counter!("linklet_cache_errors_total").increment(0);
        let (failures_in_a_row, epochs) = Default::default();
        Self { url, session: watch::Sender::new(None), failures_in_a_row, epochs }
    }

    pub(super) async fn call<T, F: Future<Output = RedisResult<T>>>(
        &self,
        call: impl FnOnce(&Session) -> F,
    ) -> Option<T> {
        let call = self.session.borrow().as_ref().map(call)?;
        match within(CALL_TIMEOUT, call).await {
            Ok(value) => {
                self.failures_in_a_row.store(0, Ordering::Relaxed);
                Some(value)
            }
            Err(error) => {
                counter!("linklet_cache_errors_total").increment(1);
                // A refusal, such as of a write for want of memory, is quick and costs no one time.
                let unanswered = error.code().is_none();
                let failures =
                    self.failures_in_a_row.fetch_add(unanswered.into(), Ordering::Relaxed);
                let is_elsewhere =
                    error.is_connection_dropped() || error.code() == Some("READONLY");
                if is_elsewhere || (unanswered && failures + 1 >= FAILURES_TO_OPEN) {
                    self.open(&error);
                }
                None
            }
        }
    }

    pub(super) async fn send_heartbeats(breaker: Weak<Self>) {
        loop {
            sleep(HEARTBEAT_PAUSE).await;
            let Some(breaker) = breaker.upgrade() else { return };
            if let Err(error) = breaker.heartbeat().await {
                breaker.open(&error);
            }
        }
    }

    pub(super) async fn heartbeat(&self) -> RedisResult<()> {
        let current = self.session.borrow().as_ref().map(|session| session.connection.clone());
        let reconnected = current.is_none();
        let connection = match current {
            Some(connection) => connection,
            None => {
                let connection = within(CONNECT_TIMEOUT, self.url.connect()).await?;
                within(HEARTBEAT_TIMEOUT, connection.check_version()).await?;
                connection
            }
        };
        let asked_at = Time::now();
        let ask = async { tokio::try_join!(connection.replication_ids(), connection.clock()) };
        let (replication_ids, clock) = within(HEARTBEAT_TIMEOUT, ask).await?;
        self.session.send_if_modified(|session| {
            let unchanged = session
                .as_ref()
                .filter(|old| old.replication_ids == replication_ids)
                .map(|old| old.epoch);
            if session.is_none() && !reconnected {
                return false;
            }
            let epoch =
                unchanged.unwrap_or_else(|| self.epochs.fetch_add(1, Ordering::Relaxed) + 1);
            *session = Some(Session {
                connection,
                epoch,
                skew: clock - asked_at.millis(),
                replication_ids,
            });
            unchanged.is_none()
        });
        if reconnected {
            self.failures_in_a_row.store(0, Ordering::Relaxed);
            gauge!("linklet_cache_breaker_open").set(0);
            tracing::info!("Redis is in use");
        }
        Ok(())
    }

    /// Has Redis be repaired again before it is believed.
    pub(super) fn start_epoch(&self) {
        let epoch = self.epochs.fetch_add(1, Ordering::Relaxed) + 1;
        self.session.send_modify(|session| session.iter_mut().for_each(|it| it.epoch = epoch));
    }

    fn open(&self, error: &RedisError) {
        if self.session.send_if_modified(|session| session.take().is_some()) {
            gauge!("linklet_cache_breaker_open").set(1);
            tracing::warn!(%error, "Redis is out of reach; going on without it");
        }
    }
}

async fn within<T>(limit: Duration, call: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
    timeout(limit, call)
        .await
        .unwrap_or_else(|_| Err(io::Error::from(io::ErrorKind::TimedOut).into()))
}
