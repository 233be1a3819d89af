//! HTTP connections, bounded in number, in size and in idle time.

use std::{
    collections::BTreeMap,
    io::Write,
    net::IpAddr,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{Router, http::Request};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use metrics::{counter, gauge};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::task::TaskTracker;
use tower::Service;

use crate::{Peer, Settings};

pub(crate) struct Connections {
    routes: Router,
    prefix: Arc<str>,
    limit: usize,
    /// By age. Dropping a sender tells its connection to close.
    open: Arc<Mutex<BTreeMap<u64, oneshot::Sender<()>>>>,
    tasks: TaskTracker,
}

const MAX_HEAD_BYTES: usize = 64 * 1024;
/// For the next request to arrive whole. Above the 60 s for which load balancers commonly keep a
/// connection, so that they are the ones to close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
const CLOSING_TIMEOUT: Duration = Duration::from_secs(15);
const REFUSAL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\n\
    cache-control: no-store\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";

impl Connections {
    pub(crate) fn new(routes: Router, settings: &Settings) -> Self {
        // Half of the descriptors stay free, for the databases and for connections that are closing.
        let descriptors = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX);
        let limit =
            settings.max_connections.min((descriptors / 2).try_into().unwrap_or(usize::MAX));
        let prefix = settings.public_url.prefix().into();
        Self { routes, prefix, limit, open: Arc::default(), tasks: TaskTracker::new() }
    }

    /// At the limit the oldest connection makes way, so idle ones cannot lock visitors out.
    pub(crate) async fn accept_from(&self, listener: TcpListener) {
        for number in 0.. {
            let Ok((stream, peer)) = listener.accept().await else {
                sleep(Duration::from_millis(10)).await;
                continue;
            };
            if self.tasks.len() >= self.limit + self.limit / 2 {
                counter!("linklet_connections_shed_total").increment(1);
                let _ = stream.into_std().and_then(|mut stream| stream.write(REFUSAL));
                continue;
            }
            let (keep_open, told_to_close) = oneshot::channel();
            let mut open = self.open.lock();
            open.insert(number, keep_open);
            if open.len() > self.limit {
                counter!("linklet_connections_shed_total").increment(1);
                open.pop_first();
            }
            drop(open);
            let (served, open) = (self.serve(stream, peer.ip(), told_to_close), self.open.clone());
            self.tasks.spawn(async move {
                let connections = gauge!("linklet_connections");
                connections.increment(1);
                served.await;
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

    fn serve(
        &self,
        stream: TcpStream,
        peer: IpAddr,
        told_to_close: oneshot::Receiver<()>,
    ) -> impl Future<Output = ()> + use<> {
        let _ = stream.set_nodelay(true);
        let (routes, prefix) = (self.routes.clone(), self.prefix.clone());
        async move {
            let activity = Activity::default();
            let service = service_fn(|mut request: Request<Incoming>| {
                strip_prefix(&mut request, &prefix);
                request.extensions_mut().insert(Peer(peer.to_canonical()));
                activity.during(routes.clone().call(request))
            });
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new())
                .header_read_timeout(IDLE_TIMEOUT)
                .max_buf_size(MAX_HEAD_BYTES);
            let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
            tokio::select! {
                biased;
                _ = &mut connection => return,
                _ = told_to_close => connection.as_mut().graceful_shutdown(),
            }
            // That closes an idle connection, but would wait for ever on half a request.
            while let Some(grace) = activity.grace() {
                if timeout(grace, &mut connection).await.is_ok() {
                    return;
                }
            }
        }
    }
}

/// Tells a connection that is owed an answer from one that only takes up room.
#[derive(Default)]
struct Activity {
    in_request: AtomicBool,
    was_idle: AtomicBool,
}

impl Activity {
    async fn during<T>(&self, request: impl Future<Output = T>) -> T {
        self.in_request.store(true, Relaxed);
        let response = request.await;
        self.in_request.store(false, Relaxed);
        response
    }

    /// More time while a request runs, and once more afterwards for its answer to be sent.
    fn grace(&self) -> Option<Duration> {
        let idle = !self.in_request.load(Relaxed);
        let idle_twice = self.was_idle.swap(idle, Relaxed) && idle;
        (!idle_twice).then_some(Duration::from_millis(500))
    }
}

/// With a public URL such as `https://example.com/go`, a proxy may pass `/go` on or take it off.
fn strip_prefix<B>(request: &mut Request<B>, prefix: &str) {
    let whole = request.uri().path_and_query().filter(|_| !prefix.is_empty());
    let rest = whole.and_then(|whole| whole.as_str().strip_prefix(prefix));
    if let Some(uri) = rest.filter(|rest| rest.starts_with('/')).and_then(|rest| rest.parse().ok())
    {
        *request.uri_mut() = uri;
    }
}
