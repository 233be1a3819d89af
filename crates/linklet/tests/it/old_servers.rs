//! The oldest MongoDB and Redis that work, and older ones.

use linklet_testkit::{ADMIN_KEY, MONGOD, Node, REDIS, Redis, Sandbox, Service, built, eventually};
use mongodb::bson::doc;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy},
    net::{TcpListener, TcpStream},
};

use crate::{OTHER_URL, URL, click, running::refusal};

const PUBLIC_URL: (&str, &str) = ("PUBLIC_URL", "https://s.example");

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test --all`"]
async fn installed_mongodb_7_0_and_redis_6_2_serve_a_links_life() {
    let sandbox = Sandbox::new();
    let mongo = Node::mongod_as(&MONGOD.at("7.0.34"), &sandbox, &["--replSet=old"]);
    mongo.insist(doc! { "replSetInitiate": { "_id": "old", "members": [{ "_id": 0, "host": mongo.address() }] } }).await;
    let redis = Redis::start_as(&REDIS.at("6.2.6"), &sandbox, &[]).await;
    let (store, cache) = (format!("mongodb://{}/linklet", mongo.address()), redis.url());
    let settings =
        [PUBLIC_URL, ("STORE_URL", &store), ("CACHE_URL", &cache), ("ADMIN_KEY", ADMIN_KEY)];
    let shortener = Service::start(&sandbox, "shortener", &settings).await;
    let redirector = Service::start(&sandbox, "redirector", &settings).await;
    let code =
        shortener.post("/v1/urls", json!({ "longUrl": URL })).key(ADMIN_KEY).await.field("code");
    let path = format!("/v1/urls/{code}");
    assert_eq!(click(&redirector, &code).await.location(), URL);
    eventually("Redis", async || redis.entry(&code).await.is_some()).await;
    eventually("the click", async || {
        shortener.get(&format!("{path}/stats")).key(ADMIN_KEY).await.json["clicks"] == 1
    })
    .await;
    shortener
        .call("PATCH", &path)
        .body(json!({ "longUrl": OTHER_URL }))
        .key(ADMIN_KEY)
        .await
        .expect(200);
    eventually("the edit", async || redirector.visit(&code).await.location() == OTHER_URL).await;
}

#[tokio::test]
#[ignore = "needs MongoDB: run `cargo xtask test --all`"]
async fn installed_mongodb_6_0_and_4_2_are_refused_by_name() {
    for (version, name) in [("6.0.16", "MongoDB 6.0.16"), ("4.2.15", "this MongoDB")] {
        let sandbox = Sandbox::new();
        let mongo = Node::mongod_as(&MONGOD.at(version), &sandbox, &[]);
        mongo.process.listening_on(mongo.port).await;
        let store = format!("mongodb://{}/linklet", mongo.address());
        for binary in ["linklet", "shortener", "redirector"] {
            let said = refusal(&sandbox, built(binary), &[PUBLIC_URL, ("STORE_URL", &store)]).await;
            assert!(
                said.contains(&format!("{name} is too old; Linklet needs MongoDB 7.0")),
                "{said}"
            );
        }
    }
}

/// No such release can be installed, so a real Redis is made to give another number.
#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn a_redis_that_calls_itself_4_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let (redis, listener) =
        (Redis::start(&sandbox).await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (url, port) = (format!("redis://{}", listener.local_addr().unwrap()), redis.port);
    tokio::spawn(async move {
        let (mut from_client, mut to_client) = listener.accept().await.unwrap().0.into_split();
        let (mut from_server, mut to_server) =
            TcpStream::connect(("127.0.0.1", port)).await.unwrap().into_split();
        tokio::spawn(async move { copy(&mut from_client, &mut to_server).await });
        let mut bytes = [0; 1 << 14];
        while let Ok(count @ 1..) = from_server.read(&mut bytes).await {
            if let Some(at) = String::from_utf8_lossy(&bytes[..count]).find("redis_version:") {
                bytes[at + "redis_version:".len()] = b'4';
            }
            to_client.write_all(&bytes[..count]).await.unwrap();
        }
    });
    let said = refusal(&sandbox, built("linklet"), &[("CACHE_URL", &url)]).await;
    assert!(said.contains("Redis 4.") && said.contains("needs Redis 5.0 or later"), "{said}");
}
