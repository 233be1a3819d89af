//! What was taken away stays so, and no right can be multiplied or lost by mistake.

use std::fs;

use linklet_testkit::{ADMIN_KEY, App, Backend, Call, Service, eventually};
use serde_json::{Value, json};

use crate::{URL, add_member, cli::linklet, create_as, each, make, with_provider};

in_both_forms!(
    keys_draw_on_the_limited_key_that_issued_them,
    a_persons_team_keys_end_with_them_and_no_import_brings_them_back,
    only_blocked_false_lifts_a_takedown_and_a_mistyped_owner_gets_nothing,
    the_last_admin_key_stays,
);

fn issue(service: &Service, body: Value) -> Call {
    service.post("/v1/keys", body)
}

fn revoke(service: &Service, id: &str) -> Call {
    service.call("DELETE", &format!("/v1/keys/{id}"))
}

async fn ends(app: &App, key: &str) {
    for shortener in &app.shorteners {
        eventually("the key to end", async || shortener.get("/v1/me").key(key).await.status == 401)
            .await;
    }
}

async fn keys_draw_on_the_limited_key_that_issued_them(backend: Backend) {
    let app = App::start(backend, &[]).await;
    for (limit, refusal) in [("allowance", "allowance-spent"), ("rateLimit", "rate-limited")] {
        let first =
            app.issue_key(json!({ "owner": limit, "role": "manager", limit: "2/month" })).await;
        let mut keys = vec![first.field("key")];
        for _ in 0..3 {
            let issued = issue(app.api(), json!({ "owner": limit, "role": "manager" }))
                .key(keys.last().unwrap());
            keys.push(issued.await.expect(201).field("key"));
        }
        let create = |at: usize| {
            app.shorteners[at % 2].post("/v1/urls", json!({ "longUrl": URL })).key(&keys[at])
        };
        for at in [3, 2] {
            create(at).await.expect(201);
        }
        for at in 0..4 {
            assert!(create(at).await.expect(429).field("type").ends_with(refusal));
        }
        if limit == "allowance" {
            assert_eq!(app.api().get("/v1/me").key(&keys[3]).await.json["key"]["remaining"], 0);
        }
        revoke(app.api(), &first.field("id")).key(&keys[3]).await.expect(204);
        ends(&app, &keys[3]).await;
    }
}

async fn a_persons_team_keys_end_with_them_and_no_import_brings_them_back(backend: Backend) {
    let (app, provider) = with_provider(backend, &[]).await;
    let cookie = provider.sign_in(app.api(), json!({ "sub": "1" })).await;
    let me = app.api().get("/v1/me").session(&cookie).await;
    let id = me.json["person"]["id"].as_str().unwrap();
    for member in [id, "group:agency"] {
        add_member(&app, "press", member, "manager").await.expect(200);
    }
    let body = |name| json!({ "owner": "press", "role": "manager", "name": name });
    let kept = issue(app.api(), body("site")).session(&cookie).await.expect(201);
    let theirs = issue(app.api(), body("laptop")).session(&cookie).await.expect(201);
    let passed_on = issue(app.api(), body("spare")).key(&theirs.field("key")).await.expect(201);
    let between = issue(app.api(), body("between")).key(&passed_on.field("key")).await;
    let rotated = issue(app.api(), body("rotated")).key(&between.field("key")).await;
    revoke(app.api(), &between.field("id")).key(&rotated.field("key")).await.expect(204);
    let archive = linklet(&app, &["export", "--format", "jsonl"], "").success().out;

    let remove = |more: &[&str]| linklet(&app, &[&["people", "remove", id], more].concat(), "");
    assert_eq!(remove(&["--dry-run"]).success().out.lines().count(), 4);
    remove(&["--keep-key", "0123456789abcdef"]).failure("not a team's key");
    app.api().get("/v1/me").session(&cookie).await.expect(200);
    let said = remove(&["--keep-key", &kept.field("id")]).success().err;
    assert!(said.contains("laptop") && said.contains("spare") && !said.contains("site"), "{said}");
    linklet(&app, &["teams", "remove", "press", "group:agency"], "").success();
    linklet(&app, &["people", "restore", id], "").success();

    let moved = App::start(Backend::Sqlite, &[]).await;
    linklet(
        &moved,
        &["import", "-"],
        &linklet(&app, &["export", "--format", "jsonl"], "").success().out,
    )
    .success();
    for app in [&app, &moved] {
        assert!(
            linklet(app, &["import", "-"], &archive).success().err.contains("was taken away here")
        );
        for key in [&theirs, &passed_on, &rotated] {
            ends(app, &key.field("key")).await;
        }
        assert_eq!(
            each(&app.api().get("/v1/keys").key(&kept.field("key")).await, "name"),
            ["site"]
        );
        assert!(app.api().get("/v1/owners/press/members").key(ADMIN_KEY).await.items().is_empty());
    }
}

async fn only_blocked_false_lifts_a_takedown_and_a_mistyped_owner_gets_nothing(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key = app.key_for("marketing").await;
    create_as(&app, "spam", json!({})).key(&key).await.expect(201);
    let post = |path: &str, body| app.api().post(path, body).key(ADMIN_KEY);
    post("/v1/owners/marketnig/block", json!({})).await.expect_problem(404, "spelling");
    post("/v1/owners/marketing/block", json!({})).await.expect(200);
    assert_eq!(
        app.edit("spam", json!({ "disabled": false })).key(ADMIN_KEY).await.json["blocked"],
        true
    );
    post("/v1/bulk/edit", json!({ "codes": ["spam"], "change": { "disabled": false } }))
        .await
        .expect(200);
    assert_eq!(app.api().get("/v1/urls/spam").key(&key).await.json["blocked"], true);
    app.edit("spam", json!({ "blocked": false })).key(ADMIN_KEY).await.expect(200);
    app.spread("spam", 302, URL).await;

    make(&app, "mine", json!({})).await;
    for refused in [
        post("/v1/owners/admin/transfer", json!({ "to": "marketnig" })),
        post("/v1/bulk/edit", json!({ "codes": ["mine"], "change": { "owner": "Marketing" } })),
        post(
            "/v1/webhooks",
            json!({ "owner": "marketnig", "url": "https://example.com/", "events": ["link.created"] }),
        ),
        app.edit("mine", json!({ "owner": "marketnig" })).key(ADMIN_KEY),
    ] {
        refused.await.expect_problem(400, "no member, key or link");
    }
    app.edit("spam", json!({ "owner": "marketnig" })).key(&key).await.expect(403);
}

async fn the_last_admin_key_stays(backend: Backend) {
    let app = App::start(backend, &[("ADMIN_KEY", "")]).await;
    let first = match backend {
        Backend::Sqlite => fs::read_to_string(app.sandbox.path("linklet.db.admin-key")).unwrap(),
        Backend::Cluster => {
            linklet(&app, &["keys", "create", "--owner", "admin", "--admin"], "").success().out
        }
    };
    let (first, api, soon) = (first.trim(), app.api(), "2131-01-01T00:00:00Z");
    let id = api.get("/v1/me").key(first).await.json["key"]["id"].as_str().unwrap().to_owned();
    issue(api, json!({ "owner": "admin", "admin": true, "expiresAt": soon }))
        .key(first)
        .await
        .expect(201);
    let edit = |body| api.call("PATCH", &format!("/v1/keys/{id}")).body(body).key(first);
    revoke(api, &id).key(first).await.expect_problem(409, "last admin key");
    edit(json!({ "expiresAt": soon })).await.expect_problem(409, "last admin key");
    edit(json!({ "role": "viewer" })).await.expect(400);
    linklet(&app, &["keys", "revoke", &id], "").failure("no other admin key");

    let second = issue(api, json!({ "owner": "admin", "admin": true })).key(first).await;
    let (other_id, other) = (second.field("id"), second.field("key"));
    let (by_first, by_second) = tokio::join!(
        revoke(&app.shorteners[0], &id).key(first),
        revoke(&app.shorteners[1], &other_id).key(&other),
    );
    assert_eq!(
        [by_first.status.min(by_second.status), by_first.status.max(by_second.status)],
        [204, 409]
    );
}

#[tokio::test]
async fn a_short_admin_key_cannot_be_found_by_guessing_on() {
    let app =
        App::start(Backend::Sqlite, &[("ADMIN_KEY", "secret"), ("GUESS_LIMIT", "3/hour")]).await;
    let me = |key| app.api().get("/v1/me").key(key);
    me("secret").await.expect(200);
    for guess in ["admin", "password", "linklet"] {
        me(guess).await.expect(401);
    }
    me("secret").await.expect(429);
}
