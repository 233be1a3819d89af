//! HTTP on one connection: first in the visit loop, and then, if need be, by hyper.

use std::{convert::Infallible, pin::pin, time::Duration};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy, join, sink, split},
    sync::oneshot,
    time::timeout,
};

use crate::{
    Peer, Visits,
    activity::Activity,
    closing::{CLOSING_IDLE_TIMEOUT, Closing},
    dispatch::Dispatch,
    visit_loop::{self, End},
};

const MAX_HEAD_BYTES: usize = 64 * 1024;
/// For the next request to arrive whole. Above the 60 s for which load balancers commonly keep a
/// connection, so that they are the ones to close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// For a client to finish sending a request that has been refused.
const LINGER: Duration = Duration::from_secs(5);

/// Dropping the sender of `told_to_close` tells the connection to close.
pub async fn serve_connection<V: Visits>(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: Peer,
    dispatch: &Dispatch<V>,
    with_visit_loop: bool,
    told_to_close: oneshot::Receiver<()>,
) {
    let (activity, mut closing) = (Activity::default(), Closing(told_to_close));
    let end = if with_visit_loop {
        tokio::select! {
            biased;
            end = visit_loop::run(&mut stream, peer, dispatch, &activity, &mut closing) => end,
            () = activity.idle_for(IDLE_TIMEOUT) => End::Close,
        }
    } else {
        End::HandOver(Vec::new())
    };
    // Boxed, so that a connection in the loop does not carry the space for hyper.
    match end {
        End::Close => return,
        End::Linger => {}
        End::HandOver(read) => {
            Box::pin(by_hyper(&mut stream, read, peer, dispatch, &activity, &mut closing)).await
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

/// `read` has been taken from the stream already.
async fn by_hyper<V: Visits>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    read: Vec<u8>,
    peer: Peer,
    dispatch: &Dispatch<V>,
    activity: &Activity,
    closing: &mut Closing,
) {
    let service = service_fn(|request| async {
        activity.note(true);
        let response = dispatch.answer(request, peer).await;
        activity.note(false);
        Ok::<_, Infallible>(response)
    });
    let mut http = http1::Builder::new();
    // Answers are small, so copying one into a single write is cheaper than gathering it.
    http.max_buf_size(MAX_HEAD_BYTES).max_header_size(MAX_HEAD_BYTES).writev(false);
    // As in the loop, a client that has finished sending still gets its answer.
    http.half_close(true);
    let (from_client, to_client) = split(stream);
    let stream = join(read.as_slice().chain(from_client), to_client);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = activity.idle_for(IDLE_TIMEOUT) => return,
        () = closing.begun() => connection.as_mut().graceful_shutdown(),
    }
    // That closes an idle connection, but would wait for ever on half a request.
    activity.restart();
    tokio::select! {
        _ = connection => {}
        () = activity.idle_for(CLOSING_IDLE_TIMEOUT) => {}
    }
}
