//! HTTP connections, bounded in number, in size and in idle time.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    io::Write,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use metrics::{counter, gauge};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncWriteExt, copy, sink},
    net::{TcpListener, TcpStream},
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::task::TaskTracker;

use crate::{Peer, Visits, dispatch::Dispatch};

pub(crate) struct Connections {
    limit: usize,
    /// By age. Dropping a sender tells its connection to close.
    open: Arc<Mutex<BTreeMap<u64, oneshot::Sender<()>>>>,
    tasks: TaskTracker,
}

const MAX_HEAD_BYTES: usize = 64 * 1024;
/// For the next request to arrive whole. Above the 60 s for which load balancers commonly keep a
/// connection, so that they are the ones to close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// For the last answer to be sent.
const CLOSING_IDLE_TIMEOUT: Duration = Duration::from_millis(500);
const CLOSING_TIMEOUT: Duration = Duration::from_secs(15);
/// For a client to finish sending a request that has been refused.
const LINGER: Duration = Duration::from_secs(5);
const REFUSAL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\n\
    cache-control: no-store\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";

impl Connections {
    pub(crate) fn new(limit: usize) -> Self {
        // Half of the descriptors stay free, for the databases and for connections that are closing.
        let descriptors = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX);
        let limit = limit.min((descriptors / 2).try_into().unwrap_or(usize::MAX));
        Self { limit, open: Arc::default(), tasks: TaskTracker::new() }
    }

    /// At the limit the oldest connection makes way, so idle ones cannot lock visitors out.
    pub(crate) async fn accept_from<V: Visits>(
        &self,
        listener: TcpListener,
        dispatch: Dispatch<V>,
    ) {
        let (dispatch, shed) = (Arc::new(dispatch), counter!("linklet_connections_shed_total"));
        gauge!("linklet_connections").set(0);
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
            let mut open = self.open.lock();
            open.insert(number, keep_open);
            if open.len() > self.limit {
                shed.increment(1);
                open.pop_first();
            }
            drop(open);
            let (dispatch, open) = (dispatch.clone(), self.open.clone());
            self.tasks.spawn(async move {
                let connections = gauge!("linklet_connections");
                connections.increment(1);
                serve(stream, Peer(peer.ip().to_canonical()), &dispatch, told_to_close).await;
                connections.decrement(1);
                open.lock().remove(&number);
            });
        }
    }

    /// Lets requests in flight finish.
    pub(crate) async fn close(self) {
        self.open.lock().clear();
        self.tasks.close();
        let _ = timeout(CLOSING_TIMEOUT, self.tasks.wait()).await;
    }
}

async fn serve<V: Visits>(
    mut stream: TcpStream,
    peer: Peer,
    dispatch: &Dispatch<V>,
    mut told_to_close: oneshot::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    converse(&mut stream, peer, dispatch, &mut told_to_close).await;
    // Closing with bytes unread resets the connection, and the client never sees why it was refused.
    if !told_to_close.is_terminated() {
        let (_, mut nowhere) = (stream.shutdown().await, sink());
        tokio::select! {
            _ = timeout(LINGER, copy(&mut stream, &mut nowhere)) => {}
            _ = told_to_close => {}
        }
    }
}

async fn converse<V: Visits>(
    stream: &mut TcpStream,
    peer: Peer,
    dispatch: &Dispatch<V>,
    told_to_close: &mut oneshot::Receiver<()>,
) {
    let activity = Activity::default();
    let service = service_fn(|request| async {
        activity.note(true);
        let response = dispatch.answer(request, peer).await;
        activity.note(false);
        Ok::<_, Infallible>(response)
    });
    let mut http = http1::Builder::new();
    // Answers are small, so copying one into a single write is cheaper than gathering it.
    http.max_buf_size(MAX_HEAD_BYTES).writev(false);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = activity.idle_for(IDLE_TIMEOUT) => return,
        _ = told_to_close => connection.as_mut().graceful_shutdown(),
    }
    // That closes an idle connection, but would wait for ever on half a request.
    tokio::select! {
        _ = connection => {}
        () = activity.idle_for(CLOSING_IDLE_TIMEOUT) => {}
    }
}

/// Tells a connection that is owed an answer from one that only takes up room. It is looked at now
/// and then, which costs a request less than a timer of its own would.
#[derive(Default)]
struct Activity {
    in_request: AtomicBool,
    idle_looks: AtomicU32,
}

impl Activity {
    const LOOKS: u32 = 5;

    fn note(&self, in_request: bool) {
        self.in_request.store(in_request, Relaxed);
        self.idle_looks.store(0, Relaxed);
    }

    async fn idle_for(&self, limit: Duration) {
        self.idle_looks.store(0, Relaxed);
        while self.in_request.load(Relaxed) || self.idle_looks.fetch_add(1, Relaxed) < Self::LOOKS {
            sleep(limit / Self::LOOKS).await;
        }
    }
}
