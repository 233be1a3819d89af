//! A TCP proxy on loopback that can act as a bad network.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU16, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    runtime::{Builder, Runtime},
    sync::{mpsc, watch},
    task::{JoinHandle, JoinSet},
    time::{Instant, sleep_until},
};

use crate::free_port;

pub struct Proxy {
    pub port: u16,
    target: Arc<AtomicU16>,
    network: watch::Sender<Network>,
    accepting: JoinHandle<()>,
}

/// What is held back arrives once the network is well again, as TCP would send it again.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Network {
    #[default]
    Well,
    Cut,
    /// Cut for the MongoDB servers on these ports. They name themselves in their handshake if
    /// their test commands are on.
    CutFrom(Vec<u16>),
    /// Requests arrive, and replies are held back.
    LosesReplies,
    /// In each direction.
    Delays(Duration),
    /// All replies share one line, which carries so many bytes a second.
    Narrow(u32),
    /// Drops every MongoDB command but a heartbeat for good, and leaves its connection open.
    SwallowsQueries,
}

/// Apart from the test's own, which may be blocked waiting for a process.
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

impl Proxy {
    pub fn to(target: u16) -> Self {
        let (port, target, network) =
            (free_port(), Arc::new(AtomicU16::new(target)), watch::Sender::default());
        let listener = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let accepting = RUNTIME.spawn(accept(listener, target.clone(), network.subscribe()));
        Self { port, target, network, accepting }
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn set(&self, network: Network) {
        self.network.send_replace(network);
    }

    /// Connections that are open stay where they are.
    pub fn send_new_connections_to(&self, target: u16) {
        self.target.store(target, Relaxed);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn accept(
    listener: std::net::TcpListener,
    target: Arc<AtomicU16>,
    network: watch::Receiver<Network>,
) {
    let (listener, mut connections) = (TcpListener::from_std(listener).unwrap(), JoinSet::new());
    while let Ok((client, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        connections.spawn(connect(client, target.load(Relaxed), network.clone()));
    }
}

async fn connect(
    client: TcpStream,
    target: u16,
    network: watch::Receiver<Network>,
) -> std::io::Result<()> {
    let server = TcpStream::connect(("127.0.0.1", target)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let mut handshake = vec![0; 2048];
    let length = client.peek(&mut handshake).await?;
    let handshake = String::from_utf8_lossy(&handshake[..length]).into_owned();
    let sender = handshake.split_once("hostInfo").and_then(|(_, rest)| rest.split_once(':'));
    let sender = sender.and_then(|(_, rest)| rest.split('\0').next()?.parse().ok());

    let ((from_client, to_client), (from_server, to_server)) =
        (client.into_split(), server.into_split());
    tokio::select! {
        () = pass(from_client, to_server, Way { is_reply: false, sender }, network.clone()) => {}
        () = pass(from_server, to_client, Way { is_reply: true, sender }, network) => {}
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Way {
    is_reply: bool,
    /// The port of the MongoDB server that opened the connection, if one did.
    sender: Option<u16>,
}

impl Way {
    fn is_blocked_by(self, network: &Network) -> bool {
        match network {
            Network::Cut => true,
            Network::CutFrom(ports) => self.sender.is_some_and(|port| ports.contains(&port)),
            Network::LosesReplies => self.is_reply,
            _ => false,
        }
    }
}

async fn pass(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    way: Way,
    mut network: watch::Receiver<Network>,
) {
    let ((in_transit, mut arrivals), at_entry) = (mpsc::channel(64), network.clone());
    let read = async move {
        let (mut buffer, mut is_swallowed) = (vec![0; 64 << 10], false);
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            let (bytes, network) = (buffer[..length].to_vec(), at_entry.borrow().clone());
            is_swallowed |=
                network == Network::SwallowsQueries && !way.is_reply && !is_heartbeat(&bytes);
            let due = match network {
                Network::Delays(delay) => Some(Instant::now() + delay),
                Network::Narrow(rate) if way.is_reply => Some(through_line(length, rate)),
                _ => None,
            };
            if !is_swallowed && in_transit.send((bytes, due)).await.is_err() {
                return;
            }
        }
    };
    let write = async move {
        while let Some((bytes, due)) = arrivals.recv().await {
            if let Some(due) = due {
                sleep_until(due).await;
            }
            let is_open = network.wait_for(|network| !way.is_blocked_by(network)).await.is_ok();
            if !is_open || to.write_all(&bytes).await.is_err() {
                return;
            }
        }
    };
    tokio::join!(read, write);
}

/// A command's name is the first field of its message.
/// When these bytes have passed, after all that were sent before them.
fn through_line(bytes: usize, per_second: u32) -> Instant {
    static FREE_AT: LazyLock<Mutex<Instant>> = LazyLock::new(|| Instant::now().into());
    let mut free_at = FREE_AT.lock();
    *free_at = free_at.max(Instant::now()) + Duration::from_secs(bytes as u64) / per_second;
    *free_at
}

fn is_heartbeat(message: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&message[..message.len().min(64)]).to_lowercase();
    start.contains("hello") || start.contains("ismaster")
}
