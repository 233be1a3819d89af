//! Putting back what an event or a bulk edit has changed, and changing no more than a preview has shown.

use std::time::Duration;

use linklet_testkit::{ADMIN_KEY, Answer, App, Backend};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    OTHER_URL, URL,
    bulk_edits::{counts, edit},
    cli::linklet,
    create_as, each, make,
};

in_both_forms!(
    every_field_of_an_event_goes_back,
    a_bulk_edit_is_undone_in_one_step,
    an_undo_lifts_no_later_guard,
    a_bulk_edit_keeps_to_its_preview,
);

/// Without what every write changes.
async fn fields(app: &App, code: &str) -> Value {
    let mut link = app
        .api()
        .get(&format!("/v1/urls/{code}?includeDeleted=true"))
        .key(ADMIN_KEY)
        .await
        .expect(200)
        .json;
    link.as_object_mut()
        .unwrap()
        .retain(|name, _| !["etag", "updatedAt", "formerCodes"].contains(&&**name));
    link
}

async fn last_event(app: &App, code: &str) -> Value {
    app.api().get(&format!("/v1/urls/{code}/history")).key(ADMIN_KEY).await.items()[0].clone()
}

async fn undo_last(app: &App, code: &str, key: &str) -> Answer {
    let event = json!({ "event": last_event(app, code).await["id"] });
    app.api().post(&format!("/v1/urls/{code}/undo"), event).key(key).await
}

async fn every_field_of_an_event_goes_back(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key = app.key_for("team").await;
    let rules = json!([{ "when": { "os": ["ios"] }, "longUrl": OTHER_URL }]);
    let first = json!({ "title": "Spring", "tags": ["a"], "rules": rules, "maxVisits": 1, "confirm": false, "expiresIn": "30d" });
    create_as(&app, "k", first).key(&key).await.expect(201);
    undo_last(&app, "k", &key).await.expect_problem(400, "event must be the id of a change");
    let before = fields(&app, "k").await;

    let much = json!({
        "longUrl": OTHER_URL, "title": null, "tags": ["b"], "rules": null, "maxVisits": 5, "expiresAt": null,
        "split": [{ "longUrl": URL, "weight": 1 }], "redirectStatus": 301, "forwardPath": true, "password": "sesame",
        "card": { "title": "Card" }, "disabled": true, "blocked": false,
    });
    for change in [much, json!({ "owner": "admin" }), json!({ "blocked": true })] {
        app.edit("k", change).key(ADMIN_KEY).await.expect(200);
        undo_last(&app, "k", ADMIN_KEY).await.expect(200);
        assert_eq!(fields(&app, "k").await, before);
    }
    app.api().post("/v1/urls/k/rename", json!({ "alias": "new" })).key(&key).await.expect(200);
    assert_eq!(undo_last(&app, "new", &key).await.expect(200).json["code"], "k");
    app.delete("k").key(&key).await.expect(204);
    linklet(&app, &["undo", "--link", "k"], "").success();
    assert_eq!(fields(&app, "k").await, before);
    app.spread("k", 200, "").await;

    app.edit("k", json!({ "blocked": true })).key(ADMIN_KEY).await.expect(200);
    undo_last(&app, "k", &key).await.expect_problem(403, "Only an admin");
    let event = json!({ "event": last_event(&app, "k").await["id"] });
    app.api()
        .post("/v1/urls/k/undo", &event)
        .key(ADMIN_KEY)
        .header("if-match", "\"old\"")
        .await
        .expect(412);

    make(&app, "safe", json!({ "password": "sesame" })).await;
    app.api().post("/v1/urls/safe/undo", &event).key(ADMIN_KEY).await.expect(400);
    app.edit("safe", json!({ "password": "another" })).key(ADMIN_KEY).await.expect(200);
    undo_last(&app, "safe", ADMIN_KEY).await.expect_problem(412, "had another password");
    app.edit("safe", json!({ "password": null, "longUrl": OTHER_URL }))
        .key(ADMIN_KEY)
        .await
        .expect(200);
    undo_last(&app, "safe", ADMIN_KEY).await.expect_problem(412, "Give it a password first");
}

async fn a_bulk_edit_is_undone_in_one_step(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let (key, stranger) = (app.key_for("team").await, app.key_for("other").await);
    let items: Vec<_> = (0..600).map(|it| json!({ "alias": format!("k{it}"), "longUrl": format!("https://old.example/{it}") })).collect();
    app.api().post("/v1/bulk", json!({ "items": items })).key(&key).await.expect(200);
    create_as(&app, "ended", json!({ "expiresIn": "1s" })).key(&key).await.expect(201);
    app.spread("ended", 410, "").await;
    let (before, ended) = (fields(&app, "k0").await, fields(&app, "ended").await);

    let change = json!({ "replaceInUrl": { "from": "old.", "to": "new." }, "addTags": ["moved"], "expiresIn": "30d" });
    let done = edit(&app, &key, json!({ "filter": { "owner": "team" }, "change": change })).await;
    assert_eq!(counts(&done), [601, 601, 0]);
    let undo = async |id: &Value, key: &str, is_dry| {
        app.shorteners[1]
            .post("/v1/bulk/undo", json!({ "undo": id, "dryRun": is_dry }))
            .key(key)
            .await
    };
    let id = &done.json["editId"];
    assert_eq!(counts(&undo(id, &key, true).await), [601, 601, 0]);
    assert_eq!(&last_event(&app, "k0").await["editId"], id);
    assert_eq!(counts(&undo(id, &stranger, false).await), [0, 0, 0]);

    let joining =
        json!({ "codes": ["k0"], "change": { "title": "Mine" }, "editId": id, "dryRun": true });
    edit(&app, &stranger, joining.clone()).await.expect_problem(400, "which you began");
    assert_eq!(&edit(&app, &key, joining).await.json["editId"], id);

    app.edit("k1", json!({ "longUrl": OTHER_URL })).key(&key).await.expect(200);
    app.edit("k2", json!({ "title": "Stays" })).key(&key).await.expect(200);
    let undone = undo(id, &key, false).await;
    assert_eq!(
        (counts(&undone), &undone.json["failures"][0]["code"]),
        ([601, 600, 1], &json!("k1"))
    );
    assert_eq!((fields(&app, "k0").await, fields(&app, "ended").await), (before, ended));
    assert_eq!(fields(&app, "k2").await["title"], "Stays");
    app.spread("k2", 302, "https://old.example/2").await;
    app.spread("k1", 302, OTHER_URL).await;
    assert_eq!(counts(&undo(id, &key, false).await), [601, 0, 1]);
    assert_eq!(counts(&undo(&undone.json["editId"], &key, true).await), [600, 600, 0]);
    undo(&json!("nonsense"), &key, false).await.expect_problem(400, "undo must be the editId");

    let deleted = linklet(&app, &["edit-many", "k3", "k4", "--delete"], "").success().err;
    let (_, id) = deleted.trim().split_once("linklet undo ").unwrap();
    assert!(linklet(&app, &["undo", id], "").success().err.contains("2 changed"));
    app.spread("k4", 302, "https://old.example/4").await;
}

async fn an_undo_lifts_no_later_guard(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let guards =
        [("password", json!("sesame"), Value::Null), ("blocked", json!(true), json!(false))];
    for (field, on, off) in guards {
        let codes = [format!("{field}-once"), format!("{field}-again")];
        for code in &codes {
            make(&app, code, json!({})).await;
        }
        let done = edit(&app, ADMIN_KEY, json!({ "codes": codes, "change": { field: on } })).await;
        for value in [off, on] {
            app.edit(&codes[1], json!({ field: value })).key(ADMIN_KEY).await.expect(200);
        }
        let body = json!({ "undo": done.json["editId"] });
        let undone = app.api().post("/v1/bulk/undo", body).key(ADMIN_KEY).await;
        assert_eq!(
            (counts(&undone), &undone.json["failures"][0]["code"]),
            ([2, 1, 1], &json!(codes[1]))
        );
    }
}

async fn a_bulk_edit_keeps_to_its_preview(backend: Backend) {
    let app = App::start(backend, &[]).await;
    for (alias, tag) in [("shown", "old"), ("joins", "other")] {
        make(&app, alias, json!({ "tags": [tag] })).await;
    }
    let mut body =
        json!({ "filter": { "tag": "old" }, "change": { "delete": true }, "dryRun": true });
    let preview = edit(&app, ADMIN_KEY, body.clone()).await;
    assert_eq!(counts(&preview), [1, 1, 0]);
    // Times are in milliseconds.
    sleep(Duration::from_millis(2)).await;
    make(&app, "new", json!({ "tags": ["old"] })).await;
    app.edit("joins", json!({ "tags": ["old"] })).key(ADMIN_KEY).await.expect(200);

    (body["dryRun"], body["unchangedSince"]) = (false.into(), preview.json["startedAt"].clone());
    let done = edit(&app, ADMIN_KEY, body).await;
    assert_eq!(
        (counts(&done), &done.json["failures"][0]["problem"]["status"]),
        ([2, 1, 1], &json!(412))
    );
    assert_eq!(each(&app.api().get("/v1/urls").key(ADMIN_KEY).await, "code"), ["new", "joins"]);

    make(&app, "ending", json!({ "expiresIn": "2s" })).await;
    let mut body =
        json!({ "filter": { "state": "expired" }, "change": { "delete": true }, "dryRun": true });
    let preview = edit(&app, ADMIN_KEY, body.clone()).await;
    app.spread("ending", 410, "").await;
    (body["dryRun"], body["unchangedSince"]) = (false.into(), preview.json["startedAt"].clone());
    assert_eq!(counts(&edit(&app, ADMIN_KEY, body).await), counts(&preview));
}
