//! HTTP on one connection: first in the visit loop, and then, if need be, by hyper.

use std::{
    convert::Infallible,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{
    body::HttpBody,
    http::{Request, Version, header::CONTENT_LENGTH},
};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy, join, sink},
    sync::oneshot,
    time::timeout,
};

use crate::{
    Peer, Socket, Visits,
    activity::{Activity, Watched},
    closing::{Closing, finish},
    dispatch::Dispatch,
    socket::SharedSocket,
    visit_loop::{self, End},
};

#[derive(Clone, Copy)]
pub struct ConnectionSettings {
    pub with_visit_loop: bool,
    /// For the head of the next request to arrive whole.
    pub idle_timeout: Duration,
}

const MAX_HEAD_BYTES: usize = 64 * 1024;
/// For a client to take more of an answer.
const SEND_TIMEOUT: Duration = Duration::from_secs(75);
/// For a client to finish sending a request that has been refused.
const LINGER: Duration = Duration::from_secs(5);

/// Dropping the sender of `told_to_close` tells the connection to close.
pub async fn serve_connection<V: Visits>(
    mut stream: impl Socket,
    peer: Peer,
    dispatch: &Dispatch<V>,
    ConnectionSettings { with_visit_loop, idle_timeout }: ConnectionSettings,
    told_to_close: oneshot::Receiver<()>,
) {
    let (activity, mut closing) = (Arc::<Activity>::default(), Closing(told_to_close));
    let end = if with_visit_loop {
        tokio::select! {
            biased;
            end = visit_loop::run(&mut stream, peer, dispatch, &activity, &mut closing) => end,
            () = activity.silent_for(idle_timeout, SEND_TIMEOUT) => End::Close,
        }
    } else {
        End::HandOver(Vec::new())
    };
    // Boxed, so that a connection in the loop does not carry the space for hyper.
    match end {
        End::Close => return,
        End::Linger => {}
        End::HandOver(read) => {
            let served =
                by_hyper(&mut stream, read, peer, dispatch, idle_timeout, &activity, &mut closing);
            if Box::pin(served).await == Ended::InADownload {
                return;
            }
        }
    }
    // Closing with bytes unread resets the connection, and the client never sees why it was refused.
    if !closing.has_begun() {
        let (_, mut nowhere) = (stream.shutdown().await, sink());
        tokio::select! {
            _ = timeout(LINGER, copy(&mut stream, &mut nowhere)) => {}
            () = closing.begun() => {}
        }
    }
}

#[derive(PartialEq)]
enum Ended {
    InADownload,
    Otherwise,
}

/// `read` has been taken from the stream already.
async fn by_hyper<V: Visits>(
    stream: &mut impl Socket,
    read: Vec<u8>,
    peer: Peer,
    dispatch: &Dispatch<V>,
    idle_timeout: Duration,
    activity: &Arc<Activity>,
    closing: &mut Closing,
) -> Ended {
    let (stream, resets) = (SharedSocket::new(stream), AtomicBool::new(false));
    let service = service_fn(|request: Request<Incoming>| async {
        let is_http_10 = request.version() == Version::HTTP_10;
        let response = activity.answer(dispatch.answer(request, peer)).await;
        // In HTTP/1.0 an answer of unknown length ends by closing, so only a reset shows that it was cut off.
        if is_http_10
            && response.body().size_hint().exact().is_none()
            && !response.headers().contains_key(CONTENT_LENGTH)
        {
            resets.store(true, Relaxed);
            stream.reset_on_close(true);
        }
        Ok::<_, Infallible>(response)
    });
    let mut http = http1::Builder::new();
    // Answers come in small pieces, so copying one into a single write is cheaper than gathering it.
    http.max_buf_size(MAX_HEAD_BYTES).max_header_size(MAX_HEAD_BYTES).writev(false);
    // As in the loop, a client that has finished sending still gets its answer.
    http.half_close(true);
    let both_ways = join(read.as_slice().chain(&stream), Watched(&stream, activity));
    let mut connection = pin!(http.serve_connection(TokioIo::new(both_ways), service));
    let is_whole = tokio::select! {
        biased;
        ended = &mut connection => ended.is_ok(),
        () = activity.silent_for(idle_timeout, SEND_TIMEOUT) => false,
        () = closing.begun() => {
            connection.as_mut().graceful_shutdown();
            finish(connection, activity).await
        }
    };
    match (resets.load(Relaxed), is_whole) {
        (true, false) => return Ended::InADownload,
        (true, true) => stream.reset_on_close(false),
        (false, _) => {}
    }
    Ended::Otherwise
}
