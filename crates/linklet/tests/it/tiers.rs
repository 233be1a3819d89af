use linklet_testkit::{
    ADMIN_KEY, App, Backend, Cluster, Sandbox, Service, eventually, unique_name,
};
use serde_json::json;

use crate::{OTHER_URL, URL};

async fn lookups(redirector: &Service) -> [f64; 3] {
    let of = async |tier| {
        redirector.metric("linklet_lookups_total", &[&format!("tier=\"{tier}\"")]).await
    };
    [of("memory").await, of("redis").await, of("store").await]
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn each_tier_is_filled_from_the_one_below() {
    let app = App::start(Backend::Cluster, &[]).await;
    let (redis, [first, second]) = (app.redis.as_ref().unwrap(), &app.redirectors);
    let code = app.shorten(URL).await;
    assert!(redis.entry(&code).await.unwrap().contains(URL));
    redis.run::<()>("FLUSHALL").await.unwrap();

    first.visit(&code).await.expect(302);
    eventually("the fill", async || redis.entry(&code).await.is_some()).await;
    for _ in 0..2 {
        second.visit(&code).await.expect(302);
    }
    assert_eq!(lookups(first).await, [0.0, 0.0, 1.0]);
    assert_eq!(lookups(second).await, [1.0, 1.0, 0.0]);
}

#[tokio::test]
#[ignore = "needs MongoDB: run `cargo xtask test`"]
async fn the_services_work_without_redis() {
    let app =
        App::services(&Sandbox::new(), &Cluster::shared().await.url(&unique_name()), &[]).await;
    let code = app.shorten(URL).await;
    for redirector in &app.redirectors {
        assert_eq!(redirector.visit(&code).await.location(), URL);
    }
    app.edit(&code, json!({ "longUrl": OTHER_URL })).key(ADMIN_KEY).await.expect(200);
    app.spread(&code, 302, OTHER_URL).await;
}
