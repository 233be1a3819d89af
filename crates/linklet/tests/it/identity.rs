//! Caches and cursors belong to one store, as it has been since its last restore.

use std::fs;

use futures_util::TryStreamExt;
use linklet_testkit::{ADMIN_KEY, App, Backend, Call, Redis, Sandbox, Service, eventually};
use mongodb::{
    Database,
    bson::{Document, doc},
};
use serde_json::json;

use crate::{OTHER_URL, URL, cli::linklet, database_of, make, store_of};

const COLLECTIONS: [&str; 3] = ["links", "history", "meta"];

fn events(service: &Service, cursor: &str) -> Call {
    service.get("/v1/events").query("cursor", cursor).key(ADMIN_KEY)
}

/// A cursor behind all events, once there are `count` of them.
async fn cursor_after(app: &App, count: usize) -> String {
    eventually("the events", async || events(app.api(), "start").await.items().len() == count)
        .await;
    events(app.api(), "now").await.field("nextCursor")
}

async fn dump(db: &Database) -> Vec<Vec<Document>> {
    let mut all = Vec::new();
    for name in COLLECTIONS {
        all.push(db.collection(name).find(doc! {}).await.unwrap().try_collect().await.unwrap());
    }
    all
}

async fn restore(db: &Database, dump: &[Vec<Document>]) {
    for name in COLLECTIONS.into_iter().rev() {
        db.collection::<Document>(name).delete_many(doc! {}).await.unwrap();
    }
    for (name, documents) in COLLECTIONS.into_iter().zip(dump) {
        db.collection::<Document>(name).insert_many(documents).await.unwrap();
    }
}

/// Changes that a restore is to undo, once every cache has them.
async fn change_everything(app: &App, redis_has_seen: impl AsyncFn()) {
    app.edit("menu", json!({ "longUrl": OTHER_URL })).key(ADMIN_KEY).await.expect(200);
    make(app, "later", json!({})).await;
    app.add_domain(json!({ "host": "later.example" })).await.expect(201);
    app.spread("menu", 302, OTHER_URL).await;
    app.spread("later", 302, URL).await;
    app.spread_on("later.example/menu", 404, "").await;
    redis_has_seen().await;
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn running_redirectors_and_redis_start_afresh_after_a_restore() {
    let app = App::start(Backend::Cluster, &[]).await;
    let (db, redis, store) =
        (database_of(&app).await, app.redis.as_ref().unwrap(), store_of(&app).await);
    make(&app, "menu", json!({})).await;
    let before_backup = cursor_after(&app, 1).await;
    let backup = dump(&db).await;
    let at_backup = store.identity().await.unwrap().unwrap();
    let key = format!("GET {}", redis.run::<Vec<String>>("KEYS *:generation:*").await.unwrap()[0]);
    let has_seen = async || {
        let steps = async || {
            serde_json::from_str::<serde_json::Value>(&redis.run::<String>(&key).await.unwrap())
                .unwrap()["store"]["steps"]
                .as_i64()
        };
        eventually("Redis to note the change", async || steps().await > Some(at_backup.steps))
            .await;
    };

    change_everything(&app, has_seen).await;
    let lost = cursor_after(&app, 4).await;
    restore(&db, &backup).await;
    app.spread("menu", 302, URL).await;
    app.spread("later", 404, "").await;
    app.spread_on("later.example/menu", 302, URL).await;
    events(app.api(), &lost).await.expect_problem(400, "restored from a backup");

    // The same again, with other events in the lost positions, and with only Redis left to remember.
    change_everything(&app, has_seen).await;
    cursor_after(&app, 4).await;
    events(app.api(), &lost).await.expect_problem(400, "restored from a backup");
    assert_eq!(events(app.api(), &before_backup).await.items().len(), 3);
    app.shorteners.iter().chain(&app.redirectors).for_each(|it| it.process.kill());
    restore(&db, &backup).await;
    let redirector = &app.redirectors[0];
    redirector.process.restart();
    redirector.ready().await;
    eventually("Redis to be believed", async || {
        redirector.metric("linklet_feed_caught_up", &[]).await == 1.0
    })
    .await;
    assert_eq!(redirector.visit("menu").await.location(), URL);
    redirector.visit("later").await.expect(404);
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn two_installations_share_a_redis_and_no_link() {
    let first = App::start(Backend::Cluster, &[]).await;
    let second =
        App::start(Backend::Sqlite, &[("CACHE_URL", &first.redis.as_ref().unwrap().url())]).await;
    make(&first, "menu", json!({})).await;
    make(&first, "only", json!({})).await;
    make(&second, "menu", json!({ "longUrl": OTHER_URL })).await;
    assert_eq!(first.visit("menu").await.location(), URL);
    assert_eq!(second.visit("menu").await.location(), OTHER_URL);
    second.visit("only").await.expect(404);

    let page = first.api().get("/v1/urls?limit=1").key(ADMIN_KEY).await;
    second
        .api()
        .get("/v1/urls")
        .query("cursor", &page.field("nextCursor"))
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, "another store");
    let cursor = events(second.api(), "now").await.field("nextCursor");
    events(first.api(), &cursor).await.expect_problem(400, "another store");
}

#[tokio::test]
#[ignore = "needs Redis: run `cargo xtask test`"]
async fn a_copy_of_a_store_shares_its_redis_and_no_link() {
    let sandbox = Sandbox::new();
    let redis = Redis::start(&sandbox).await;
    let app = App::start(Backend::Sqlite, &[("CACHE_URL", &redis.url())]).await;
    make(&app, "menu", json!({})).await;
    let path = app.sandbox.path("staging.db");
    linklet(&app, &["backup", path.to_str().unwrap()], "").success();
    let store_url = format!("sqlite:{}", path.display());
    let copy =
        App::start(Backend::Sqlite, &[("STORE_URL", &store_url), ("CACHE_URL", &redis.url())])
            .await;
    copy.edit("menu", json!({ "longUrl": OTHER_URL })).key(ADMIN_KEY).await.expect(200);
    make(&copy, "only", json!({})).await;
    assert_eq!(app.visit("menu").await.location(), URL);
    app.visit("only").await.expect(404);
}

#[tokio::test]
async fn a_restored_file_takes_no_earlier_cursor_and_all_files_are_private() {
    use std::os::unix::fs::PermissionsExt;

    let app = App::start(Backend::Sqlite, &[]).await;
    let mode =
        |name: &str| fs::metadata(app.sandbox.path(name)).unwrap().permissions().mode() & 0o777;
    make(&app, "menu", json!({})).await;
    let (cursor, copy) = (cursor_after(&app, 1).await, app.sandbox.path("copy"));
    linklet(&app, &["backup", copy.to_str().unwrap()], "").success();
    for (name, arguments) in
        [("piped", &["backup", "-"][..]), ("export", &["export", "--format", "jsonl"])]
    {
        let out = fs::File::create(app.sandbox.path(name)).unwrap();
        out.set_permissions(fs::Permissions::from_mode(0o644)).unwrap();
        let mut command = linklet_testkit::built("linklet");
        assert!(
            command
                .env("LINKLET_STORE_URL", &app.store_url)
                .args(arguments)
                .stdout(out)
                .status()
                .unwrap()
                .success()
        );
    }
    assert_eq!(
        ["linklet.db", "linklet.db-wal", "linklet.db-shm", "copy", "piped", "export"].map(mode),
        [0o600; 6]
    );

    app.api().process.kill();
    linklet(&app, &["restore", copy.to_str().unwrap()], "").success();
    assert_eq!(mode("linklet.db"), 0o600);
    fs::set_permissions(app.sandbox.path("linklet.db"), fs::Permissions::from_mode(0o644)).unwrap();
    app.api().process.restart();
    app.api().ready().await;
    assert_eq!(["linklet.db", "linklet.db-wal", "linklet.db-shm"].map(mode), [0o600; 3]);
    events(app.api(), &cursor).await.expect_problem(400, "restored from a backup");
}
