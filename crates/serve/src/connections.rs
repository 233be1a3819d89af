//! Connections, bounded in number.

use std::{collections::BTreeMap, io::Write, sync::Arc, time::Duration};

use metrics::{Gauge, counter, gauge};
use parking_lot::Mutex;
use tokio::{
    net::TcpListener,
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::task::TaskTracker;

use crate::{ConnectionSettings, Peer, Visits, dispatch::Dispatch, http::serve_connection};

pub(crate) struct Connections {
    limit: usize,
    settings: ConnectionSettings,
    open: Arc<Open>,
    tasks: TaskTracker,
}

struct Open {
    /// By age. Dropping a sender tells its connection to close.
    senders: Mutex<BTreeMap<u64, oneshot::Sender<()>>>,
    gauge: Gauge,
}

const CLOSING_TIMEOUT: Duration = Duration::from_secs(15);
const REFUSAL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\n\
    cache-control: no-store\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";

impl Connections {
    pub(crate) fn new(limit: usize, settings: ConnectionSettings) -> Self {
        // Half of the descriptors stay free, for the databases and for connections that are closing.
        let descriptors = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX);
        let limit = limit.min((descriptors / 2).try_into().unwrap_or(usize::MAX));
        let open = Open { senders: Mutex::default(), gauge: gauge!("linklet_connections") };
        open.gauge.set(0);
        Self { limit, settings, open: open.into(), tasks: TaskTracker::new() }
    }

    /// At the limit the oldest connection makes way, so idle ones cannot lock visitors out.
    pub(crate) async fn accept_from<V: Visits>(
        self: Arc<Self>,
        listener: TcpListener,
        dispatch: Dispatch<V>,
    ) {
        let (dispatch, shed) = (Arc::new(dispatch), counter!("linklet_connections_shed_total"));
        for number in 0.. {
            let Ok((stream, peer)) = listener.accept().await else {
                sleep(Duration::from_millis(10)).await;
                continue;
            };
            if self.tasks.len() >= self.limit + self.limit / 2 {
                shed.increment(1);
                let _ = stream.into_std().and_then(|mut stream| stream.write(REFUSAL));
                continue;
            }
            let (keep_open, told_to_close) = oneshot::channel();
            let mut senders = self.open.senders.lock();
            senders.insert(number, keep_open);
            if senders.len() > self.limit {
                shed.increment(1);
                senders.pop_first();
            }
            drop(senders);
            let (dispatch, open, settings) = (dispatch.clone(), self.open.clone(), self.settings);
            self.tasks.spawn(async move {
                open.gauge.increment(1);
                let peer = Peer(peer.ip().to_canonical());
                // Boxed, since spawning would copy its kilobytes several times.
                Box::pin(serve_connection(stream, peer, &dispatch, settings, told_to_close)).await;
                open.gauge.decrement(1);
                open.senders.lock().remove(&number);
            });
        }
    }

    /// Lets requests in flight finish.
    pub(crate) async fn close(&self) {
        self.open.senders.lock().clear();
        self.tasks.close();
        let _ = timeout(CLOSING_TIMEOUT, self.tasks.wait()).await;
    }
}
