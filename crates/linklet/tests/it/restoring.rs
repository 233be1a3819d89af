//! Links that come back: by `restore`, or by an import.

use linklet_testkit::{ADMIN_KEY, App, Backend, built, eventually};
use serde_json::json;

use crate::{
    OTHER_URL, URL,
    cli::{linklet, run},
    importing::import,
    store_of,
};

in_both_forms!(
    a_deleted_link_comes_back_with_its_clicks,
    a_block_on_a_deleted_link_keeps_its_name,
    a_purged_link_that_is_imported_again_redirects,
);

async fn a_deleted_link_comes_back_with_its_clicks(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let file = |url| format!("keyword,url,clicks\nFlyer24,{url},7\n");
    import(&app, file(URL), &[]).success();
    app.delete("Flyer24").key(ADMIN_KEY).await.expect(204);
    app.spread("Flyer24", 410, "").await;
    let again = app.create(json!({ "longUrl": URL, "alias": "Flyer24" })).key(ADMIN_KEY);
    again.await.expect_problem(409, "restore");
    import(&app, file(OTHER_URL), &["--update"]).failure("linklet undelete");
    assert!(import(&app, file(URL), &["--update"]).success().err.contains("linklet undelete"));

    let restore = || app.shorteners[1].post("/v1/urls/Flyer24/restore", "");
    restore().await.expect(401);
    restore().key(&app.key_for("stranger").await).await.expect(403);
    assert!(linklet(&app, &["undelete", "Flyer24"], "").success().out.ends_with("/Flyer24\n"));
    assert_eq!(restore().key(ADMIN_KEY).await.expect(200).field("state"), "active");
    app.spread("Flyer24", 302, URL).await;
    assert_eq!(app.api().get("/v1/urls/Flyer24/stats").key(ADMIN_KEY).await.json["clicks"], 7);
}

async fn a_block_on_a_deleted_link_keeps_its_name(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key = app.key_for("spammer").await;
    let create = || app.create(json!({ "longUrl": URL, "alias": "spam" })).key(&key);
    create().await.expect(201);
    app.delete("spam").key(&key).await.expect(204);
    app.edit("spam", json!({ "disabled": true })).key(ADMIN_KEY).await.expect(200);
    create().await.expect(409);
    assert_eq!(
        app.api().post("/v1/urls/spam/restore", "").key(&key).await.field("state"),
        "disabled"
    );
    app.spread("spam", 410, "").await;
}

async fn a_purged_link_that_is_imported_again_redirects(backend: Backend) {
    let app = App::start(backend, &[("RETENTION", "1s")]).await;
    let (code, store) = (app.shorten(URL).await, store_of(&app).await);
    let archive = linklet(&app, &["export", "--format", "jsonl"], "").success().out;
    app.spread(&code, 302, URL).await;
    app.delete(&code).key(ADMIN_KEY).await.expect(204);
    eventually("the purge", async || {
        store.link(&code.parse().unwrap()).await.unwrap().unwrap().is_remnant()
    })
    .await;

    import(&app, archive, &[]).success();
    app.spread(&code, 302, URL).await;
}

#[tokio::test]
async fn an_import_says_what_the_maximum_lifetime_changed() {
    let (app, mut command) = (App::start(Backend::Sqlite, &[]).await, built("linklet"));
    let file = app.sandbox.path("links.csv");
    std::fs::write(&file, format!("alias,url,created\nnew,{URL},\nold,{URL},2020-01-02\n"))
        .unwrap();
    command.env("LINKLET_MAX_LIFETIME", "1y");
    let said = run(command, &app, &["import", file.to_str().unwrap()], "").success().err;
    for words in
        ["2 got an earlier expiry", "LINKLET_MAX_LIFETIME", "1 of them have already expired"]
    {
        assert!(said.contains(words), "{said}");
    }
    assert!(app.api().get("/v1/urls/new").await.expect(200).json["expiresAt"].is_string());
    app.visit("old").await.expect(410);
}
