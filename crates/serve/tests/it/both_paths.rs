//! Sends the same bytes through the visit loop and through hyper alone, and compares all that comes
//! back. The fuzzer uses this too.

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderValue, StatusCode, header::CACHE_CONTROL, request::Parts},
    response::{IntoResponse, Response},
    routing::any,
};
use linklet_serve::{
    ConnectionSettings, Dispatch, Head, Peer, Redirect, Reply, Visits, serve_connection,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, duplex, split},
    sync::oneshot,
    time::{sleep, timeout},
};

/// Answers each visit with all that it was given, so that any difference in parsing shows.
pub(crate) struct Echo;

#[derive(Debug, PartialEq)]
pub(crate) struct Outcome {
    /// Without the values of `date`.
    pub(crate) answers: String,
    pub(crate) is_closed: bool,
}

/// What follows the last piece.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Then {
    Nothing,
    ClientStopsSending,
    /// While a slow answer is still being worked out.
    ServerStops,
}

pub(crate) const HTTP2_PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const BAD_REQUEST: &str =
    "HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-length: 0\r\ndate\r\n\r\n";

/// The clock is paused, so this passes once the server has nothing more to do.
const UNTIL_IDLE: Duration = Duration::from_millis(4);

impl Visits for Echo {
    async fn answer(&self, _: &Parts, _: Peer) -> Response {
        StatusCode::NOT_FOUND.into_response()
    }

    async fn reply(&self, head: &Head<'_>, _: Peer) -> Option<Reply> {
        let mut headers: Vec<_> =
            head.headers.iter().map(|it| (it.name.to_lowercase(), it.value)).collect();
        // hyper groups headers by name, and tidies those that give a length.
        headers.retain(|(name, _)| name != "content-length");
        headers.sort_by(|a, b| a.0.cmp(&b.0));
        let headers: Vec<_> = headers
            .iter()
            .map(|(name, value)| format!("{name}={}", value.escape_ascii()))
            .collect();
        let seen = format!("{} {} {:?} {}", head.method, head.path, head.query, headers.join(","));
        if head.path.starts_with("/slow") {
            sleep(UNTIL_IDLE / 2).await;
        }
        let caching = [Some((CACHE_CONTROL, HeaderValue::from_static("no-store"))), None];
        match head.path.as_bytes().get(1) {
            None | Some(b'r') => None,
            Some(b'm') => Some(Reply::Other((StatusCode::NOT_FOUND, seen).into_response())),
            _ => Redirect::new(StatusCode::FOUND, seen.into(), caching).map(Reply::Redirect),
        }
    }
}

pub(crate) fn dispatch() -> Dispatch<Echo> {
    let routes = Router::new()
        .route("/route", any(async |body: Bytes| format!("{} bytes", body.len())))
        .route("/route/slow", any(async || sleep(UNTIL_IDLE / 2).await));
    Dispatch::new(routes, Arc::new(Echo), "/go")
}

pub(crate) fn settings(with_visit_loop: bool) -> ConnectionSettings {
    ConnectionSettings { with_visit_loop, idle_timeout: Duration::from_mins(16) }
}

/// Needs a paused clock.
pub(crate) async fn send(
    dispatch: &Dispatch<Echo>,
    pieces: &[&[u8]],
    then: Then,
    with_visit_loop: bool,
) -> Outcome {
    let ((client, server), (keep_open, told_to_close)) = (duplex(1 << 20), oneshot::channel());
    let (mut from_server, mut to_server) = split(client);
    let peer = Peer(Ipv4Addr::LOCALHOST.into());
    let serve = async {
        serve_connection(server, peer, dispatch, settings(with_visit_loop), told_to_close).await;
        std::future::pending().await
    };
    let write = async {
        for piece in pieces {
            sleep(UNTIL_IDLE).await;
            let _ = to_server.write_all(piece).await;
        }
        sleep(UNTIL_IDLE / 4).await;
        if then == Then::ClientStopsSending {
            let _ = to_server.shutdown().await;
        }
        (then != Then::ServerStops).then_some(keep_open)
    };
    let mut bytes = Vec::new();
    let read = timeout(
        UNTIL_IDLE * pieces.len() as u32 + Duration::from_secs(30),
        from_server.read_to_end(&mut bytes),
    );
    let is_closed = tokio::select! {
        biased;
        () = serve => false,
        (_, read) = async { tokio::join!(write, read) } => read.is_ok(),
    };
    let text = String::from_utf8_lossy(&bytes);
    let lines =
        text.split("\r\n").map(|line| if line.starts_with("date: ") { "date" } else { line });
    Outcome { answers: lines.collect::<Vec<_>>().join("\r\n"), is_closed }
}

/// The last piece ends whatever head is open. Until then, hyper may or may not have looked at it.
pub(crate) async fn assert_same(dispatch: &Dispatch<Echo>, pieces: &[&[u8]]) -> Outcome {
    assert_same_then(dispatch, &[pieces, &[b"\r\n\r\n"]].concat(), Then::Nothing).await
}

pub(crate) async fn assert_same_then(
    dispatch: &Dispatch<Echo>,
    pieces: &[&[u8]],
    then: Then,
) -> Outcome {
    let (mut in_loop, mut by_hyper) =
        (send(dispatch, pieces, then, true).await, send(dispatch, pieces, then, false).await);
    // hyper closes on HTTP/2's preface, and sends a 400 first only if it has yet to read all of it.
    if String::from_utf8_lossy(&pieces.concat()).contains(HTTP2_PREFACE) {
        for Outcome { answers, .. } in [&mut in_loop, &mut by_hyper] {
            answers.truncate(answers.strip_suffix(BAD_REQUEST).unwrap_or(answers).len());
        }
    }
    let sent: Vec<_> =
        pieces.iter().map(|piece| format!("{:.300}", piece.escape_ascii().to_string())).collect();
    assert!(
        in_loop == by_hyper,
        "for {sent:?} and then {then:?}\nthe loop gave {:.2000}\nand hyper gave {:.2000}",
        format!("{in_loop:?}"),
        format!("{by_hyper:?}")
    );
    in_loop
}
