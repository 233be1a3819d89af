//! Answers plain requests without the cost of hyper: one read, one parse, one write.
//!
//! It takes only HTTP/1.1 requests that have no body and leave no doubt about where they end, and
//! it writes only redirects. Any other answer to such a request is written by a short-lived hyper
//! connection, so that a 404 does not cost a gateway's connection its speed. Any other
//! request goes to hyper for good, with the bytes that have been read.

use std::{
    cell::RefCell, convert::Infallible, mem::MaybeUninit, pin::pin, sync::Arc, time::SystemTime,
};

use axum::{
    http::uri::PathAndQuery,
    response::{IntoResponse, Response},
};
use httparse::{Header, Request, Status};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, join},
    time::sleep,
};

use crate::{
    Head, Peer, Reply, Visits,
    activity::{Activity, Watched},
    closing::{CLOSING_IDLE_TIMEOUT, Closing, finish},
    dispatch::Dispatch,
    host,
};

pub(crate) enum End {
    Close,
    /// Close, but the client may still be sending.
    Linger,
    HandOver(Vec<u8>),
}

enum Parsed<'a> {
    Plain { head: Head<'a>, length: usize, is_last: bool },
    Incomplete,
    InDoubt,
}

const BUFFER_BYTES: usize = 4096;
/// A head that is longer, or comes in more pieces, is left to hyper and its limits.
const MAX_PLAIN_HEAD_BYTES: usize = 32 * 1024;
const MAX_PIECES: usize = 16;
const MAX_HEADERS: usize = 64;

pub(crate) async fn run<V: Visits>(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    peer: Peer,
    dispatch: &Dispatch<V>,
    activity: &Arc<Activity>,
    closing: &mut Closing,
) -> End {
    let (mut input, mut output, mut pieces) =
        (Vec::with_capacity(BUFFER_BYTES), Vec::with_capacity(512), 0);
    loop {
        let mut headers = [const { MaybeUninit::uninit() }; MAX_HEADERS];
        let (head, length, mut is_last) = match parse(&input, &mut headers) {
            Parsed::Plain { head, length, is_last } => (head, length, is_last),
            Parsed::Incomplete if input.len() < MAX_PLAIN_HEAD_BYTES && pieces < MAX_PIECES => {
                pieces += 1;
                input.reserve(BUFFER_BYTES / 2);
                let read = tokio::select! {
                    biased;
                    read = stream.read_buf(&mut input) => read.unwrap_or(0),
                    () = closing.begun() => 0,
                };
                match read {
                    1.. => continue,
                    0 if input.is_empty() => return End::Close,
                    0 => return End::HandOver(input),
                }
            }
            Parsed::Incomplete | Parsed::InDoubt => return End::HandOver(input),
        };

        activity.note(true);
        let reply = dispatch.visit(head, peer).await;
        is_last |= closing.has_begun();
        if let Some(Reply::Redirect(redirect)) = reply {
            redirect.write_start(&mut output);
            write_end(&mut output, &head, is_last);
            activity.note(false);
            tokio::select! {
                biased;
                written = stream.write_all(&output) => if written.is_err() { return End::Close },
                () = is_stuck(closing) => return End::Close,
            }
        } else {
            let (request, response) = (&input[..length], reply.map(Reply::into_response));
            let both_ways = join(request, Watched(&mut *stream, activity));
            let answer = (response, peer, dispatch);
            // An answer that broke off leaves the connection unusable.
            if !Box::pin(by_hyper(both_ways, answer, is_last, activity, closing)).await {
                return End::Close;
            }
            is_last |= closing.has_begun();
            activity.note(false);
        }
        input.drain(..length);
        if is_last {
            // A client that asked to close sends no more, so only one that did is waited for.
            return if input.is_empty() { End::Close } else { End::Linger };
        }
        pieces = 0;
        output.clear();
        output.shrink_to(BUFFER_BYTES);
    }
}

/// A client that does not take its answer must not keep a connection that has to go.
async fn is_stuck(closing: &mut Closing) {
    closing.begun().await;
    Box::pin(sleep(CLOSING_IDLE_TIMEOUT)).await;
}

fn parse<'a>(input: &'a [u8], headers: &'a mut [MaybeUninit<Header<'a>>]) -> Parsed<'a> {
    if input.is_empty() {
        return Parsed::Incomplete;
    }
    let mut request = Request::new(&mut []);
    let length = match request.parse_with_uninit_headers(input, headers) {
        Ok(Status::Complete(length)) if length <= MAX_PLAIN_HEAD_BYTES => length,
        Ok(Status::Partial) => return Parsed::Incomplete,
        _ => return Parsed::InDoubt,
    };
    let (Some(method), Some(target), Some(1)) = (request.method, request.path, request.version)
    else {
        return Parsed::InDoubt;
    };
    if !matches!(method, "GET" | "HEAD" | "POST" | "OPTIONS") || !is_origin_form(target) {
        return Parsed::InDoubt;
    }
    let (mut is_last, mut hosts) = (false, 0);
    for Header { name, value } in request.headers.iter() {
        let is = |wanted: &str| name.eq_ignore_ascii_case(wanted);
        if is("host") && host::is_valid(value) {
            hosts += 1;
        } else if is("connection") && value.eq_ignore_ascii_case(b"close") {
            is_last = true;
        } else if is("host")
            || (is("connection") && !value.eq_ignore_ascii_case(b"keep-alive"))
            || (is("content-length") && *value != b"0")
            || is("transfer-encoding")
            || is("upgrade")
            || is("expect")
        {
            return Parsed::InDoubt;
        }
    }
    if hosts != 1 {
        return Parsed::InDoubt;
    }
    let (path, query) =
        target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)));
    let head = Head {
        method,
        path,
        query,
        is_http_10: false,
        headers: request.headers,
        body: Some(&[]),
        received_at: SystemTime::now(),
    };
    Parsed::Plain { head, length, is_last }
}

/// Whether hyper would take `target` as a path and a query, and as just these bytes.
fn is_origin_form(target: &str) -> bool {
    let is_common =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'%'..=b'/' | b'=' | b'?' | b'_');
    target.starts_with('/')
        && (target.bytes().all(is_common)
            || PathAndQuery::try_from(target).is_ok_and(|parsed| parsed == target))
}

/// The headers that hyper adds to an answer without a body.
fn write_end(output: &mut Vec<u8>, head: &Head, is_last: bool) {
    thread_local! {
        static DATE: RefCell<(u64, String)> = const { RefCell::new((0, String::new())) };
    }
    if is_last {
        output.extend_from_slice(b"connection: close\r\n");
    }
    if head.method != "HEAD" {
        output.extend_from_slice(b"content-length: 0\r\n");
    }
    let now = head.received_at;
    let second = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    DATE.with_borrow_mut(|date| {
        if date.0 != second {
            *date = (second, format!("date: {}\r\n\r\n", httpdate::fmt_http_date(now)));
        }
        output.extend_from_slice(date.1.as_bytes());
    });
}

/// Has hyper read one request and write `response`, or else what the routes answer. It says whether all
/// of that was sent.
async fn by_hyper<V: Visits>(
    both_ways: impl AsyncRead + AsyncWrite + Unpin,
    (response, peer, dispatch): (Option<Response>, Peer, &Dispatch<V>),
    is_last: bool,
    activity: &Arc<Activity>,
    closing: &mut Closing,
) -> bool {
    let response = Mutex::new(response);
    let service = service_fn(|request| async {
        let decided = response.lock().take();
        let answer = async {
            match decided {
                Some(response) => response,
                None => dispatch.answer(request, peer).await,
            }
        };
        Ok::<_, Infallible>(activity.answer(answer).await)
    });
    let mut http = http1::Builder::new();
    // The end of the request must not pass for a client that has left.
    http.half_close(true).keep_alive(!is_last).max_buf_size(2 * MAX_PLAIN_HEAD_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(both_ways), service));
    tokio::select! {
        biased;
        ended = &mut connection => return ended.is_ok(),
        () = closing.begun() => connection.as_mut().graceful_shutdown(),
    }
    finish(connection, activity).await
}
