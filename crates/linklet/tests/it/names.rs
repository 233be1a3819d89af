//! A name that was printed stays with its owner.

use linklet_testkit::{ADMIN_KEY, App, Backend, Call, eventually};
use serde_json::json;

use crate::{OTHER_URL, URL, cli::linklet, click, create_as, each, store_of};

in_both_forms!(
    a_purged_name_stays_its_owners_until_it_is_released,
    a_dead_link_with_clicks_or_of_another_owner_is_replaced_only_on_request,
    a_used_link_that_is_prolonged_in_bulk_stays_used,
);

fn release(app: &App, code: &str) -> Call {
    app.api().post(&format!("/v1/urls/{code}/release"), "")
}

pub(crate) async fn purged(app: &App, code: &str) {
    let store = store_of(app).await;
    let is_purged =
        async || store.link(&code.parse().unwrap()).await.unwrap().unwrap().is_remnant();
    eventually("the purge", is_purged).await;
}

async fn a_purged_name_stays_its_owners_until_it_is_released(backend: Backend) {
    let app = App::start(backend, &[("RETENTION", "1s")]).await;
    let (owner, rival) = (app.key_for("owner").await, app.key_for("rival").await);
    let secret = json!({ "longUrl": "example.com/secret-plan", "title": "secret-plan", "forwardPath": true });
    create_as(&app, "poster", secret).key(&owner).await.expect(201);
    release(&app, "poster").key(&owner).await.expect_problem(409, "deleted or has expired");
    let code =
        app.create(json!({ "longUrl": URL, "expiresIn": "1s" })).key(&owner).await.field("code");
    create_as(&app, "keyless", json!({ "expiresIn": "1s" })).await.expect(201);
    app.delete("poster").key(&owner).await.expect(204);
    for name in ["poster", &code, "keyless"] {
        purged(&app, name).await;
    }

    for name in
        ["poster", "POSTER", "poster/below", &code, &code.to_lowercase(), &code.to_uppercase()]
    {
        create_as(&app, name, json!({ "replace": true })).key(&rival).await.expect(409);
    }
    for name in ["poster", "Poster", "poster/below", &code] {
        app.spread(name, 410, "").await;
    }
    app.api().post("/v1/urls/poster/restore", "").key(&owner).await.expect(410);
    assert!(app.api().get("/v1/urls?state=deleted").key(&owner).await.items().is_empty());
    app.spread("keyless", 404, "").await;
    create_as(&app, "keyless", json!({})).key(&rival).await.expect(201);
    app.spread("keyless", 302, URL).await;

    let archive =
        linklet(&app, &["export", "--format", "jsonl", "--history=false"], "").success().out;
    assert!(!archive.contains("secret-plan"), "{archive}");
    let moved = App::start(Backend::Sqlite, &[]).await;
    linklet(&moved, &["import", "-"], &archive).success();
    create_as(&moved, "poster", json!({})).key(&rival).await.expect(409);
    moved.visit("poster").await.expect(410);
    create_as(&moved, "poster", json!({})).key(&owner).await.expect(201);
    linklet(&app, &["import", "-"], &format!("alias,url\nposter,{URL}\n"))
        .failure("linklet release");

    release(&app, "poster").key(&rival).await.expect(403);
    release(&app, "poster").key(&owner).await.expect(204);
    app.spread("poster", 404, "").await;
    create_as(&app, "poster", json!({ "longUrl": OTHER_URL })).key(&rival).await.expect(201);
    app.spread("poster", 302, OTHER_URL).await;
    linklet(&app, &["release", &code], "").success();
    create_as(&app, &code, json!({})).key(&rival).await.expect(201);
    let is_told = async || {
        each(&app.api().get("/v1/events").key(&owner).await, "type")[..2] == ["link.released"; 2]
    };
    eventually("the events", is_told).await;
}

async fn a_dead_link_with_clicks_or_of_another_owner_is_replaced_only_on_request(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let owner = app.key_for("owner").await;
    for name in ["clicked", "unclicked"] {
        create_as(&app, name, json!({})).key(&owner).await.expect(201);
    }
    click(&app.redirectors[0], "clicked").await.expect(302);
    let clicks =
        async || app.api().get("/v1/urls/clicked/stats").key(&owner).await.json["clicks"].clone();
    eventually("the click", async || clicks().await == 1).await;
    for name in ["clicked", "unclicked"] {
        app.delete(name).key(&owner).await.expect(204);
    }

    let refused =
        create_as(&app, "Clicked", json!({})).key(&owner).await.expect_problem(409, "has clicks");
    assert_eq!(refused.json["canReplace"], true);
    create_as(&app, "unclicked", json!({}))
        .key(ADMIN_KEY)
        .await
        .expect_problem(409, "another owner");
    create_as(&app, "unclicked", json!({})).key(&owner).await.expect(201);
    let live =
        create_as(&app, "unclicked", json!({ "replace": true })).key(&owner).await.expect(409);
    assert!(live.json["canReplace"].is_null());
    create_as(&app, "clicked", json!({ "replace": true })).key(&owner).await.expect(201);
    assert_eq!(clicks().await, 0);

    app.delete("unclicked").key(&owner).await.expect(204);
    linklet(&app, &["shorten", URL, "--alias", "unclicked"], "").failure("another owner");
    linklet(&app, &["shorten", URL, "--alias", "unclicked", "--replace"], "").success();
}

async fn a_used_link_that_is_prolonged_in_bulk_stays_used(backend: Backend) {
    let app = App::start(backend, &[("RETENTION", "5s")]).await;
    let one_time =
        json!({ "longUrl": URL, "maxVisits": 1, "expiresIn": "10s", "tags": ["invites"] });
    let mut items = vec![one_time; 40];
    items.push(json!({ "longUrl": URL, "expiresIn": "10s" }));
    let made = app.api().post("/v1/bulk", json!({ "items": items })).key(ADMIN_KEY).await;
    let [used, witness] = [0, 40].map(|at| made.items()[at]["code"].as_str().unwrap());
    app.redirectors[0].call("POST", &format!("/{used}")).await.expect(303);
    let prolong = json!({ "filter": { "tag": "invites" }, "change": { "expiresIn": "1y" } });
    assert_eq!(app.api().post("/v1/bulk/edit", prolong).key(ADMIN_KEY).await.json["changed"], 40);

    purged(&app, witness).await;
    assert_eq!(
        app.api().get(&format!("/v1/urls/{used}")).key(ADMIN_KEY).await.json["visitsLeft"],
        0
    );
    app.redirectors[1].call("POST", &format!("/{used}")).await.expect(410);
}

#[tokio::test]
async fn a_public_service_frees_names_by_age() {
    let app = App::start(Backend::Sqlite, &[("RETENTION", "1s"), ("NAME_HOLD", "1s")]).await;
    create_as(&app, "brief", json!({ "expiresIn": "1s" })).key(ADMIN_KEY).await.expect(201);
    app.spread("brief", 404, "").await;
    create_as(&app, "brief", json!({})).await.expect(201);
}

#[tokio::test]
async fn an_alias_cannot_differ_only_in_case_from_anothers_long_code() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let file = format!(
        "keyword,url\nSummerSale2031,{URL}\nwintersaleS,{URL}\nFall-Sale-Berlin-2031,{URL}\n"
    );
    linklet(&app, &["import", "-", "--owner", "admin"], &file).success();
    for alias in ["summersale2031", "WINTERSALES", "fall-sale-berlin-2031"] {
        create_as(&app, alias, json!({})).await.expect(409);
    }
    create_as(&app, "summersale203", json!({})).await.expect(201);
    create_as(&app, "summersale2031", json!({})).key(ADMIN_KEY).await.expect(201);
}
