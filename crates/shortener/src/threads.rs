//! Threads for a shortener that shares its process with a redirector.
//!
//! One large request can compute for a tenth of a second without a pause. On the redirector's threads,
//! visits would wait for that.

use std::io;

use axum::{
    Router,
    body::HttpBody,
    extract::Request,
    http::Method,
    middleware::{self, Next},
    response::IntoResponse,
};
use linklet_serve::{Kind, Problem};
use tokio::runtime::{Builder, Handle};

/// They last as long as the process.
pub(crate) fn start() -> io::Result<Handle> {
    let mut builder = Builder::new_multi_thread();
    // Only on Linux does a thread have a priority of its own. With this one it still gets a quarter of a
    // core that visits keep busy.
    #[cfg(target_os = "linux")]
    {
        let lower = rustix::process::getpriority_process(None)? + 5;
        builder.on_thread_start(move || _ = rustix::process::setpriority_process(None, lower));
    }
    let runtime = builder.thread_name("shortener").enable_all().build()?;
    Ok(Box::leak(Box::new(runtime)).handle().clone())
}

pub(crate) fn answer_on(threads: Handle, routes: Router) -> Router {
    routes.layer(middleware::from_fn(move |request: Request, next: Next| {
        let threads = threads.clone();
        async move {
            if is_small_create(&request) {
                return next.run(request).await;
            }
            let panicked = |_| Problem::new(Kind::Internal, "The request failed.").into_response();
            threads.spawn(next.run(request)).await.unwrap_or_else(panicked)
        }
    }))
}

/// It computes so little that changing threads would be a large part of its cost.
fn is_small_create(request: &Request) -> bool {
    (request.method(), request.uri().path()) == (&Method::POST, "/v1/urls")
        && request.body().size_hint().upper().is_some_and(|bytes| bytes <= 2048)
}
