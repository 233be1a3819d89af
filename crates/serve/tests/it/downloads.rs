//! Long answers to clients that are slow or have stopped, and idle connections.

use std::{
    io,
    net::Ipv4Addr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{Router, body::Body, routing::get};
use futures_util::{StreamExt, stream};
use linklet_serve::{Dispatch, Peer, Socket, serve_connection};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, duplex},
    net::{TcpListener, TcpStream},
    sync::oneshot,
    time::sleep,
};

use crate::both_paths::{Echo, settings};

const PIECE: usize = 16 << 10;
const PIECES: usize = 100;
const LAST_CHUNK: &[u8] = b"\r\n0\r\n\r\n";

/// Counts the pieces that have been made.
fn serve(socket: impl Socket + Send + 'static, with_visit_loop: bool) -> Arc<AtomicUsize> {
    let made = Arc::new(AtomicUsize::new(0));
    let pieces = |pause: Duration, breaks: bool, made: Arc<AtomicUsize>| {
        get(async move || {
            Body::from_stream(stream::iter(1..=PIECES).then(move |nth| {
                made.store(nth, Relaxed);
                async move {
                    if !pause.is_zero() {
                        sleep(pause).await;
                    }
                    if breaks && nth == PIECES {
                        Err(io::Error::other("cut"))
                    } else {
                        Ok(vec![b'x'; PIECE])
                    }
                }
            }))
        })
    };
    let routes = Router::new()
        .route("/ready", pieces(Duration::ZERO, false, made.clone()))
        .route("/rare", pieces(Duration::from_secs(200), false, made.clone()))
        .route("/ruined", pieces(Duration::ZERO, true, made.clone()));
    tokio::spawn(async move {
        let ((_keep_open, told_to_close), peer) =
            (oneshot::channel(), Peer(Ipv4Addr::LOCALHOST.into()));
        let dispatch = Dispatch::new(routes, Arc::new(Echo), "");
        serve_connection(socket, peer, &dispatch, settings(with_visit_loop), told_to_close).await;
    });
    made
}

#[tokio::test(start_paused = true)]
async fn a_download_is_cut_only_when_its_client_stops_reading() {
    for with_visit_loop in [true, false] {
        for (path, pause, is_whole) in [
            ("/ready", 60, true),
            ("/rare", 0, true),
            ("/ready", 100, false),
            ("/ruined", 0, false),
        ] {
            let (mut client, server) = duplex(PIECE);
            let made = serve(server, with_visit_loop);
            client
                .write_all(format!("GET {path} HTTP/1.1\r\nHost: h\r\n\r\n").as_bytes())
                .await
                .unwrap();
            let mut answer = Vec::new();
            while !answer.ends_with(LAST_CHUNK) && client.read_buf(&mut answer).await.unwrap() > 0 {
                assert!(made.load(Relaxed) <= answer.len() / PIECE + 10, "it is held in memory");
                sleep(Duration::from_secs(pause)).await;
            }
            assert_eq!(answer.ends_with(LAST_CHUNK), is_whole, "{path} {pause} {with_visit_loop}");
        }
    }
}

#[tokio::test]
async fn in_http_10_a_download_that_is_cut_ends_with_a_reset() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    for (path, error) in [("/ready", None), ("/ruined", Some(io::ErrorKind::ConnectionReset))] {
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        serve(listener.accept().await.unwrap().0, true);
        client.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
        let read = client.read_to_end(&mut Vec::new()).await;
        assert_eq!(read.as_ref().err().map(io::Error::kind), error);
        assert!(read.is_err() || read.unwrap() > PIECES * PIECE);
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_connection_stays_for_the_idle_timeout_and_no_longer() {
    for with_visit_loop in [true, false] {
        let (mut client, server) = duplex(PIECE);
        serve(server, with_visit_loop);
        for (idle, path, is_open) in
            [(950, "/a", true), (950, "/missing", true), (950, "/a", true), (990, "/a", false)]
        {
            sleep(Duration::from_secs(idle)).await;
            let _ = client
                .write_all(format!("GET {path} HTTP/1.1\r\nHost: h\r\n\r\n").as_bytes())
                .await;
            assert_eq!(
                client.read(&mut [0; PIECE]).await.unwrap() > 0,
                is_open,
                "{idle} {with_visit_loop}"
            );
        }
    }
}
