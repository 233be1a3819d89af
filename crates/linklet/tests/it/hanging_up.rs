//! Clients that leave before their answer, crowd one link, or send more than memory should hold.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use futures_util::future::join_all;
use linklet_core::links::Scope;
use linklet_testkit::{ADMIN_KEY, App, Backend, eventually};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpStream, time::sleep};

use crate::{URL, store_of};

in_both_forms!(
    an_allowance_is_charged_for_the_links_that_exist,
    a_block_lands_while_the_holder_floods_the_link,
    large_bulks_take_turns_within_bounded_memory,
);

/// The pause moves the hang-up through the steps of the request.
async fn send_and_leave(app: &App, line: &str, key: &str, body: &Value, pause: Duration) {
    let (body, port) = (body.to_string(), app.api().port);
    let head =
        format!("host: localhost\r\nauthorization: Bearer {key}\r\ncontent-length: {}", body.len());
    let mut stream = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    stream.write_all(format!("{line} HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes()).await.unwrap();
    sleep(pause).await;
}

async fn an_allowance_is_charged_for_the_links_that_exist(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key =
        app.issue_key(json!({ "owner": "team", "allowance": "5000/1000y" })).await.field("key");
    let (one, store) = (json!({ "longUrl": URL }), store_of(&app).await);
    app.create(one.clone()).key(&key).await.expect(201);
    for n in 0..60 {
        send_and_leave(&app, "POST /v1/urls", &key, &one, Duration::from_millis(n % 20)).await;
    }
    let bulk = json!({ "items": vec![one; 1000] });
    for pause in [20, 60, 150].map(Duration::from_millis) {
        send_and_leave(&app, "POST /v1/bulk", &key, &bulk, pause).await;
    }
    // A clean stop waits for every change that was admitted.
    app.api().process.interrupt();
    app.api().process.ended().await;

    let links = store.list(&Scope::All, None, 5000).await.unwrap().items.len();
    let balance = store.keys().await.unwrap()[0].allowance.unwrap().balance;
    assert!(links > 1);
    assert_eq!(5000 - balance as usize, links);
}

async fn a_block_lands_while_the_holder_floods_the_link(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let (key, is_over) = (app.key_for("holder").await, AtomicBool::new(false));
    let link = app.create(json!({ "longUrl": URL, "alias": "a" })).key(&key).await;
    let same = app.edit("a", json!({})).key(&key).await;
    assert_eq!(same.header("etag"), link.header("etag"));

    let flood = join_all((0..256).map(async |n| {
        for round in (0..200).take_while(|_| !is_over.load(Relaxed)) {
            let edit = app.shorteners[n % 2].call("PATCH", "/v1/urls/a");
            edit.body(json!({ "title": format!("{n} {round}") })).key(&key).await;
        }
    }));
    let block = async {
        let has_begun =
            async || app.api().get("/v1/urls/a").key(ADMIN_KEY).await.json["title"].is_string();
        eventually("the flood", has_begun).await;
        let answer = app.edit("a", json!({ "disabled": true })).key(ADMIN_KEY).await;
        is_over.store(true, Relaxed);
        answer
    };
    assert_eq!(tokio::join!(flood, block).1.expect(200).json["blocked"], true);
}

async fn large_bulks_take_turns_within_bounded_memory(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let item =
        json!({ "longUrl": format!("{URL}?{}", "a".repeat(8100)), "title": "t".repeat(1000) });
    let (body, key) = (json!({ "items": vec![item; 1000] }).to_string(), app.key_for("team").await);
    let send = |_| {
        app.api().post("/v1/bulk", &body).key(&key).timeout(Duration::from_secs(90)).into_future()
    };
    let answers = join_all((0..6).map(send)).await;
    // On a slow machine the last ones wait too long, for their caller's share (429) or for their turn (503).
    let statuses: Vec<_> = answers.iter().map(|answer| answer.status).collect();
    assert!(statuses.iter().all(|status| matches!(status, 200 | 429 | 503)), "{statuses:?}");
    assert!(answers.iter().any(|answer| answer.status == 200));
    let peak = app.api().process.peak_memory() >> 20;
    println!("\nMEASURED six bulks of 9 MB: {peak} MiB at most");
    assert!(peak < 300, "{peak} MiB");
}
