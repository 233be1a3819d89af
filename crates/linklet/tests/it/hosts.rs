//! No host that links were printed with comes to lead to other links.

use linklet_testkit::{ADMIN_KEY, App, Backend, Call, Service, built};
use serde_json::{Value, json};

use crate::{OTHER_URL, URL, cli::linklet, create_as, each, make, running::refusal};

in_both_forms!(
    www_of_a_domain_is_that_domain_and_a_removed_one_has_no_links,
    the_default_domain_has_owners_and_keeps_every_host_that_it_had,
);

fn edit(app: &App, host: &str, body: Value) -> Call {
    app.api().call("PATCH", &format!("/v1/domains/{host}")).body(body).key(ADMIN_KEY)
}

async fn www_of_a_domain_is_that_domain_and_a_removed_one_has_no_links(backend: Backend) {
    let app = App::start(backend, &[]).await;
    app.add_domain(
        json!({ "host": "brand.example", "otherHosts": ["old.example", "www.brand.example"] }),
    )
    .await
    .expect(201);
    make(&app, "menu", json!({})).await;
    make(&app, "menu", json!({ "domain": "brand.example", "longUrl": OTHER_URL })).await;
    edit(&app, "brand.example", json!({ "otherHosts": ["shop.example"] })).await.expect(200);
    app.spread_on("old.example/menu", 404, "").await;
    for host in ["www.brand.example", "www.shop.example"] {
        app.spread_on(&format!("{host}/menu"), 302, OTHER_URL).await;
    }

    assert_eq!(app.api().get("/v1/urls").key(ADMIN_KEY).await.items().len(), 2);
    assert_eq!(app.api().get("/v1/export").key(ADMIN_KEY).await.text().lines().count(), 3);
    let retitle = json!({ "filter": { "owner": "admin" }, "change": { "title": "Menu" } });
    assert_eq!(app.api().post("/v1/bulk/edit", retitle).key(ADMIN_KEY).await.json["changed"], 2);

    app.add_domain(json!({ "host": "www.brand.example" })).await.expect(201);
    app.spread_on("www.brand.example/menu", 404, "").await;
    app.delete("menu?domain=brand.example").key(ADMIN_KEY).await.expect(204);
    for host in ["www.brand.example", "brand.example"] {
        linklet(&app, &["domains", "remove", host], "").success();
    }
    let moved = App::start(Backend::Sqlite, &[]).await;
    linklet(
        &moved,
        &["import", "-"],
        &linklet(&app, &["export", "--format", "jsonl"], "").success().out,
    );
    for app in [&app, &moved] {
        for host in ["www.brand.example", "shop.example", "www.shop.example"] {
            app.spread_on(&format!("{host}/menu"), 404, "").await;
        }
        app.spread_on("unknown.example/menu", 302, URL).await;
    }
    app.spread_on("brand.example/menu", 410, "").await;
}

async fn the_default_domain_has_owners_and_keeps_every_host_that_it_had(backend: Backend) {
    let app = App::start(backend, &[("PUBLIC_URL", "https://old.example")]).await;
    let (sales, press) = (app.key_for("sales").await, app.key_for("press").await);
    let kept_to_it =
        app.issue_key(json!({ "owner": "sales", "domains": ["old.example"] })).await.field("key");
    app.add_domain(json!({ "host": "brand.example" })).await.expect(201);
    edit(&app, "old.example", json!({ "homeUrl": URL }))
        .await
        .expect_problem(400, "LINKLET_HOME_URL");
    edit(&app, "old.example", json!({ "otherHosts": ["brand.example"] })).await.expect(409);
    edit(&app, "old.example", json!({ "owners": ["sales"], "otherHosts": ["also.example"] }))
        .await
        .expect(200);
    create_as(&app, "menu", json!({})).key(&press).await.expect(403);
    assert_eq!(app.api().get("/v1/me").key(&press).await.json["mayUseDefaultDomain"], false);
    let made =
        create_as(&app, "menu", json!({ "domain": "also.example" })).key(&sales).await.expect(201);
    assert_eq!(made.field("shortUrl"), "https://old.example/menu");
    app.create(json!({ "longUrl": "https://also.example/menu" })).key(&sales).await.expect(400);

    let at = |url| [("STORE_URL", &*app.store_url), ("ADMIN_KEY", ADMIN_KEY), ("PUBLIC_URL", url)];
    let line = refusal(&app.sandbox, built("linklet"), &at("https://brand.example")).await;
    assert!(
        line.contains("LINKLET_PUBLIC_URL") && line.contains("brand.example is a domain"),
        "{line}"
    );
    let renamed = Service::start(&app.sandbox, "linklet", &at("https://new.example")).await;
    for body in [
        json!({ "host": "old.example" }),
        json!({ "host": "x.example", "otherHosts": ["old.example"] }),
    ] {
        renamed
            .post("/v1/domains", body)
            .key(ADMIN_KEY)
            .await
            .expect_problem(409, "default domain");
    }
    let domains = renamed.get("/v1/domains").key(ADMIN_KEY).await;
    assert_eq!(
        (each(&domains, "host"), &domains.json["default"]["formerHosts"]),
        (vec!["brand.example"], &json!(["old.example"]))
    );
    renamed.get("/-/domain-check?domain=old.example").await.expect(200);
    renamed.get("/v1/urls/menu?domain=old.example").key(&kept_to_it).await.field("owner");
    assert_eq!(renamed.visit("menu").header("host", "old.example").await.location(), URL);
}
