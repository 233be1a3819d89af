//! The shared tier on real servers: each scenario on Redis and on Valkey.

use std::{sync::Arc, time::Duration};

use linklet_cache::{Buckets, Memory, Publisher, Redis, Resolver, follow_changes};
use linklet_core::{Rate, Target, Time, links::Link};
use linklet_testkit::{self as testkit, Program, Proxy, Sandbox, Sentinels, eventually};

use crate::{
    HOUR, code,
    slow_store::{SlowStore, route},
    visit,
};

macro_rules! on_both_servers {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            #[tokio::test]
            #[ignore = "needs Redis: run `cargo xtask test`"]
            async fn redis() {
                super::$scenario(&linklet_testkit::REDIS).await;
            }

            #[tokio::test]
            #[ignore = "needs Valkey: run `cargo xtask test`"]
            async fn valkey() {
                super::$scenario(&linklet_testkit::VALKEY).await;
            }
        }
    )*};
}

on_both_servers!(
    processes_share_links_changes_and_buckets,
    a_failover_behind_an_endpoint_that_keeps_its_connections_is_followed,
    sentinel_names_the_new_primary,
    a_repair_is_repeated_only_if_the_server_may_have_lost_writes,
);

async fn connect(url: &str) -> Redis {
    let redis = Redis::connect(url.parse().unwrap(), HOUR).await.unwrap();
    redis.use_prefix(Some("linklet:store.test:".into()));
    redis
}

async fn publish(redis: &Redis, name: &str) {
    let link = Link::new(
        code(name),
        "1".parse().unwrap(),
        Target::from_stored("https://example.com/"),
        Time::now(),
    );
    Publisher { memory: None, redis: Some(redis.clone()) }
        .created(&[&Link { version: 1, ..link }])
        .await;
}

async fn is_written_to(server: &testkit::Redis, redis: &Redis) -> Duration {
    eventually("a write to arrive", async || {
        publish(redis, "new").await;
        server.entry("new").await.is_some()
    })
    .await
}

async fn processes_share_links_changes_and_buckets(program: &Program) {
    let server = testkit::Redis::start_as(program, &Sandbox::new(), &[]).await;
    let (one, other) = (connect(&server.url()).await, connect(&server.url()).await);
    let (store, memory) = (Arc::new(SlowStore::default()), Arc::new(Memory::new(1 << 20, HOUR)));
    let resolver = Resolver::new(memory, Some(other.clone()), store.clone(), Arc::default());
    tokio::spawn(follow_changes(resolver.clone()));
    publish(&one, "k").await;
    eventually("Redis to be trusted", async || visit(&resolver, "k").await == Ok(Some(1))).await;
    store.change("k", route(2), Time::now());
    eventually("the change", async || server.entry("k").await.unwrap().starts_with("2{")).await;

    let (here, there, rate) =
        (Buckets::new(Some(one)), Buckets::new(Some(other)), "3/day".parse::<Rate>().unwrap());
    assert!(here.take("c", rate, 3).await.is_ok() && there.take("c", rate, 1).await.is_err());
    there.give_back("c", rate, 2).await;
    assert!(here.take("c", rate, 2).await.is_ok() && here.take("c", rate, 1).await.is_err());
}

async fn a_failover_behind_an_endpoint_that_keeps_its_connections_is_followed(program: &Program) {
    let sandbox = Sandbox::new();
    let old = testkit::Redis::start_as(program, &sandbox, &[]).await;
    let (new, endpoint) =
        (testkit::Redis::replica_of(&old, program, &sandbox).await, Proxy::to(old.port));
    let redis = connect(&format!("redis://{}", endpoint.address())).await;
    old.reports("FAILOVER", "OK").await;
    old.reports("INFO replication", "role:slave").await;
    // With no write to refuse, only the heartbeat can notice.
    eventually("the replica to be left", async || !redis.is_reachable()).await;

    endpoint.send_new_connections_to(new.port);
    println!("\nMEASURED back on the primary after {:.2?}", is_written_to(&new, &redis).await);
}

async fn a_repair_is_repeated_only_if_the_server_may_have_lost_writes(program: &Program) {
    let server = testkit::Redis::start_as(program, &Sandbox::new(), &[]).await;
    let newcomer_reads_it_all = async || {
        let (store, redis) = (Arc::new(SlowStore::default()), connect(&server.url()).await);
        let resolver = Resolver::new(
            Arc::new(Memory::new(1 << 20, HOUR)),
            Some(redis),
            store.clone(),
            Arc::default(),
        );
        let before: Option<String> = server.run("GET linklet:store.test:repaired:1").await.unwrap();
        let marked = eventually("the mark", async || {
            server.run::<Option<String>>("GET linklet:store.test:repaired:1").await.unwrap()
                != before
        });
        tokio::select! {
            () = follow_changes(resolver) => {}
            _ = marked => {}
        }
        store.read_back() >= HOUR
    };
    assert!(newcomer_reads_it_all().await);
    assert!(!newcomer_reads_it_all().await);

    server.run::<()>("SAVE").await.unwrap();
    server.process.restart();
    server.reports("PING", "PONG").await;
    assert!(newcomer_reads_it_all().await);
}

async fn sentinel_names_the_new_primary(program: &Program) {
    let servers = Sentinels::start(program, &Sandbox::new()).await;
    let redis = connect(&servers.url()).await;
    is_written_to(&servers.primary, &redis).await;
    servers.sentinels[0].process.kill();
    servers.primary.process.kill();
    servers.replica.reports("INFO replication", "role:master").await;
    servers.replica.run::<()>("FLUSHALL").await.unwrap();
    is_written_to(&servers.replica, &redis).await;
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn a_sentinel_url_gives_passwords_and_a_database() {
    let servers = Sentinels::start(&testkit::REDIS, &Sandbox::new()).await;
    servers.primary.run::<()>("ACL SETUSER app on >p/w ~linklet:* +get +getrange +set +eval +time +info +select +role").await.unwrap();
    servers.sentinels[0].run::<()>("ACL SETUSER default >s3").await.unwrap();
    let url = format!(
        "redis+sentinel://app:p%2Fw@127.0.0.1:{}/links/3?sentinelPassword=s3",
        servers.sentinels[0].port
    );
    let redis = connect(&url).await;
    publish(&redis, "k").await;
    servers.primary.reports("INFO keyspace", "db3:keys=1").await;
    servers.primary.reports("CLIENT LIST", "user=app").await;
    assert!(
        "redis+sentinel://host:1"
            .parse::<linklet_cache::CacheUrl>()
            .is_err_and(|why| why.0.contains("name the primary"))
    );
}
