use linklet_testkit::{ADMIN_KEY, App, Backend};
use serde_json::json;

use crate::{OTHER_URL, URL};

in_both_forms!(if_match_is_honoured_on_every_shortener, keys_and_top_ups_are_safe_to_repeat);

async fn if_match_is_honoured_on_every_shortener(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let made = app.create(json!({ "longUrl": URL, "alias": "a" })).await;
    let (first, token) = (made.header("etag"), made.field("manageToken"));
    assert_eq!([made.field("etag"), made.field("updatedAt")], [first, &made.field("createdAt")]);
    assert_eq!(app.shorteners[1].get("/v1/urls/a").await.header("etag"), first);
    let edit = |tag: &str| {
        let call = app.shorteners[1].call("PATCH", "/v1/urls/a").header("if-match", tag);
        call.body(json!({ "longUrl": OTHER_URL })).key(&token)
    };

    let edited = edit(&format!("\"other\", {first}")).await.expect(200);
    let second = edited.header("etag");
    assert!(second != first && edited.json["updatedAt"] != made.json["updatedAt"]);
    for stale in [first, "nonsense", &format!("W/{second}")] {
        edit(stale).await.expect_problem(412, "changed");
        app.delete("a").header("if-match", stale).key(&token).await.expect(412);
    }
    edit("*").await.expect(200);
    app.delete("a").header("if-match", second).key(&token).await.expect(204);

    app.create(json!({ "longUrl": URL, "alias": "a", "replace": true }))
        .key(ADMIN_KEY)
        .await
        .expect(201);
    for key in [&token, ADMIN_KEY] {
        app.delete("a")
            .header("if-match", second)
            .key(key)
            .await
            .expect_problem(412, "another link");
    }
    app.spread("a", 302, URL).await;
}

async fn keys_and_top_ups_are_safe_to_repeat(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let send = |n: usize, method, path: &str, name, body| {
        app.shorteners[n]
            .call(method, path)
            .body(body)
            .header("idempotency-key", name)
            .key(ADMIN_KEY)
    };
    let issue =
        |n| send(n, "POST", "/v1/keys", "new", json!({ "owner": "team", "allowance": "10/1000y" }));
    let (first, second) = tokio::join!(issue(0), issue(1));
    assert_eq!(first.json, second.expect(201).json);
    app.create(json!({ "longUrl": URL })).key(&first.field("key")).await.expect(201);
    send(0, "POST", "/v1/keys", "new", json!({ "owner": "other" })).await.expect(422);

    let path = format!("/v1/keys/{}", first.field("id"));
    for n in 0..2 {
        assert_eq!(
            send(n, "PATCH", &path, "more", json!({ "topUp": 501 })).await.json["remaining"],
            510
        );
    }
    send(0, "PATCH", &path, "more", json!({ "topUp": 1 })).await.expect(422);
    let raised = send(0, "PATCH", &path, "raise", json!({ "allowance": "20/1000y" })).await;
    assert_eq!(raised.json["remaining"], 510);

    app.api().call("DELETE", &path).key(ADMIN_KEY).await.expect(204);
    issue(1).await.expect_problem(410, "revoked");
    assert!(app.api().get("/v1/keys").key(ADMIN_KEY).await.items().is_empty());
}
