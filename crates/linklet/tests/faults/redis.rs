use std::time::Duration;

use linklet_testkit::{ADMIN_KEY, App, REDIS, RedisCluster, Sentinels, Service, eventually};
use mongodb::bson::{DateTime, Document, doc};
use serde_json::json;

use crate::{EDITED_URL, URL, load::Load, rig::Rig};

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn a_frozen_or_killed_redis_fails_nothing() {
    let rig = Rig::start(&[]).await;
    let (warm, load) = (rig.warm_links(2).await, rig.load().await);
    let calls_that_waited = async || {
        let [shortener, redirector] = [rig.app.api(), &rig.app.redirectors[0]];
        let errors =
            async |service: &Service| service.metric("linklet_cache_errors_total", &[]).await;
        errors(shortener).await + errors(redirector).await
    };
    for (frozen, code) in [true, false].into_iter().zip(&warm) {
        if frozen {
            rig.redis.process.freeze()
        } else {
            rig.redis.process.kill()
        }
        rig.all_report("linklet_cache_breaker_open", 1.0).await;
        // Calls from before the breaker opened are still timing out.
        load.goes_on().await;
        let before = calls_that_waited().await;
        rig.app.edit(code, json!({ "longUrl": EDITED_URL })).key(ADMIN_KEY).await.expect(200);
        println!(
            "\nMEASURED edit spread without Redis {:.2?}",
            rig.app.spread(code, 302, EDITED_URL).await
        );
        load.goes_on().await;
        assert_eq!(calls_that_waited().await, before);

        if frozen {
            rig.redis.process.thaw()
        } else {
            rig.redis.process.restart()
        }
        rig.all_report("linklet_cache_breaker_open", 0.0).await;
        eventually("the repair", async || {
            rig.redis.entry(code).await.is_some_and(|e| e.contains(EDITED_URL))
        })
        .await;
    }
    assert_eq!(load.finish("Redis frozen, then killed").await.no_visit_failed().failed_writes, 0);
}

/// Edits half of the links and deletes the rest, an hour ago as far as the store can tell, so that
/// only going back a whole cache lifetime finds them.
async fn change_long_ago(rig: &Rig, app: &App, codes: &[String]) {
    for pair in codes.chunks(2) {
        app.edit(&pair[0], json!({ "longUrl": EDITED_URL })).key(ADMIN_KEY).await.expect(200);
        app.delete(&pair[1]).key(ADMIN_KEY).await.expect(204);
    }
    let long_ago = DateTime::from_millis(DateTime::now().timestamp_millis() - 3_600_000);
    let links = rig.mongo.client().await.database("linklet").collection::<Document>("links");
    links
        .update_many(doc! { "_id": { "$in": codes } }, doc! { "$set": { "changedAt": long_ago } })
        .await
        .unwrap();
}

async fn are_right(redirector: &Service, codes: &[String]) -> bool {
    let mut right = true;
    for pair in codes.chunks(2) {
        right &= redirector.visit(&pair[0]).await.location() == EDITED_URL;
        right &= redirector.visit(&pair[1]).await.status == 410;
    }
    right
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn a_redis_back_from_an_old_snapshot_is_repaired_and_not_believed_until_then() {
    let rig = Rig::start(&[]).await;
    let (codes, load) = (rig.links(20).await, rig.load().await);
    rig.redis.run::<()>("SAVE").await.unwrap();
    rig.redis.process.kill();
    change_long_ago(&rig, &rig.app, &codes).await;
    rig.redis.process.restart();
    rig.redis.reports("PING", "PONG").await;

    let repaired = async || rig.redis.entry(&codes[0]).await.unwrap().contains(EDITED_URL);
    let cache_url = rig.redis.url();
    let (took, newcomer) =
        tokio::join!(eventually("the repair", repaired), rig.new_redirector(&cache_url));
    for redirector in [&newcomer, &rig.app.redirectors[0]] {
        assert!(are_right(redirector, &codes).await);
    }
    println!("\nMEASURED old snapshot repaired in {took:.2?}");
    load.finish("Redis back from a snapshot").await.no_visit_failed();
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn a_replica_promoted_with_old_data_is_repaired() {
    let mut rig = Rig::start(&[]).await;
    let cluster = RedisCluster::start(&rig.app.sandbox).await;
    let cache_url = cluster.url();
    rig.app = App::services(&rig.app.sandbox, &rig.app.store_url, &[("CACHE_URL", &cache_url)])
        .await
        .into();
    let (codes, load) = (rig.links(60).await, Load::start(&rig.app, Vec::new()).await);
    let (primary, replica) = (&cluster.nodes[0], &cluster.nodes[3]);
    let mut held = Vec::new();
    for code in codes.iter().step_by(2) {
        held.extend(primary.entry(code).await.map(|_| code));
    }
    eventually("replication", async || replica.run::<usize>("DBSIZE").await.unwrap() >= held.len())
        .await;

    replica.process.freeze();
    primary.run::<()>("CLIENT KILL TYPE replica").await.unwrap();
    change_long_ago(&rig, &rig.app, &codes).await;
    primary.process.kill();
    replica.process.thaw();
    replica.reports("INFO replication", "role:master").await;

    let took = eventually("the repair", async || {
        replica.entry(held[0]).await.is_some_and(|entry| entry.contains(EDITED_URL))
    })
    .await;
    println!("\nMEASURED promoted replica repaired in {took:.2?}");
    assert!(took < Duration::from_secs(15));
    for redirector in [&rig.new_redirector(&cache_url).await, &rig.app.redirectors[0]] {
        assert!(are_right(redirector, &codes).await);
    }
    rig.all_report("linklet_cache_breaker_open", 0.0).await;
    assert_eq!(load.finish("Redis Cluster failover").await.no_visit_failed().failed_writes, 0);
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn with_both_down_memory_redirects_and_links_still_expire() {
    let rig = Rig::start(&[("MEMORY_FRESHNESS", "1s")]).await;
    let (warm, load) = (rig.warm_links(30).await, Load::start(&rig.app, Vec::new()).await);
    rig.app
        .create(json!({ "longUrl": URL, "alias": "brief", "expiresIn": "6s" }))
        .key(ADMIN_KEY)
        .await;
    rig.app.spread("brief", 302, URL).await;
    load.outage(async {
        rig.redis.process.kill();
        rig.mongo.nodes().for_each(|node| node.process.kill());
        rig.app.spread("brief", 410, "").await;
        rig.all_redirect(&warm).await;
        rig.app.visit("unknown").await.expect(503);
        rig.redis.process.restart();
        rig.mongo.revive().await;
    })
    .await;
    rig.all_report("linklet_cache_breaker_open", 0.0).await;
    load.finish("both down").await;
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn a_failover_by_sentinel_fails_nothing_and_is_repaired() {
    let mut rig = Rig::start(&[]).await;
    let servers = Sentinels::start(&REDIS, &rig.app.sandbox).await;
    let cache_url = servers.url();
    rig.app = App::services(&rig.app.sandbox, &rig.app.store_url, &[("CACHE_URL", &cache_url)])
        .await
        .into();
    let (codes, load) = (rig.links(20).await, Load::start(&rig.app, Vec::new()).await);
    eventually("replication", async || servers.replica.entry(&codes[0]).await.is_some()).await;

    servers.primary.process.kill();
    change_long_ago(&rig, &rig.app, &codes).await;
    // Sentinel closes a replica's connections as it promotes it, this test's too.
    let repaired =
        async || servers.replica.entry(&codes[0]).await.is_some_and(|it| it.contains(EDITED_URL));
    println!(
        "\nMEASURED Sentinel's new primary repaired in {:.2?}",
        eventually("the repair", repaired).await
    );
    rig.all_report("linklet_cache_breaker_open", 0.0).await;
    assert!(are_right(&rig.new_redirector(&cache_url).await, &codes).await);
    assert_eq!(load.finish("Sentinel failover").await.no_visit_failed().failed_writes, 0);
}
