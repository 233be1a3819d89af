//! The event of each change, for one link and for a team.

use std::collections::HashSet;

use futures_util::future::join_all;
use linklet_testkit::{ADMIN_KEY, Answer, App, Backend, eventually};
use mongodb::bson::{DateTime, Document, doc};
use serde_json::{Value, json};

use crate::{
    OTHER_URL, URL, add_member, cli::linklet, create_as, database_of, each, importing::import, make,
};

in_both_forms!(
    a_link_tells_who_changed_what_and_keeps_no_secret,
    every_kind_of_change_reaches_those_who_may_see_it,
    a_follower_gets_each_event_once_whatever_is_written_meanwhile,
    the_history_survives_an_export,
    old_events_are_forgotten_and_positions_go_on,
);

async fn history(app: &App, code: &str) -> Answer {
    app.shorteners[1].get(&format!("/v1/urls/{code}/history")).key(ADMIN_KEY).await.expect(200)
}

/// Oldest first, once there are `count` of them.
async fn events(app: &App, key: &str, count: usize) -> Answer {
    let read =
        async || app.api().get("/v1/events?cursor=start&limit=1000").key(key).await.expect(200);
    eventually("the events", async || read().await.items().len() >= count).await;
    read().await
}

async fn a_link_tells_who_changed_what_and_keeps_no_secret(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let issued = app.issue_key(json!({ "owner": "team", "name": "Deploys" })).await;
    let key = issued.field("key");
    create_as(&app, "print", json!({ "title": "$title", "password": "open sesame" }))
        .key(&key)
        .await
        .expect(201);
    let edit = json!({ "longUrl": OTHER_URL, "title": null, "password": "another one" });
    app.edit("print", edit).key(&key).header("x-request-id", "request-7").await.expect(200);
    app.edit("print", json!({ "longUrl": OTHER_URL })).key(&key).await.expect(200);
    app.edit("print", json!({ "longUrl": "no url" })).key(&key).await.expect(400);
    linklet(&app, &["delete", "print"], "").success();

    let all = history(&app, "print").await;
    assert_eq!(each(&all, "type"), ["link.deleted", "link.updated", "link.created"]);
    assert_eq!(each(&all, "via"), ["command-line", "api", "api"]);
    let [_, edited, created] = all.items() else { unreachable!() };
    assert_eq!(
        (&edited["actor"], &edited["requestId"]),
        (
            &json!({ "type": "key", "id": issued.field("id"), "name": "Deploys" }),
            &json!("request-7")
        )
    );
    let hidden = json!({ "from": "(secret)", "to": "(secret)" });
    assert_eq!(
        edited["changes"],
        json!({ "longUrl": { "from": URL, "to": OTHER_URL }, "title": { "from": "$title", "to": null }, "password": hidden })
    );
    assert_eq!(created["changes"]["longUrl"], json!({ "from": null, "to": URL }));
    assert!(!all.text().contains("argon") && !all.text().contains("sesame"));
    assert!(
        linklet(&app, &["history", "print"], "")
            .success()
            .out
            .contains(&format!("\tDeploys\tapi\tlongUrl: {URL:?} -> {OTHER_URL:?}"))
    );

    let page = |cursor: &str| {
        app.api().get("/v1/urls/print/history?limit=2").query("cursor", cursor).key(&key)
    };
    let rest = page(&page("").await.field("nextCursor")).await;
    assert_eq!(
        (each(&rest, "type"), &rest.json["nextCursor"]),
        (vec!["link.created"], &Value::Null)
    );
    page("link-").await.expect_problem(400, "cursor");

    // The name's next link has a history of its own, and the team keeps both.
    create_as(&app, "print", json!({})).key(&key).await.expect(201);
    assert_eq!(each(&history(&app, "print").await, "type"), ["link.created"]);
    assert_eq!(events(&app, &key, 4).await.items().len(), 4);
}

async fn every_kind_of_change_reaches_those_who_may_see_it(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let manager = app.issue_key(json!({ "owner": "sales", "role": "manager" })).await.field("key");
    let (editor, other) = (app.key_for("sales").await, app.key_for("press").await);
    let spare = app.issue_key(json!({ "owner": "sales", "allowance": "5/day" })).await.field("id");
    app.issue_key(json!({ "owner": "sales", "admin": true })).await;
    let as_admin =
        |method, path: &str, body: Value| app.api().call(method, path).body(body).key(ADMIN_KEY);
    for _ in 0..2 {
        as_admin("PATCH", &format!("/v1/keys/{spare}"), json!({ "topUp": 3 }))
            .header("idempotency-key", "once")
            .await
            .expect(200);
    }
    as_admin("DELETE", &format!("/v1/keys/{spare}"), Value::Null).await.expect(204);
    for role in ["viewer", "viewer", "editor"] {
        add_member(&app, "sales", "group:all", role).await.expect(200);
    }
    as_admin("DELETE", "/v1/owners/sales/members/group:all", Value::Null).await.expect(204);
    app.add_domain(json!({ "host": "a.example" })).await.expect(201);
    as_admin("PATCH", "/v1/domains/a.example", json!({ "homeUrl": URL })).await.expect(200);
    as_admin("DELETE", "/v1/domains/a.example", Value::Null).await.expect(204);
    as_admin("POST", "/v1/blocks", json!({ "host": "evil.example" })).await.expect(201);
    as_admin("DELETE", "/v1/blocks/evil.example", Value::Null).await.expect(204);
    create_as(&app, "moved", json!({})).key(&editor).await.expect(201);
    app.edit("moved", json!({ "owner": "press" })).key(ADMIN_KEY).await.expect(200);
    app.edit("moved", json!({ "title": "Theirs" })).key(&other).await.expect(200);

    let all = events(&app, ADMIN_KEY, 18).await;
    let of = async |key: &str, count| {
        let mut kinds: Vec<_> =
            each(&events(&app, key, count).await, "type").into_iter().map(String::from).collect();
        kinds.sort();
        kinds.join(" ")
    };
    assert_eq!(of(&editor, 2).await, "link.created link.updated");
    assert_eq!(of(&other, 2).await, "link.updated link.updated");
    assert_eq!(
        of(&manager, 10).await,
        "key.created key.created key.created key.deleted key.updated link.created link.updated member.created member.deleted member.updated"
    );
    assert_eq!(all.items().len(), 18, "{}", all.text());
    let changes =
        |kind: &str| &all.items().iter().find(|it| it["type"] == kind).unwrap()["changes"];
    assert_eq!(*changes("key.updated"), json!({ "remaining": { "from": 5, "to": 8 } }));
    assert_eq!(*changes("member.updated"), json!({ "role": { "from": "viewer", "to": "editor" } }));
    assert_eq!(*changes("domain.updated"), json!({ "homeUrl": { "from": null, "to": URL } }));
    assert_eq!(
        *changes("block.deleted"),
        json!({ "host": { "from": "evil.example", "to": null } })
    );
    assert!(!all.text().contains("hash") && !all.text().contains("llk_"));

    let (mut backwards, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(at) = cursor {
        let page = app.api().get("/v1/events?limit=7").query("cursor", &at).key(ADMIN_KEY).await;
        backwards.extend(page.items().iter().cloned());
        cursor = page.json["nextCursor"].as_str().map(String::from);
    }
    assert!(backwards.iter().rev().eq(all.items()));
}

async fn a_follower_gets_each_event_once_whatever_is_written_meanwhile(backend: Backend) {
    const WRITERS: usize = 8;
    const EDITS: usize = 15;
    let app = App::start(backend, &[]).await;
    let mut cursor =
        app.api().get("/v1/events?cursor=now").key(ADMIN_KEY).await.field("nextCursor");
    let write = async |writer: usize| {
        let code = app.shorten(URL).await;
        for edit in 0..EDITS {
            let call =
                app.shorteners[(writer + edit) % 2].call("PATCH", &format!("/v1/urls/{code}"));
            call.body(json!({ "title": edit.to_string() })).key(ADMIN_KEY).await.expect(200);
        }
    };
    let mut seen = Vec::new();
    let follow = eventually("every event", async || {
        let page = app.shorteners[seen.len() % 2]
            .get("/v1/events?limit=5")
            .query("cursor", &cursor)
            .key(ADMIN_KEY)
            .await;
        seen.extend(page.items().iter().cloned());
        cursor = page.field("nextCursor");
        seen.len() >= WRITERS * (EDITS + 1)
    });
    tokio::join!(join_all((0..WRITERS).map(write)), follow);
    let codes: HashSet<_> = seen.iter().map(|event| event["subject"].as_str().unwrap()).collect();
    assert_eq!(codes.len(), WRITERS);
    for code in codes {
        let followed = seen.iter().filter(|event| event["subject"] == code);
        assert!(followed.rev().eq(history(&app, code).await.items()), "{code}");
    }
}

async fn the_history_survives_an_export(backend: Backend) {
    let app = App::start(Backend::Sqlite, &[]).await;
    make(&app, "print", json!({})).await;
    app.edit("print", json!({ "longUrl": OTHER_URL })).key(ADMIN_KEY).await.expect(200);
    let file = linklet(&app, &["export", "--format", "jsonl", "--history"], "").success().out;
    linklet(&app, &["export", "--history"], "").failure("needs --format jsonl");

    let copy =
        App::start(backend, &[("PUBLIC_URL", &app.api().get("/v1/me").await.field("publicUrl"))])
            .await;
    for _ in 0..2 {
        import(&copy, &file, &[]).success();
    }
    import(&copy, format!("code,url\nnew,{URL}\n"), &[]).success();
    assert_eq!(each(&events(&copy, ADMIN_KEY, 3).await, "via"), ["api", "api", "import"]);
    assert_eq!(history(&copy, "print").await.json, history(&app, "print").await.json);
}

async fn old_events_are_forgotten_and_positions_go_on(backend: Backend) {
    let app =
        App::start(backend, &[("HISTORY_RETENTION", "2s"), ("WEBHOOK_RETRY_TIME", "1s")]).await;
    let store = crate::store_of(&app).await;
    for (alias, position) in ["first", "second", "third"].into_iter().zip(1..) {
        make(&app, alias, json!({})).await;
        eventually("the log", async || store.last_position().await == Ok(position)).await;
    }
    eventually("the end", async || history(&app, "third").await.items().is_empty()).await;
    app.api().process.restart();
    app.api().ready().await;
    let everything = linklet_core::history::EventQuery {
        mentions: Vec::new(),
        owner: None,
        kinds: vec!["link.created".into()],
        positions: 0..9,
        newest_first: false,
        limit: 9,
    };
    eventually("the purge", async || {
        store.events(everything.clone()).await.unwrap().items.len() == 1
    })
    .await;
    make(&app, "fourth", json!({})).await;
    eventually("the next position", async || store.last_position().await == Ok(4)).await;
}

#[tokio::test]
async fn the_history_can_be_switched_off() {
    let app = App::start(Backend::Sqlite, &[("HISTORY", "false")]).await;
    make(&app, "quiet", json!({})).await;
    assert!(history(&app, "quiet").await.items().is_empty());
    app.api()
        .post("/v1/webhooks", json!({ "url": URL, "events": ["link.created"] }))
        .key(ADMIN_KEY)
        .await
        .expect_problem(403, "history");
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn events_that_a_crash_left_in_documents_reach_the_log_once() {
    let app = App::start(Backend::Cluster, &[]).await;
    make(&app, "print", json!({})).await;
    let logged = events(&app, ADMIN_KEY, 1).await;
    let db = database_of(&app).await;
    let batch = db.collection::<Document>("history").find_one(doc! {}).await.unwrap().unwrap();
    let (id, json) =
        (each(&logged, "id")[0], batch.get_array("events").unwrap()[0].as_str().unwrap());
    let [later, of_format_2] = [1, 2].map(|nth| format!("{}{nth}", &id[..id.len() - 1]));

    // One was logged before the crash, and one was not.
    let (links, print) = (db.collection::<Document>("links"), doc! { "_id": "print" });
    let edit = doc! {
        "$set": { "events": [json, json.replace(id, &later)] },
        "$currentDate": { "eventAt": { "$type": "timestamp" } },
    };
    links.update_one(print.clone(), edit).await.unwrap();
    assert_eq!(each(&history(&app, "print").await, "id"), [&later, id]);
    assert_eq!(each(&events(&app, ADMIN_KEY, 2).await, "id"), [id, &later]);

    let item = |its_id: &str| doc! { "id": its_id, "at": DateTime::now(), "json": json.replace(id, its_id) };
    let edit = doc! { "$set": { "pendingEvents": [item(id), item(&of_format_2)] } };
    links.update_one(print, edit).await.unwrap();
    let is_clear = async || {
        links.count_documents(doc! { "pendingEvents": { "$exists": true } }).await.unwrap() == 0
    };
    eventually("the sweep", is_clear).await;
    assert_eq!(each(&events(&app, ADMIN_KEY, 3).await, "id"), [id, &later, &of_format_2]);
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn logging_changes_no_link_and_an_edit_drops_the_events_that_are_logged() {
    let app = App::start(Backend::Cluster, &[]).await;
    let links = database_of(&app).await.collection::<Document>("links");
    let stored = async || links.find_one(doc! {}).await.unwrap().unwrap();
    make(&app, "print", json!({})).await;
    let new = stored().await;
    events(&app, ADMIN_KEY, 1).await;
    assert_eq!(stored().await, new);
    assert_eq!(new.to_string().matches(URL).count(), 1, "it is its own event");
    assert!(new.get_timestamp("eventAt").unwrap().time > 0);

    for count in 2..=12 {
        app.edit("print", json!({ "title": count.to_string() })).key(ADMIN_KEY).await.expect(200);
        events(&app, ADMIN_KEY, count).await;
    }
    assert_eq!(stored().await.get_array("events").unwrap().len(), 4);
    assert_eq!(history(&app, "print").await.items().len(), 12);
}
