use std::time::Duration;

use futures_util::future::join_all;
use linklet_testkit::{ADMIN_KEY, Service, eventually};
use mongodb::bson::doc;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{EDITED_URL, URL, rig::Rig};

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn an_edit_spreads_though_its_shortener_died_before_telling_the_cache() {
    let rig = Rig::start(&[]).await;
    let code = rig.on_shard(0, &rig.warm_links(30).await).await.remove(0);
    let (load, documents) = (rig.load().await, rig.documents(0).await);
    let secondaries = rig.mongo.shards[0].secondaries().await;

    // Waiting for its majority holds the shortener between the write and the cache.
    secondaries.iter().for_each(|member| member.process.freeze());
    let edit = tokio::spawn(
        rig.app.edit(&code, json!({ "longUrl": EDITED_URL })).key(ADMIN_KEY).attempt(),
    );
    let written = doc! { "_id": &code, "target": EDITED_URL };
    eventually("the write", async || documents.find_one(written.clone()).await.unwrap().is_some())
        .await;
    rig.app.api().process.kill();
    assert!(edit.await.unwrap().is_err() && rig.redis.entry(&code).await.unwrap().contains(URL));
    secondaries.iter().for_each(|member| member.process.thaw());

    println!(
        "\nMEASURED orphaned edit spread {:.2?}",
        rig.app.spread(&code, 302, EDITED_URL).await
    );
    eventually("Redis to follow", async || {
        rig.redis.entry(&code).await.unwrap().contains(EDITED_URL)
    })
    .await;
    rig.app.api().process.restart();
    rig.app.api().ready().await;
    load.finish("shortener killed").await.no_visit_failed();
}

/// Under this load a shortener always has events on their way to the log, so that is cut short too.
#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn a_shortener_is_killed_in_a_fold_and_the_next_is_frozen_past_its_lease() {
    let rig = Rig::start(&[]).await;
    let (load, shorteners) = (rig.load().await, &rig.app.shorteners);
    let folded = async |it: &Service| it.metric("linklet_folded_links_total", &[]).await;
    let folder = async || {
        eventually("a fold", async || {
            folded(&shorteners[0]).await + folded(&shorteners[1]).await > 0.0
        })
        .await;
        usize::from(folded(&shorteners[1]).await > 0.0)
    };
    let age = async || shorteners[0].metric("linklet_unfolded_seconds", &[]).await;
    eventually("clicks to gather", async || age().await > 30.0).await;
    shorteners[folder().await].process.restart();
    join_all(shorteners.iter().map(|it| it.ready())).await;

    let frozen = folder().await;
    load.outage(async {
        shorteners[frozen].process.freeze();
        eventually("the other to fold", async || folded(&shorteners[1 - frozen]).await > 0.0).await;
        shorteners[frozen].process.thaw();
    })
    .await;
    load.finish("folder killed").await.no_visit_failed();
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn a_rolling_restart_fails_no_request() {
    let rig = Rig::start(&[]).await;
    let load = rig.load().await;
    let body = json!({ "longUrl": URL }).to_string();
    let head = format!(
        "POST /v1/urls HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    for (number, service) in rig.app.shorteners.iter().chain(&rig.app.redirectors).enumerate() {
        let connect = || TcpStream::connect(("127.0.0.1", service.port));
        let mut in_flight = connect().await.unwrap();
        let is_shortener = number < 2;
        if is_shortener {
            in_flight.write_all(head.as_bytes()).await.unwrap();
        }
        service.process.terminate();
        eventually("readiness to fail", async || service.get("/readyz").await.status == 503).await;
        eventually("the listener to close", async || connect().await.is_err()).await;
        if is_shortener {
            let mut answer = String::new();
            in_flight.write_all(body.as_bytes()).await.unwrap();
            in_flight.read_to_string(&mut answer).await.unwrap();
            assert!(answer.starts_with("HTTP/1.1 201"), "{answer}");
        }
        assert!(service.process.ended().await.success());
        service.process.restart();
        service.ready().await;
        load.goes_on().await;
    }
    assert_eq!(load.finish("rolling restart").await.no_visit_failed().failed_writes, 0);
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn a_thousand_visits_to_a_cold_link_cost_one_read_and_edits_spread_at_once() {
    let rig = Rig::start(&[]).await;
    let codes = rig.cold_links(2).await;
    for (redirector, code) in rig.app.redirectors.iter().zip(&codes) {
        let answers = join_all((0..1000).map(|_| redirector.visit(code).into_future())).await;
        assert!(answers.iter().all(|answer| answer.status == 302));
        assert_eq!(redirector.metric("linklet_store_calls_total", &["lookup"]).await, 1.0);
    }

    let (load, mut slowest) = (rig.load().await, Duration::ZERO);
    for target in (0..30).map(|n| format!("{EDITED_URL}/{n}")) {
        rig.app.edit(&codes[0], json!({ "longUrl": target })).key(ADMIN_KEY).await.expect(200);
        let (took, ()) = tokio::join!(rig.app.spread(&codes[0], 302, &target), async {
            for redirector in &rig.app.redirectors {
                // Counted in polls, which no slow machine can upset: one may be under way, and the
                // next must bring the edit. The cache's own tests show that two take under a second.
                let polls = async || redirector.metric("linklet_feed_polls_total", &[]).await;
                let before = polls().await;
                eventually("two polls", async || polls().await >= before + 2.0).await;
                assert_eq!(redirector.visit(&codes[0]).await.location(), target);
            }
        });
        slowest = slowest.max(took);
    }
    println!("\nMEASURED slowest of 30 edits spread in {slowest:.2?}");
    assert_eq!(load.finish("no fault").await.no_visit_failed().failed_writes, 0);
}
