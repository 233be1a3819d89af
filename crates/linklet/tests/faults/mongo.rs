use std::time::{Duration, Instant};

use futures_util::future::join_all;
use linklet_testkit::{ADMIN_KEY, ReplicaSet, eventually};
use mongodb::bson::doc;
use serde_json::json;
use tokio::time::sleep;

use crate::{EDITED_URL, URL, load::Load, rig::Rig};

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn a_killed_primary_fails_no_redirect_and_loses_nothing() {
    let rig = Rig::start(&[]).await;
    let load = rig.load().await;
    for shard in &rig.mongo.shards {
        load.outage(async {
            shard.primary().await.process.kill();
            shard.primary().await;
        })
        .await;
    }
    let record = load.finish("primary killed").await.no_visit_failed();
    assert!(record.slowest_create < Duration::from_secs(15));
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn without_a_majority_nothing_is_acknowledged_and_a_late_edit_still_spreads() {
    let rig = Rig::start(&[]).await;
    let code = rig.on_shard(0, &rig.warm_links(30).await).await.remove(0);
    let side = rig.mongo.hashed_key(&code).await.signum();
    let mut alias = "a".to_owned();
    while rig.mongo.hashed_key(&alias).await.signum() != side {
        alias.push('a');
    }
    let (load, secondaries) = (rig.load().await, rig.mongo.shards[0].secondaries().await);
    load.outage(async {
        secondaries.iter().for_each(|member| member.process.freeze());
        let edit = rig.app.edit(&code, json!({ "longUrl": EDITED_URL })).key(ADMIN_KEY);
        let create = rig.app.create(json!({ "longUrl": URL, "alias": alias })).key(ADMIN_KEY);
        let (edit, create, ()) = tokio::join!(edit, create, sleep(Duration::from_secs(10)));
        edit.expect_problem(503, "may or may not");
        create.expect(503);
        assert_eq!(rig.app.visit(&code).await.location(), URL);

        secondaries.iter().for_each(|member| member.process.thaw());
        println!(
            "\nMEASURED late edit spread {:.2?} after the thaw",
            rig.app.spread(&code, 302, EDITED_URL).await
        );
    })
    .await;
    load.finish("secondaries frozen").await;
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn one_mongos_of_two_may_die() {
    let rig = Rig::start(&[]).await;
    let load = rig.load().await;
    for router in &rig.mongo.routers {
        router.process.kill();
        load.goes_on().await;
        rig.mongo.revive().await;
        // Longer than the drivers take to notice that it is back.
        sleep(Duration::from_secs(4)).await;
    }
    load.finish("one mongos killed").await.no_visit_failed();
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn a_dead_shard_takes_only_its_uncached_links_however_hard_it_is_hit() {
    let rig = Rig::start(&[]).await;
    let (warm, in_redis, cold) =
        (rig.warm_links(30).await, rig.links(30).await, rig.cold_links(1000).await);
    let (stranded, reachable) = (rig.on_shard(0, &cold).await, rig.on_shard(1, &cold).await);
    let to_edit = rig.on_shard(1, &warm).await.remove(0);
    let load = Load::start(&rig.app, Vec::new()).await;
    load.outage(async {
        rig.mongo.shards[0].members.iter().for_each(|member| member.process.kill());
        rig.all_report("linklet_store_up", 0.0).await;
        let flood = join_all(stranded.iter().map(async |code| {
            let mut slowest = Duration::ZERO;
            for _ in 0..5 {
                let started = Instant::now();
                assert_eq!(rig.app.visit(code).await.expect(503).header("retry-after"), "2");
                slowest = slowest.max(started.elapsed());
            }
            slowest
        }));
        let meanwhile = async {
            let refused = async || rig.app.redirectors[0].metric("linklet_requests_total", &["503"]).await;
            eventually("the flood to build up", async || refused().await > 400.0).await;
            for codes in [&warm, &in_redis, &reachable[..50]] {
                rig.all_redirect(codes).await;
            }
            rig.app.edit(&to_edit, json!({ "longUrl": EDITED_URL })).key(ADMIN_KEY).await.expect(200);
            rig.app.spread(&to_edit, 302, EDITED_URL).await
        };
        let (waits, spread) = tokio::join!(flood, meanwhile);
        let slowest = waits.iter().max().unwrap();
        println!("\nMEASURED {} visitors of a dead shard: slowest 503 {slowest:.2?}, edit spread {spread:.2?}", waits.len());
        assert!(*slowest < Duration::from_secs(5) && spread < Duration::from_secs(5));
        rig.mongo.revive().await;
    })
    .await;
    rig.all_redirect(&stranded[..20]).await;
    load.finish("shard down").await;
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn without_mongodb_cached_links_redirect_even_from_a_new_redirector() {
    let rig = Rig::start(&[("MEMORY_FRESHNESS", "1s")]).await;
    let (in_redis, in_memory, cold) =
        (rig.links(30).await, rig.warm_links(30).await, rig.cold_links(1).await);
    for code in &in_memory {
        rig.redis.delete(&format!("1:{code}")).await;
    }
    let load = Load::start(&rig.app, Vec::new()).await;
    let log_of = |number: usize| rig.app.redirectors[number].process.log();
    let lines_before = log_of(0).lines().count();
    load.outage(async {
        rig.mongo.nodes().for_each(|node| node.process.kill());
        rig.all_report("linklet_store_up", 0.0).await;
        rig.app.visit("-/status").await.expect(503);
        rig.app.visit("readyz").await.expect(200);
        rig.app.visit(&cold[0]).await.expect(503);
        let refusal = rig.app.create(json!({ "longUrl": URL })).key(ADMIN_KEY).await.expect(503);
        assert_eq!(refusal.header("retry-after"), "2");
        assert!(rig.app.redirectors[0].metric("linklet_feed_lag_seconds", &[]).await > 1.0);
        assert!(rig.app.api().metric("linklet_store_calls_total", &["unavailable"]).await > 0.0);

        let newcomer = rig.new_redirector(&rig.redis.url()).await;
        for code in &in_redis {
            newcomer.visit(code).await.expect(302);
        }
        for codes in [&in_memory, &in_redis, &in_memory] {
            rig.all_redirect(codes).await;
        }
        rig.mongo.revive().await;
    })
    .await;
    rig.all_report("linklet_store_up", 1.0).await;
    rig.all_redirect(&cold).await;
    load.finish("all of MongoDB down").await.no_visit_failed();
    let log = log_of(0);
    assert!(
        log.contains("the store is out of reach") && log.contains("the store is back"),
        "{log}"
    );
    assert!(log.lines().count() - lines_before <= 8, "{log}");
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn data_moves_to_a_third_shard_unnoticed() {
    let mut rig = Rig::start(&[]).await;
    let third =
        ReplicaSet::start(&rig.app.sandbox, "shard2", &["--shardsvr"], &vec![doc! {}; 3]).await;
    let load = rig.load().await;
    rig.mongo.add_shard(third).await;
    let started = load.now();
    let (min, max) = (doc! { "_id": 0i64 }, doc! { "_id": 1i64 << 62 });
    rig.mongo.routers[0]
        .insist(doc! { "moveRange": "linklet.links", "toShard": "shard2", "min": min, "max": max })
        .await;
    assert!(rig.documents(2).await.count_documents(doc! {}).await.unwrap() > 300);
    // MongoDB blocks reads of a range while it changes hands. On a slow machine that can outlast
    // what a visitor is made to wait, but no visit may be given up sooner, or fail at another time.
    let moving = started..load.now();
    let record = load.finish("third shard added").await;
    for (code, visit) in record.history.failed_visits() {
        let waited = visit.during.end - visit.during.start;
        assert!(
            moving.contains(&visit.during.start) && waited >= Duration::from_millis(1700),
            "{code}: {visit:?}"
        );
    }
}
