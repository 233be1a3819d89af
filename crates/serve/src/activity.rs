//! Tells a connection that makes progress from one that is idle or stuck.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, HttpBody},
    response::Response,
};
use http_body_util::BodyExt;
use tokio::{io::AsyncWrite, time::sleep};

/// It is checked at intervals, which is cheaper than setting a timer for each request.
#[derive(Default)]
pub(crate) struct Activity {
    /// From a request's head until the last of its answer has been made.
    in_request: AtomicBool,
    /// The client has yet to take what was written before.
    is_blocked: AtomicBool,
    idle_checks: AtomicU32,
}

/// Tells an [`Activity`] how writing goes. It leaves the stream open when hyper is done with it.
pub(crate) struct Watched<'a, W>(pub(crate) W, pub(crate) &'a Activity);

struct InRequest(Arc<Activity>);

impl Activity {
    const CHECKS: u32 = 5;

    pub(crate) fn note(&self, in_request: bool) {
        self.in_request.store(in_request, Relaxed);
        self.restart();
    }

    pub(crate) fn restart(&self) {
        self.idle_checks.store(0, Relaxed);
    }

    /// An answer that is made as it is sent keeps its request going.
    pub(crate) async fn answer(
        self: &Arc<Self>,
        answer: impl Future<Output = Response>,
    ) -> Response {
        self.note(true);
        let (request, response) = (InRequest(self.clone()), answer.await);
        if response.body().size_hint().exact().is_some() {
            return response;
        }
        response.map(|body| Body::new(body.map_err(move |error| (error, &request).0)))
    }

    /// Returns once no request has come for `idle`, or the client has taken nothing of an answer for `stuck`.
    pub(crate) async fn silent_for(&self, idle: Duration, stuck: Duration) {
        let pause = idle.min(stuck) / Self::CHECKS;
        loop {
            let is_blocked = self.is_blocked.load(Relaxed);
            let is_working = self.in_request.load(Relaxed) && !is_blocked;
            let limit = if is_blocked { stuck } else { idle };
            if !is_working && pause * self.idle_checks.fetch_add(1, Relaxed) >= limit {
                return;
            }
            sleep(pause).await;
        }
    }
}

impl Drop for InRequest {
    fn drop(&mut self) {
        self.0.note(false);
    }
}

impl<W: AsyncWrite + Unpin> AsyncWrite for Watched<'_, W> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.0).poll_write(cx, bytes);
        self.1.is_blocked.store(written.is_pending(), Relaxed);
        if written.is_ready() {
            self.1.restart();
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
