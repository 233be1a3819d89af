use futures_util::future::join_all;
use linklet_testkit::{ADMIN_KEY, App, Backend};
use serde_json::{Value, json};

use crate::{OTHER_URL, URL};

in_both_forms!(
    every_change_reaches_every_redirector,
    concurrent_edits_of_different_fields_lose_nothing,
    an_owner_cannot_undo_an_admins_block,
    lifetimes_follow_the_settings,
);

async fn every_change_reaches_every_redirector(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let code = app.shorten(URL).await;
    app.spread(&code, 302, URL).await;
    for (edit, status, location) in [
        (json!({ "longUrl": OTHER_URL }), 302, OTHER_URL),
        (json!({ "disabled": true }), 410, ""),
        (json!({ "blocked": false, "redirectStatus": 307 }), 307, OTHER_URL),
        (Value::Null, 410, ""),
    ] {
        let change = if edit.is_null() { app.delete(&code) } else { app.edit(&code, edit) };
        assert!(change.key(ADMIN_KEY).await.status < 300);
        if backend == Backend::Sqlite {
            assert_eq!(app.visit(&code).await.expect(status).location(), location);
        }
        println!("spread in {:?}", app.spread(&code, status, location).await);
    }
    app.edit(&code, json!({})).key(ADMIN_KEY).await.expect(410);
    app.delete(&code).key(ADMIN_KEY).await.expect(204);

    app.create(json!({ "longUrl": URL, "alias": "brief", "expiresIn": "1s" })).key(ADMIN_KEY).await;
    app.spread("brief", 410, "").await;
    assert_eq!(app.api().get("/v1/urls/brief").key(ADMIN_KEY).await.field("state"), "expired");
    app.edit("brief", json!({ "expiresIn": "1d" })).key(ADMIN_KEY).await.expect(200);
    app.spread("brief", 302, URL).await;
}

async fn concurrent_edits_of_different_fields_lose_nothing(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let path = format!("/v1/urls/{}", app.shorten(URL).await);
    let wanted = json!({
        "longUrl": OTHER_URL, "title": "$title", "tags": ["a", "b"], "redirectStatus": 308,
        "forwardQuery": true, "expiresAt": "2131-01-01T00:00:00Z", "disabled": true,
    });
    let fields = wanted.as_object().unwrap();
    let edits =
        fields.iter().zip(app.shorteners.iter().cycle()).map(|((field, value), shortener)| {
            shortener
                .call("PATCH", &path)
                .body(json!({ field: value }))
                .key(ADMIN_KEY)
                .into_future()
        });
    assert!(join_all(edits).await.iter().all(|answer| answer.status == 200));
    let link = app.api().get(&path).key(ADMIN_KEY).await.json;
    assert!(fields.iter().all(|(field, value)| link[field] == *value), "{link}");

    let clear = json!({ "title": null, "tags": null, "expiresAt": null });
    let link = app.api().call("PATCH", &path).body(clear).key(ADMIN_KEY).await.json;
    assert_eq!(
        json!([link["title"], link["tags"], link["expiresAt"], link["redirectStatus"]]),
        json!([null, [], null, 308])
    );
}

async fn an_owner_cannot_undo_an_admins_block(backend: Backend) {
    let app = App::start(backend, &[("RETENTION", "2s")]).await;
    let key = app.key_for("spammer").await;
    let create = |alias| app.create(json!({ "longUrl": URL, "alias": alias })).key(&key);
    create("spam").await.expect(201);
    app.edit("spam", json!({ "disabled": true })).key(ADMIN_KEY).await.expect(200);

    app.edit("spam", json!({ "disabled": false })).key(&key).await.expect_problem(403, "admin");
    app.edit("spam", json!({ "disabled": null })).key(&key).await.expect(403);
    app.edit("spam", json!({ "longUrl": OTHER_URL })).key(&key).await.expect_problem(403, "target");
    assert_eq!(app.edit("spam", json!({ "title": "Spam" })).key(&key).await.json["blocked"], true);
    app.delete("spam").key(&key).await.expect(204);
    create("spam").await.expect(409);

    app.create(json!({ "longUrl": URL, "alias": "clock", "expiresIn": "1s" })).await.expect(201);
    app.spread("clock", 404, "").await;
    create("spam").await.expect(409);
    app.spread("spam", 410, "").await;
    app.api().post("/v1/urls/spam/release", "").key(&key).await.expect(403);

    app.edit("spam", json!({ "blocked": false })).key(ADMIN_KEY).await.expect(200);
    create("spam").await.expect(201);
    app.spread("spam", 302, URL).await;
}

async fn lifetimes_follow_the_settings(backend: Backend) {
    let settings =
        [("DEFAULT_LIFETIME", "20y"), ("MAX_LIFETIME", "40y"), ("ANONYMOUS_MAX_LIFETIME", "4y")];
    let app = App::start(backend, &settings).await;
    let years = |link: &linklet_testkit::Answer| {
        let year = |field| link.field(field)[..4].parse::<u32>().unwrap();
        year("expiresAt") - year("createdAt")
    };
    let owned = app.create(json!({ "longUrl": URL })).key(ADMIN_KEY).await;
    let anonymous = app.create(json!({ "longUrl": URL })).await;
    assert_eq!((years(&owned), years(&anonymous)), (20, 4));

    app.create(json!({ "longUrl": URL, "expiresIn": "5y" }))
        .await
        .expect_problem(400, "lifetime of 4y");
    app.create(json!({ "longUrl": URL, "expiresIn": "41y" }))
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, "40y");
    app.edit(&owned.field("code"), json!({ "expiresAt": null }))
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, "40y");
    let prolong = app.edit(&anonymous.field("code"), json!({ "expiresIn": "5y" }));
    prolong.key(&anonymous.field("manageToken")).await.expect(400);
}
