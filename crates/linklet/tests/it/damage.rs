//! One record that cannot be read harms no other.

use futures_util::future::join_all;
use linklet_core::Time;
use linklet_testkit::{ADMIN_KEY, App, Backend, eventually};
use mongodb::bson::{Document, doc};
use serde_json::{Value, json};

use crate::{URL, cli::linklet, importing::import, store_of, tamper};

in_both_forms!(
    a_damaged_link_fails_alone_and_can_be_deleted,
    damaged_or_huge_statistics_stop_no_other_count,
    a_damaged_key_fails_alone_and_can_be_revoked,
);

fn set(collection: &str, id: &str, fields: Document) -> Document {
    doc! { "update": collection, "updates": [{ "q": { "_id": id }, "u": [{ "$set": fields }] }] }
}

async fn list(app: &App) -> Value {
    app.api().get("/v1/urls?limit=1000").key(ADMIN_KEY).await.expect(200).json
}

async fn a_damaged_link_fails_alone_and_can_be_deleted(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let links: String = (0..100).map(|n| format!("c{n},{URL}\n")).collect();
    // An import fills no cache.
    import(&app, format!("code,url\nbad,{URL}\nworse,{URL}\n{links}"), &[]).success();
    let doomed = app.shorten(URL).await;
    app.spread(&doomed, 302, URL).await;
    let sql = format!(
        "UPDATE links SET status = 1, changed_at = {} WHERE code = 'bad'",
        Time::now().millis()
    );
    tamper(&app, &sql, set("links", "bad", doc! { "expiresAt": "soon", "changedAt": "$$NOW" }))
        .await;
    let wreck =
        doc! { "id": 7, "version": "x", "purgeAt": "x", "target": [], "tags": 3, "createdAt": "x" };
    tamper(
        &app,
        "UPDATE links SET id = '-', requires = '' WHERE code = 'worse'",
        set("links", "worse", wreck),
    )
    .await;

    app.delete(&doomed).key(ADMIN_KEY).await.expect(204);
    app.spread(&doomed, 410, "").await;
    let visits = (0..100).flat_map(|n| [app.visit("bad"), app.visit(&format!("c{n}"))]);
    let answers = join_all(visits.map(IntoFuture::into_future)).await;
    assert!(answers.chunks(2).all(|pair| [pair[0].status, pair[1].status] == [503, 302]));
    app.api().get("/v1/urls/bad").key(ADMIN_KEY).await.expect_problem(500, "can delete");
    app.edit("bad", json!({ "title": "T" })).key(ADMIN_KEY).await.expect(500);

    let page = list(&app).await;
    assert_eq!(
        (page["items"].as_array().unwrap().len(), page["damaged"].as_array().unwrap().len()),
        (100, 2)
    );
    for command in ["export", "list"] {
        let ran = linklet(&app, &[command], "");
        assert_eq!(ran.ok, command == "list");
        assert!(ran.out.contains("/c99") && ran.err.contains("\"bad\" is left out"), "{ran:?}");
    }
    let redirector = &app.redirectors[0];
    assert_eq!(redirector.process.log().matches("name=\"bad\"").count(), 1);
    assert!(redirector.metric("linklet_damaged_records_total", &["link"]).await > 0.0);
    assert_eq!(redirector.metric("linklet_feed_caught_up", &[]).await, 1.0);

    for code in ["bad", "worse"] {
        app.delete(code).key(ADMIN_KEY).await.expect(204);
        app.spread(code, 410, "").await;
    }
    assert!(list(&app).await.get("damaged").is_none());
    assert_eq!(
        app.api().post("/v1/urls/bad/restore", "").key(ADMIN_KEY).await.field("state"),
        "disabled"
    );
}

async fn damaged_or_huge_statistics_stop_no_other_count(backend: Backend) {
    let app = App::start(backend, &[]).await;
    import(&app, format!("code,url,clicks\nhuge,{URL},1\n"), &[]).success();
    let archive = linklet(&app, &["export", "--format", "jsonl"], "").success().out;
    let app = App::start(backend, &[]).await;
    import(&app, archive.replace("\"clicks\":1", &format!("\"clicks\":{}", i64::MAX)), &[])
        .success();
    import(&app, format!("code,url,clicks\nbad,{URL},1\ngood,{URL},1\n"), &[]).success();
    let id =
        store_of(&app).await.link(&"bad".parse().unwrap()).await.unwrap().unwrap().id.to_string();
    let sql = format!("UPDATE stats SET tally = 'x' WHERE id = '{id}'");
    tamper(&app, &sql, set("stats", &id, doc! { "tally": "x" })).await;

    let stats = |code: &str| app.api().get(&format!("/v1/urls/{code}/stats")).key(ADMIN_KEY);
    for clicks in [2, 3] {
        for code in ["bad", "huge", "good"] {
            app.visit(code).header("user-agent", "Mozilla/5.0").await.expect(302);
        }
        eventually("the click", async || stats("good").await.json["clicks"] == clicks).await;
    }
    assert_eq!(stats("huge").await.json["clicks"], i64::MAX);
    stats("bad").await.expect_problem(500, "statistics");
    let page = list(&app).await;
    assert!(
        page["items"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["clicks"].is_null() == (it["code"] == "bad"))
    );
    for format in ["csv", "jsonl"] {
        linklet(&app, &["export", "--format", format], "").failure("statistics of \"bad\"");
    }
    app.api().get("/v1/export").key(ADMIN_KEY).await.expect_problem(500, "statistics of \"bad\"");
    assert_eq!(app.api().process.log().matches(&id).count(), 1);
    app.shorten(URL).await;
    app.delete("bad").key(ADMIN_KEY).await.expect(204);
}

async fn a_damaged_key_fails_alone_and_can_be_revoked(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let bad = app.issue_key(json!({ "owner": "bad" })).await;
    tamper(
        &app,
        "UPDATE keys SET rate = 'x'",
        set("keys", &bad.field("id"), doc! { "admin": "x" }),
    )
    .await;
    app.api().get("/v1/urls").key(&bad.field("key")).await.expect(500);
    app.api().get("/v1/urls").key(&app.key_for("good").await).await.expect(200);
    assert_eq!(app.api().get("/v1/keys").key(ADMIN_KEY).await.items().len(), 1);
    app.api()
        .call("DELETE", &format!("/v1/keys/{}", bad.field("id")))
        .key(ADMIN_KEY)
        .await
        .expect(204);
}

#[tokio::test]
async fn a_write_that_sqlite_refuses_undoes_no_other_in_its_batch() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let trigger = "CREATE TRIGGER refuse BEFORE INSERT ON links WHEN new.title = 'bad' BEGIN SELECT RAISE(ABORT, 'no'); END";
    tamper(&app, trigger, doc! {}).await;
    let create = |n| {
        app.create(json!({ "longUrl": URL, "title": if n % 2 == 0 { "good" } else { "bad" } }))
            .key(ADMIN_KEY)
    };
    let answers = join_all((0..200).map(|n| create(n).into_future())).await;
    assert!(answers.chunks(2).all(|pair| [pair[0].status, pair[1].status] == [201, 500]));
    assert_eq!(list(&app).await["items"].as_array().unwrap().len(), 100);
}
