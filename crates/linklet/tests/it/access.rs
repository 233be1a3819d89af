use linklet_testkit::{ADMIN_KEY, App, Backend};
use serde_json::json;

use crate::{OTHER_URL, URL};

in_both_forms!(
    every_route_answers_every_caller_as_it_should,
    a_manage_token_works_for_its_link_alone
);

async fn every_route_answers_every_caller_as_it_should(backend: Backend) {
    let app = App::start(backend, &[("ANONYMOUS", "true"), ("RATE_LIMIT", "off")]).await;
    let token = app.create(json!({ "longUrl": URL })).await.field("manageToken");
    let (owner, second) = (app.key_for("owner").await, app.key_for("owner").await);
    let stranger = app.key_for("stranger").await;
    let stored_admin = app.issue_key(json!({ "owner": "ops", "admin": true })).await.field("key");
    let callers = ["", "wrong", &token, &stranger, &owner, &second, &stored_admin, ADMIN_KEY];

    let new = || json!({ "longUrl": URL });
    #[rustfmt::skip]
    let table = [
        //                                            none wrong token other owner owner admin admin
        ("POST",   "/v1/urls",             new(),      [201, 401, 403, 201, 201, 201, 201, 201]),
        ("POST",   "/v1/urls/",            new(),      [201, 401, 403, 201, 201, 201, 201, 201]),
        ("POST",   "/shortlinks",          new(),      [200, 401, 403, 200, 200, 200, 200, 200]),
        ("PUT",    "/data/url",            new(),      [201, 401, 403, 201, 201, 201, 201, 201]),
        ("POST",   "/v1/bulk", json!({ "items": [] }), [200, 401, 403, 200, 200, 200, 200, 200]),
        ("GET",    "/v1/urls",             json!({}),  [401, 401, 403, 200, 200, 200, 200, 200]),
        ("GET",    "/v1/urls?owner=owner", json!({}),  [401, 401, 403, 403, 200, 200, 200, 200]),
        ("GET",    "/v1/urls?owner=*",     json!({}),  [401, 401, 403, 403, 403, 403, 200, 200]),
        ("GET",    "/v1/urls/CODE",        json!({}),  [200, 401, 200, 200, 200, 200, 200, 200]),
        ("GET",    "/v1/urls/CODE/qr",     json!({}),  [200, 401, 200, 200, 200, 200, 200, 200]),
        ("GET",    "/v1/urls/CODE/stats",  json!({}),  [401, 401, 403, 403, 200, 200, 200, 200]),
        ("GET",    "/v1/me",               json!({}),  [200, 401, 200, 200, 200, 200, 200, 200]),
        ("PATCH",  "/v1/urls/CODE",        json!({}),  [401, 401, 403, 403, 200, 200, 200, 200]),
        ("DELETE", "/v1/urls/CODE",        json!({}),  [401, 401, 403, 403, 204, 204, 204, 204]),
        ("POST",   "/v1/keys", json!({ "owner": "x" }), [401, 401, 403, 403, 403, 403, 201, 201]),
        ("GET",    "/v1/keys",             json!({}),  [401, 401, 403, 403, 403, 403, 200, 200]),
        ("PATCH",  "/v1/keys/ID",          json!({}),  [401, 401, 403, 403, 403, 403, 200, 200]),
        ("DELETE", "/v1/keys/ID",          json!({}),  [401, 401, 403, 403, 403, 403, 204, 404]),
        ("GET",    "/v1/openapi.json",     json!({}),  [200, 200, 200, 200, 200, 200, 200, 200]),
    ];
    for (method, route, body, statuses) in table {
        let code = app.create(new()).key(&owner).await.field("code");
        let id = app.issue_key(json!({ "owner": "spare" })).await.field("id");
        let path = route.replace("CODE", &code).replace("/ID", &format!("/{id}"));
        for (column, (key, status)) in callers.into_iter().zip(statuses).enumerate() {
            let call = app.shorteners[column % 2].call(method, &path);
            let call = if matches!(method, "GET" | "DELETE") { call } else { call.body(&body) };
            let answer = if key.is_empty() { call } else { call.key(key) }.await;
            assert_eq!(
                answer.status,
                status,
                "{method} {route}, column {column}: {}",
                answer.text()
            );
            if (method, route, status) == ("GET", "/v1/urls/CODE", 200) {
                let public = ["code", "shortUrl", "longUrl", "expiresAt"];
                let mut fields = answer.json.as_object().unwrap().keys();
                assert_eq!(fields.all(|field| public.contains(&field.as_str())), column < 4);
            }
        }
    }
}

async fn a_manage_token_works_for_its_link_alone(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let link = app.create(json!({ "longUrl": URL, "alias": "mine", "title": "Mine" })).await;
    let token = link.field("manageToken");
    let shown = app.api().get("/v1/urls/mine").key(&token).await;
    assert_eq!(shown.field("title"), "Mine");
    assert!(!shown.text().contains(&token));
    app.edit("mine", json!({ "longUrl": OTHER_URL })).key(&token).await.expect(200);
    app.delete("mine").key(&token).await.expect(204);

    let successor =
        app.create(json!({ "longUrl": URL, "alias": "mine" })).key(ADMIN_KEY).await.expect(201);
    assert!(successor.json.get("manageToken").is_none());
    app.delete("mine").key(&token).await.expect(403);
}

#[tokio::test]
async fn by_default_only_someone_at_the_machine_creates_without_a_key() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let create = || app.create(json!({ "longUrl": URL }));
    create().await.expect(201);
    for (header, value) in
        [("host", "rebound.example"), ("x-forwarded-for", "127.0.0.1"), ("forwarded", "for=x")]
    {
        let refusal = create().header(header, value).await.expect_problem(401, "need a key");
        assert_eq!(refusal.header("www-authenticate"), "Bearer");
    }
    for setting in [("PUBLIC_URL", "https://s.example"), ("ANONYMOUS", "false")] {
        let app = App::start(Backend::Sqlite, &[setting]).await;
        app.create(json!({ "longUrl": URL })).await.expect(401);
        app.shorten(URL).await;
    }
}

#[tokio::test]
async fn another_sites_page_writes_only_with_a_key_or_by_cors() {
    let app = App::start(Backend::Sqlite, &[("CORS_ORIGINS", "https://friend.example/")]).await;
    let from = |origin| app.create(json!({ "longUrl": URL })).header("origin", origin);
    from("https://foe.example").await.expect_problem(403, "LINKLET_CORS_ORIGINS");
    from("null").await.expect(403);
    assert_eq!(
        from("https://foe.example")
            .key(ADMIN_KEY)
            .await
            .expect(201)
            .header("access-control-allow-origin"),
        ""
    );
    let own = app.api().url();
    from(&own).await.expect(201);

    let friend = "https://friend.example";
    assert_eq!(from(friend).await.expect(201).header("access-control-allow-origin"), friend);
    let preflight = app.api().call("OPTIONS", "/v1/urls").header("origin", friend);
    let preflight = preflight.header("access-control-request-method", "POST").await.expect(200);
    assert!(preflight.header("access-control-allow-headers").contains("idempotency-key"));
}
