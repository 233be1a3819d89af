//! The visit loop must be impossible to tell from hyper.
#![allow(clippy::unwrap_used)]

mod both_paths;
mod downloads;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::both_paths::{HTTP2_PREFACE, Then, assert_same, assert_same_then, dispatch};

const METHODS: &[&str] =
    &["GET", "GET", "GET", "GET", "HEAD", "POST", "OPTIONS", "CONNECT", "get", "G\0T"];
const TARGETS: &[&str] = &[
    "/a",
    "/a",
    "/a?b=c&d",
    "/slow",
    "/missing",
    "/route",
    "/",
    "/go/a",
    "/go",
    "//a",
    "/a?",
    "/a??",
    "/a#b",
    "/é",
    "/a%2",
    "/{a}",
    "/<a>",
    "/a?\"",
    "/a b",
    "*",
    "http://host/a",
    "a",
];
const VERSIONS: &[&str] =
    &["HTTP/1.1", "HTTP/1.1", "HTTP/1.1", "HTTP/1.1", "HTTP/1.1", "HTTP/1.0", "HTTP/2"];
const HEADERS: &[&str] = &[
    "Host: h",
    "Host: a b",
    "User-Agent: a b ",
    "Referer:",
    "X: \té",
    "Accept: */*",
    "Connection: close",
    "connection: CLOSE",
    "Connection: keep-alive",
    "Connection: keep-alive, close",
    "Connection: upgrade",
    "Upgrade: h2c",
    "Expect: 100-continue",
    "TE: trailers",
    "Content-Length: 0",
    "Content-Length: 00",
    "Content-Length: 5",
    "Content-Length: +5",
    "Content-Length: 0, 0",
    "Content-Length:",
    "Content-Length : 5",
    "Transfer-Encoding: chunked",
    "Transfer-Encoding: gzip",
    " folded",
    "no colon",
    "X: a\rb",
];
const BODIES: &[&str] = &["", "", "", "", "", "hello", "5\r\nhello\r\n0\r\n\r\n", "\r\n"];

fn request(rng: &mut StdRng) -> String {
    let [method, target, version, body] =
        [METHODS, TARGETS, VERSIONS, BODIES].map(|all| *all.choose(rng).unwrap());
    let end = if rng.random_bool(0.9) { "\r\n" } else { "\n" };
    let headers: String = (0..rng.random_range(0..3))
        .map(|_| format!("{}{end}", HEADERS.choose(rng).unwrap()))
        .collect();
    let host = if rng.random_bool(0.9) { format!("Host: h{end}") } else { String::new() };
    format!("{method} {target} {version}{end}{host}{headers}{end}{body}")
}

#[tokio::test(start_paused = true)]
async fn random_pipelines_in_random_pieces_get_the_same_answers() {
    let (mut rng, dispatch, mut redirects) = (StdRng::seed_from_u64(1), dispatch(), 0);
    for _ in 0..4000 {
        let stream: String = (0..rng.random_range(1..4)).map(|_| request(&mut rng)).collect();
        let size = [usize::MAX, rng.random_range(1..60)][rng.random_range(0..2)];
        let outcome =
            assert_same(&dispatch, &stream.as_bytes().chunks(size).collect::<Vec<_>>()).await;
        redirects += outcome.answers.matches("302 Found").count();
    }
    assert!(redirects > 1000);
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_split_at_every_point_gets_the_same_answers() {
    let dispatch = dispatch();
    let stream = "GET /a?b HTTP/1.1\r\nHost: h\r\n\r\nHEAD /missing HTTP/1.1\r\nHost: h\r\n\r\nGET /route HTTP/1.1\r\nHost: h\r\n\r\n\
        HEAD /slow HTTP/1.1\r\nHost: h\r\n\r\n";
    for (last, answers, closes) in [
        (
            "GET /a HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\nGET /a HTTP/1.1\r\nHost: h\r\n\r\n",
            5,
            true,
        ),
        ("GET /a HTTP/1.0\r\n\r\n", 5, true),
        (
            "POST /route HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nhiGET /a HTTP/1.1\r\nHost: h\r\n\r\n",
            6,
            false,
        ),
        (
            "GET /a HTTP/1.1\r\nHost: h\r\nContent-Length: 0\r\nContent-Length: 5\r\n\r\nhello",
            5,
            true,
        ),
    ] {
        let stream = [stream, last].concat();
        for at in 0..stream.len() {
            let outcome =
                assert_same(&dispatch, &<[_; 2]>::from(stream.as_bytes().split_at(at))).await;
            assert_eq!(
                (outcome.answers.matches("\r\ndate\r\n").count(), outcome.is_closed),
                (answers, closes)
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_needs_exactly_one_valid_host() {
    for (head, status, seen) in [
        ("GET /a HTTP/1.1", 400, "Host is missing"),
        ("GET /route HTTP/1.1", 400, "Host is missing"),
        ("GET http://h/a HTTP/1.1", 400, "Host is missing"),
        ("GET /a HTTP/1.1\r\nHost: h\r\nhost: h", 400, "only once"),
        ("GET /a HTTP/1.0\r\nHost: h\r\nHost: other", 400, "only once"),
        ("GET /a HTTP/1.1\r\nHost: h,other", 400, "must be a host name"),
        ("GET /a HTTP/1.1\r\nHost: user@h/a", 400, "must be a host name"),
        ("GET /a HTTP/1.1\r\nHost: h:1:2", 400, "must be a host name"),
        ("GET /a HTTP/1.1\r\nHost: [::1", 400, "must be a host name"),
        ("GET /a HTTP/1.0", 302, ""),
        ("GET /a HTTP/1.1\r\nHost:", 302, ""),
        ("GET /a HTTP/1.1\r\nHost: [::1]:8080", 302, "host=[::1]:8080"),
        ("GET /a HTTP/1.1\r\nHost: My_service.example.", 302, "host=My_service.example."),
        ("GET http://target:81/a HTTP/1.1\r\nHost: h", 302, "host=target:81"),
    ] {
        let answers = assert_same(&dispatch(), &[head.as_bytes()]).await.answers;
        assert!(
            answers[9..].starts_with(&status.to_string()) && answers.contains(seen),
            "{head}: {answers}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_preface_of_http2_ends_the_connection_however_it_arrives() {
    let (dispatch, plain) = (dispatch(), "GET /a HTTP/1.1\r\nHost: h\r\n\r\n");
    let stream = [plain, HTTP2_PREFACE, plain].concat();
    for size in 1..=stream.len() {
        let outcome =
            assert_same(&dispatch, &stream.as_bytes().chunks(size).collect::<Vec<_>>()).await;
        assert_eq!((outcome.answers.matches("302 Found").count(), outcome.is_closed), (1, true));
    }
}

#[tokio::test(start_paused = true)]
async fn large_heads_meet_the_same_limits() {
    let dispatch = dispatch();
    let cookies = [4000, 32_700, 32_800, 65_000, 65_600, 100_000]
        .map(|bytes| format!("Cookie: {}\r\n", "x".repeat(bytes)));
    let many = [63, 64, 99, 100].map(|count| "X: y\r\n".repeat(count));
    for headers in cookies.iter().chain(&many) {
        let request = format!("GET /a HTTP/1.1\r\nHost: h\r\n{headers}\r\n");
        for size in [1400, usize::MAX] {
            let outcome =
                assert_same(&dispatch, &request.as_bytes().chunks(size).collect::<Vec<_>>()).await;
            let is_too_large = request.len() > 65_536 || headers.lines().count() > 99;
            assert_eq!(outcome.answers.starts_with("HTTP/1.1 431"), is_too_large);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_under_way_is_answered_when_either_side_stops() {
    let dispatch = dispatch();
    for (path, is_slow) in
        [("/a", false), ("/missing", false), ("/slow", true), ("/route/slow", true)]
    {
        let request = format!("GET {path} HTTP/1.1\r\nHost: h\r\n\r\n");
        for then in [Then::ClientStopsSending, Then::ServerStops] {
            for sent in 0..=request.len() {
                let outcome =
                    assert_same_then(&dispatch, &[&request.as_bytes()[..sent]], then).await;
                let is_whole = sent == request.len();
                assert!(
                    outcome.is_closed && outcome.answers.contains("date") == is_whole,
                    "{outcome:?}"
                );
                let is_warned = is_whole && is_slow && then == Then::ServerStops;
                assert_eq!(outcome.answers.contains("connection: close"), is_warned);
            }
        }
    }
}
