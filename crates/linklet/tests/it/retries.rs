use std::collections::HashSet;

use futures_util::future::join_all;
use linklet_core::{Target, links::Link};
use linklet_testkit::{ADMIN_KEY, App, Backend};
use mongodb::bson::doc;
use serde_json::{Value, json};

use crate::{OTHER_URL, URL, store_of, tamper};

in_both_forms!(
    a_retry_without_a_key_gets_the_same_link_and_its_token,
    a_repeated_create_gives_the_first_result,
    a_retry_finishes_a_bulk_that_stopped_halfway,
    a_forced_collision_is_retried_and_overwrites_nothing,
    twenty_concurrent_reuses_give_one_link,
    reuse_wants_a_live_link_with_the_same_options,
    a_bad_item_spoils_no_other,
);

async fn count(app: &App) -> usize {
    app.api().get("/v1/urls?owner=*&limit=1000").key(ADMIN_KEY).await.items().len()
}

/// Leaves the store as if the shortener had died between its claim and this link.
async fn unwrite(app: &App, code: &str) {
    let delete = doc! { "delete": "links", "deletes": [{ "q": { "_id": code }, "limit": 1 }] };
    tamper(app, &format!("DELETE FROM links WHERE code = '{code}'"), delete).await;
}

async fn a_repeated_create_gives_the_first_result(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key = app.key_for("team").await;
    let send = |n: usize, key: &str, body: &str| {
        app.shorteners[n % 2].post("/v1/urls", body).header("idempotency-key", "order-7").key(key)
    };
    let body = r#"{"longUrl": "example.com", "expiresIn": "1d"}"#;
    let answers = join_all((0..10).map(|n| send(n, &key, body).into_future())).await;
    let first = &answers[0];
    assert!(answers.iter().all(|answer| answer.status == 201 && answer.json == first.json));
    assert_eq!(count(&app).await, 1);

    let code = first.field("code");
    app.delete(&code).key(&key).await.expect(204);
    assert_eq!(
        send(1, &key, r#"{"expiresIn":"1d","longUrl":"example.com"}"#).await.expect(201).json,
        first.json
    );
    app.spread(&code, 410, "").await;

    app.api()
        .call("PUT", "/data/url")
        .body(body)
        .header("idempotency-key", "order-7")
        .key(&key)
        .await
        .expect(422);
    send(0, &key, r#"{"longUrl": "example.org"}"#).await.expect_problem(422, "another body");
    assert_ne!(send(0, ADMIN_KEY, body).await.expect(201).field("code"), code);
    app.api()
        .post("/v1/urls", body)
        .header("idempotency-key", "x")
        .await
        .expect_problem(401, "Idempotency-Key");
}

async fn a_retry_finishes_a_bulk_that_stopped_halfway(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let mut items: Vec<_> = (0..40).map(|n| json!({ "longUrl": format!("{URL}/{n}") })).collect();
    items[0]["alias"] = json!("named");
    items[1]["reuse"] = json!(true);
    let send = |n: usize| {
        app.shorteners[n]
            .post("/v1/bulk", json!({ "items": items }))
            .header("idempotency-key", "b")
            .key(ADMIN_KEY)
    };
    let first = send(0).await.expect(200);
    for link in &first.items()[20..] {
        unwrite(&app, link["code"].as_str().unwrap()).await;
    }
    assert_eq!(count(&app).await, 20);
    assert_eq!(send(1).await.json, first.json);
    assert_eq!(count(&app).await, 40);
}

async fn a_forced_collision_is_retried_and_overwrites_nothing(backend: Backend) {
    let app = App::start(backend, &[]).await;
    // The same idempotency key draws the same code again, which by then is someone else's.
    let send =
        || app.create(json!({ "longUrl": URL })).header("idempotency-key", "k").key(ADMIN_KEY);
    let drawn = send().await.field("code");
    unwrite(&app, &drawn).await;
    let store = store_of(&app).await;
    let (id, now) = ("1".parse().unwrap(), linklet_core::Time::now());
    let theirs = Link::new(drawn.parse().unwrap(), id, Target::from_stored(OTHER_URL), now);
    assert_eq!(store.insert(vec![(theirs.clone(), None)]).await, [Ok(())]);

    let code = send().await.expect(201).field("code");
    assert_ne!(code, drawn);
    assert_eq!(send().await.field("code"), code);
    assert_eq!(app.visit(&code).await.location(), URL);
    assert_eq!(store.link(&theirs.code).await, Ok(Some(theirs)));
}

async fn twenty_concurrent_reuses_give_one_link(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let mut codes = HashSet::new();
    for round in 1..=3 {
        let body = json!({ "longUrl": URL, "reuse": true, "expiresIn": "1d" });
        let send =
            |n: usize| app.shorteners[n % 2].post("/v1/urls", &body).key(ADMIN_KEY).into_future();
        let answers = join_all((0..20).map(send)).await;
        codes.extend(answers.iter().map(|answer| answer.field("code")));
        assert_eq!(codes.len(), round);
        assert_eq!(answers.iter().filter(|answer| answer.status == 200).count(), 19);
        app.edit(&answers[0].field("code"), json!({ "longUrl": OTHER_URL }))
            .key(ADMIN_KEY)
            .await
            .expect(200);
    }
}

async fn reuse_wants_a_live_link_with_the_same_options(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let reuse = |mut body: Value| {
        body["reuse"] = json!(true);
        app.create(body)
    };
    let plain = json!({ "longUrl": "https://example.com/v/aBc" });
    let code = app.shorten("https://example.com/v/aBc").await;
    assert_eq!(reuse(plain.clone()).key(ADMIN_KEY).await.expect(200).field("code"), code);
    for (field, value) in [
        ("longUrl", json!("https://example.com/v/AbC")),
        ("redirectStatus", json!(301)),
        ("expiresIn", json!("1d")),
        ("tags", json!(["a"])),
        ("alias", json!("named")),
    ] {
        let mut body = plain.clone();
        body[field] = value;
        reuse(body.clone()).key(ADMIN_KEY).await.expect(201);
        reuse(body).key(ADMIN_KEY).await.expect(200);
    }
    reuse(plain.clone()).key(&app.key_for("other").await).await.expect(201);
    for code in [&code, "named"] {
        app.delete(code).key(ADMIN_KEY).await.expect(204);
    }
    reuse(plain.clone()).key(ADMIN_KEY).await.expect(201);
    reuse(plain).await.expect_problem(401, "reuse");
}

async fn a_bad_item_spoils_no_other(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let (good, named) =
        (json!({ "longUrl": URL }), json!({ "longUrl": OTHER_URL, "alias": "twice" }));
    let items = json!([good, { "longUrl": "hello" }, 7, { "url": URL }, named, named, good]);
    let answer =
        app.api().post("/v1/bulk", json!({ "items": items })).key(ADMIN_KEY).await.expect(200);
    let statuses: Vec<_> = answer.items().iter().map(|item| item["status"].as_u64()).collect();
    assert_eq!(statuses, [None, Some(400), Some(400), Some(400), None, Some(409), None]);
    for link in answer.items().iter().filter(|item| item["code"].is_string()) {
        assert_eq!(app.visit(link["code"].as_str().unwrap()).await.location(), link["longUrl"]);
    }
    let too_many = json!({ "items": vec![good; 1001] });
    app.api().post("/v1/bulk", too_many).key(ADMIN_KEY).await.expect_problem(400, "1000");
}

#[tokio::test]
async fn a_retry_is_answered_though_the_first_attempt_used_up_the_rate() {
    let app = App::start(Backend::Sqlite, &[("KEY_RATE_LIMIT", "2/day")]).await;
    let (key, body) =
        (app.key_for("team").await, json!({ "items": vec![json!({ "longUrl": URL }); 2] }));
    let send = |name| app.api().post("/v1/bulk", &body).header("idempotency-key", name).key(&key);
    assert_eq!(send("first").await.expect(200).json, send("first").await.json);
    send("second").await.expect(429);
}

#[tokio::test]
async fn no_retry_brings_back_a_purged_link() {
    let app = App::start(Backend::Sqlite, &[("RETENTION", "1s")]).await;
    let retried =
        || app.create(json!({ "longUrl": URL })).header("idempotency-key", "k").key(ADMIN_KEY);
    let reused = || app.create(json!({ "longUrl": OTHER_URL, "reuse": true })).key(ADMIN_KEY);
    let codes = [retried().await.field("code"), reused().await.field("code")];
    for code in &codes {
        app.delete(code).key(ADMIN_KEY).await.expect(204);
        crate::names::purged(&app, code).await;
    }
    retried().await.expect(410);
    assert_ne!(reused().await.expect(201).field("code"), codes[1]);
}

async fn a_retry_without_a_key_gets_the_same_link_and_its_token(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let send = |n: usize, name: &str| {
        let call = app.shorteners[n].post("/v1/urls", json!({ "longUrl": URL, "alias": "menu" }));
        call.header("idempotency-key", &name.repeat(32))
    };
    let (first, second) = (send(0, "a").await.expect(201), send(1, "a").await.expect(201));
    assert_eq!(first.json, second.json);
    send(0, "b").await.expect(409);
    app.delete("menu").key(&second.field("manageToken")).await.expect(204);
}
