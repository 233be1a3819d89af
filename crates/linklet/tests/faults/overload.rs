use std::time::{Duration, Instant};

use futures_util::future::join_all;
use linklet_testkit::{ADMIN_KEY, Service, eventually};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::rig::Rig;

/// The server may close on us at any point, which is a refusal too.
async fn send(service: &Service, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", service.port)).await.unwrap();
    let _ = stream.write_all(text.as_bytes()).await;
    stream
}

async fn status(mut stream: TcpStream) -> String {
    let mut start = [0; 12];
    stream.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start[9..]).into()
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn idle_slow_and_huge_requests_lock_no_visitor_out() {
    let rig = Rig::start(&[("MAX_CONNECTIONS", "500")]).await;
    let (redirector, shortener) = (&rig.app.redirectors[0], rig.app.api());
    let code = rig.warm_links(1).await.remove(0);
    let visit = format!("GET /{code} HTTP/1.1\r\nhost: localhost\r\n");
    let at_rest = redirector.process.memory();

    let half_a_request = format!("{visit}cookie: {}", "x".repeat(60_000));
    let mut hogs = Vec::new();
    for n in 0..3000 {
        hogs.push(send(redirector, if n % 2 == 0 { "" } else { &half_a_request }).await);
    }
    let grown = redirector.process.memory().saturating_sub(at_rest) >> 20;
    let served = async || status(send(redirector, &format!("{visit}\r\n")).await).await == "302";
    let wait = eventually("a new visitor to be served", served).await;
    println!(
        "\nMEASURED 3,000 idle and slow connections: {grown} MiB more, a new visitor served after {wait:.2?}"
    );
    assert!(grown < 100 && wait < Duration::from_secs(5));
    assert!(redirector.metric("linklet_connections", &[]).await <= 750.0);
    assert!(redirector.metric("linklet_connections_shed_total", &[]).await >= 2000.0);
    drop(hogs);

    assert_eq!(
        status(send(redirector, &format!("{half_a_request}{}", "x".repeat(5600))).await).await,
        "431"
    );
    let post = |path, length: u64| {
        format!("POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n\r\n")
    };
    for path in ["/v1/urls", "/v1/bulk"] {
        assert_eq!(status(send(shortener, &post(path, 1 << 40)).await).await, "413");
    }
    let slow_body = post("/v1/bulk", 1000);
    let slow_bodies = join_all((0..40).map(|_| send(shortener, &slow_body))).await;
    let bulk =
        async || shortener.post("/v1/bulk", json!({ "items": [] })).key(ADMIN_KEY).await.status;
    assert_eq!(bulk().await, 200);
    // Each has waited in vain, for its body or for its turn.
    for status in join_all(slow_bodies.into_iter().map(status)).await {
        assert!(status == "408" || status == "429", "{status}");
    }
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn more_lookups_than_the_store_can_take_are_refused_while_cached_links_are_served() {
    let rig = Rig::start(&[]).await;
    let (warm, redirector) = (rig.warm_links(20).await, &rig.app.redirectors[0]);
    let at_rest = redirector.process.memory();
    rig.mongo.routers.iter().for_each(|router| router.process.freeze());

    let started = Instant::now();
    let flood = join_all((0..3000).map(async |n| {
        status(send(redirector, &format!("GET /cold{n} HTTP/1.1\r\nhost: localhost\r\n\r\n")).await)
            .await
    }));
    let (statuses, ()) = tokio::join!(flood, rig.all_redirect(&warm));
    let grown = redirector.process.memory().saturating_sub(at_rest) >> 20;
    println!(
        "\nMEASURED 3,000 lookups at a frozen store: all refused in {:.2?}, {grown} MiB more",
        started.elapsed()
    );
    assert!(statuses.iter().all(|status| status == "503") && grown < 200);

    rig.mongo.routers.iter().for_each(|router| router.process.thaw());
    eventually("lookups to work again", async || redirector.visit("cold").await.status == 404)
        .await;
}
