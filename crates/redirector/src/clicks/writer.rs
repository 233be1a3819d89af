//! Once a second, packs the pending clicks and appends them to the store.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use linklet_cache::Resolver;
use linklet_core::{
    Seed, Time,
    domains::PublicUrl,
    stats::{ClickSink, Day, Pack, Round, VisitorKey},
};
use metrics::{counter, gauge};
use tokio::{
    sync::{Mutex, mpsc},
    task::{JoinHandle, spawn_blocking},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Pending, announcer::Announcer, backlog::Backlog, round};

pub(crate) struct Writer {
    stopping: CancellationToken,
    task: JoinHandle<()>,
}

struct Rounds {
    pending: Arc<Pending>,
    sink: Arc<dyn ClickSink>,
    resolver: Arc<Resolver>,
    backlog: Arc<Mutex<Backlog>>,
    /// The clicks of the pack that is being sent.
    in_flight: AtomicU64,
    stopping: CancellationToken,
}

type VisitorKeys = Vec<(Day, VisitorKey)>;

const ROUND_PAUSE: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
const KEY_WAIT: Duration = Duration::from_secs(2);
/// While the day's key is not known, as just after the start, up to this many clicks wait for it.
const WAITING_FOR_KEY: usize = 65_536;
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

impl Writer {
    pub(crate) fn start(
        pending: Arc<Pending>,
        sink: Arc<dyn ClickSink>,
        resolver: Arc<Resolver>,
        public_url: PublicUrl,
    ) -> Self {
        let announcer = Announcer::new(sink.clone(), public_url);
        let (stopping, backlog, in_flight) = <(CancellationToken, _, _)>::default();
        let rounds =
            Rounds { pending, sink, resolver, backlog, in_flight, stopping: stopping.clone() };
        let run = async move {
            let (packed, to_send) = mpsc::channel(1);
            tokio::join!(rounds.keep_packing(packed), rounds.keep_sending(to_send, announcer));
        };
        Self { stopping, task: tokio::spawn(run) }
    }

    /// Writes all that is left.
    pub(crate) async fn stop(self) {
        self.stopping.cancel();
        if timeout(STOP_TIMEOUT, self.task).await.is_err() {
            tracing::warn!("stopping with clicks that the store has not taken");
        }
    }
}

impl Rounds {
    /// It tells `packed` of every round, empty ones too.
    async fn keep_packing(&self, packed: mpsc::Sender<()>) {
        let (mut keys, mut lists, mut is_last) = (VisitorKeys::new(), Default::default(), false);
        while !is_last {
            is_last = timeout(ROUND_PAUSE, self.stopping.cancelled()).await.is_ok();
            let has_key = self.renew_keys(&mut keys).await;
            if has_key || is_last || self.pending.len() >= WAITING_FOR_KEY {
                self.pending.swap(&mut lists);
                let (mut backlog, keys) = (self.backlog.clone().lock_owned().await, keys.clone());
                let pack = move || (backlog.add(round::pack(&mut lists, &keys)), lists);
                let dropped;
                (dropped, lists) = spawn_blocking(pack).await.unwrap_or_default();
                self.pending.dropped.increment(dropped);
            }
            let waiting = self.backlog.lock().await.clicks() + self.in_flight.load(Relaxed);
            gauge!("linklet_clicks_pending").set(waiting as f64 + self.pending.len() as f64);
            let _ = packed.try_send(());
        }
    }

    /// Says whether today's is known. Tomorrow's is fetched today, so that an outage over midnight loses
    /// no visitor. None is fetched until there are clicks.
    async fn renew_keys(&self, keys: &mut VisitorKeys) -> bool {
        let (now, today) = (Time::now(), Day::of(Time::now()));
        keys.retain(|(day, _)| day.secret_purge_time() > now);
        for day in [today, today.plus(1)] {
            if keys.iter().all(|it| it.0 != day) && self.pending.len() > 0 {
                let secret = self.sink.visitor_secret(day, Seed::new(&mut rand::rng()).0);
                let Ok(Ok(secret)) = timeout(KEY_WAIT, secret).await else { break };
                keys.push((day, VisitorKey::new(secret)));
            }
        }
        keys.iter().any(|it| it.0 == today)
    }

    async fn keep_sending(&self, mut packed: mpsc::Receiver<()>, mut announcer: Announcer) {
        let writer = rand::random();
        let mut number = 0;
        while packed.recv().await.is_some() {
            let lookups_waited = self.resolver.have_lookups_waited();
            while let Some(pack) = self.next_pack().await {
                number += 1;
                let name = Round { writer, number, lookups_waited }.to_string();
                while self.sink.add_packs(vec![(name.clone(), pack.bytes.clone())]).await.is_err() {
                    sleep(RETRY_PAUSE).await;
                }
                counter!("linklet_clicks_written_total").increment(self.in_flight.swap(0, Relaxed));
                announcer.add(&pack.bytes).await;
            }
            announcer.hand_in_if_due().await;
        }
        announcer.hand_in().await;
    }

    async fn next_pack(&self) -> Option<Pack> {
        self.backlog.lock().await.take().inspect(|pack| self.in_flight.store(pack.clicks, Relaxed))
    }
}
