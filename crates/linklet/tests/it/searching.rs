//! Finding and counting links and events by what people know of them.

use std::time::Duration;

use linklet_testkit::{ADMIN_KEY, App, Backend, eventually};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    URL,
    browser::{Browser, company},
    by_name,
    cli::linklet,
    click, create_as, each, make, report_at,
};

in_both_forms!(
    a_search_needs_no_accents_and_finds_a_domain,
    the_links_that_a_block_would_stop_are_counted,
    events_are_filtered_by_who_what_and_when,
    a_report_ranks_tags_unless_it_is_shared,
);

async fn a_search_needs_no_accents_and_finds_a_domain(backend: Backend) {
    let app = App::start(backend, &[("PUBLIC_URL", "https://s.example")]).await;
    app.add_domain(json!({ "host": "bücher.example" })).await.expect(201);
    for (alias, fields) in [
        ("a", json!({ "title": "Café Ørsted", "tags": ["Straße"] })),
        ("b", json!({ "title": "cafe", "domain": "bücher.example" })),
        ("c", json!({ "title": "がっこう", "longUrl": "https://shop.test/cr%C3%A8me" })),
    ] {
        make(&app, alias, fields).await;
    }
    for (words, codes) in [
        ("cafe", &["b", "a"][..]),
        ("CAFE\u{301}", &["b", "a"]),
        ("orsted strasse", &["a"]),
        ("creme", &["c"]),
        ("がっ", &["c"]),
        ("かっ", &[]),
        ("Bücher.example", &["b"]),
        ("https://xn--bcher-kva.example/", &["b"]),
        ("s.example", &["c", "a"]),
        ("s.example cafe", &["a"]),
        ("bücher", &[]),
        ("shop.test", &["c"]),
    ] {
        let found = app.api().get("/v1/urls").query("q", words).key(ADMIN_KEY).await.expect(200);
        assert_eq!(each(&found, "code"), codes, "{words}");
    }
}

async fn the_links_that_a_block_would_stop_are_counted(backend: Backend) {
    let app = App::start(backend, &[("SEARCH_TIME", "1ms")]).await;
    let key = app.key_for("team").await;
    for _ in 0..3 {
        let items = vec![json!({ "longUrl": URL }); 700];
        app.api().post("/v1/bulk", json!({ "items": items })).key(&key).await.expect(200);
    }
    make(&app, "near", json!({ "longUrl": "https://com.example/a.com" })).await;
    make(
        &app,
        "late",
        json!({ "longUrl": "https://example.org", "fallbackUrl": "https://shop.com" }),
    )
    .await;

    for (host, count) in [("com", "2101\n"), ("shop.com", "1\n"), ("hop.com", "0\n")] {
        assert_eq!(linklet(&app, &["blocks", "add", host, "--dry-run"], "").success().out, count);
    }
    assert!(app.api().get("/v1/blocks").key(ADMIN_KEY).await.items().is_empty());
    assert_eq!(
        each(&app.api().get("/v1/urls?targetHost=com").key(ADMIN_KEY).await, "code"),
        ["late"]
    );
}

async fn events_are_filtered_by_who_what_and_when(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let issued = app.issue_key(json!({ "owner": "team" })).await;
    let (key, id) = (issued.field("key"), issued.field("id"));
    create_as(&app, "first", json!({})).key(&key).await.expect(201);
    // Times are in milliseconds.
    sleep(Duration::from_millis(2)).await;
    let second = make(&app, "second", json!({ "title": id })).await.field("createdAt");
    app.delete("first").key(&key).await.expect(204);
    let list =
        async |query: &str| app.api().get(&format!("/v1/events?{query}")).key(ADMIN_KEY).await;
    eventually("the log", async || list("type=link,key").await.items().len() == 4).await;

    for (query, subjects) in [
        (format!("actor={id}"), vec!["first", "first"]),
        ("type=key,link.deleted".into(), vec![&id, "first"]),
        (format!("since={second}&type=link"), vec!["first", "second"]),
        (format!("until={second}&type=link"), vec!["first"]),
        (format!("cursor=start&actor={id}&type=link.created"), vec!["first"]),
        ("since=2099-01-01T00:00:00Z".into(), vec![]),
    ] {
        let page = list(&query).await.expect(200);
        let mut found = each(&page, "subject");
        found.sort();
        assert_eq!(found, subjects, "{query}");
    }
    let first = list(&format!("actor={id}&limit=1")).await;
    let next = list(&format!("actor={id}&limit=1&cursor={}", first.field("nextCursor"))).await;
    assert_eq!(
        (each(&first, "type"), each(&next, "type")),
        (vec!["link.deleted"], vec!["link.created"])
    );
    list("type=links").await.expect_problem(400, "type must hold some of link.created");
    assert_eq!(linklet(&app, &["history", "--actor", &id], "").success().out.lines().count(), 2);
}

async fn a_report_ranks_tags_unless_it_is_shared(backend: Backend) {
    let app = App::start(backend, &[]).await;
    for (alias, tags, clicks) in [
        ("a", json!(["print", "PRINT", "secret"]), 1),
        ("b", json!(["print"]), 2),
        ("c", json!(["idle"]), 0),
    ] {
        make(&app, alias, json!({ "tags": tags })).await;
        for _ in 0..clicks {
            click(&app.redirectors[0], alias).await.expect(302);
        }
    }
    assert_eq!(by_name(&report_at(&app, "", 3).await["tags"]), json!({ "print": 3, "secret": 1 }));
    let csv =
        app.api().get("/v1/stats?format=csv&list=tags").key(ADMIN_KEY).await.expect(200).text();
    assert!(csv.contains("print,3"), "{csv}");

    let secret = app
        .api()
        .post("/v1/shared-reports", json!({ "tag": "print" }))
        .key(ADMIN_KEY)
        .await
        .field("secret");
    for query in ["", "?format=csv&list=tags"] {
        let shared = app
            .api()
            .get(&format!("/v1/stats/shared{query}"))
            .key(&secret)
            .await
            .expect(200)
            .text();
        assert!(!shared.contains("secret"), "{shared}");
    }
}

#[tokio::test]
async fn a_look_up_follows_a_split_and_a_path_and_shows_no_rule() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let split = json!([
        { "longUrl": "https://a.example/{path}", "weight": 3 },
        { "longUrl": "https://b.example", "weight": 1 },
        { "longUrl": "https://off.example", "weight": 0 },
    ]);
    let rules = json!([{ "when": { "query": { "vip": true } }, "longUrl": "https://vip.example" }]);
    make(
        &app,
        "ab",
        json!({ "split": split, "rules": rules, "forwardPath": true, "forwardQuery": true }),
    )
    .await;
    make(&app, "plain", json!({})).await;
    make(&app, "safe", json!({ "password": "sesame" })).await;
    let ask =
        |code: &str, query: &str| app.api().get(&format!("/v1/urls/{code}/destinations?{query}"));

    let items = json!([{ "longUrl": "https://a.example/x/y?vip", "weight": 3 }, { "longUrl": "https://b.example/x/y?vip", "weight": 1 }]);
    assert_eq!(
        ask("ab", "path=x/y&query=vip").await.json,
        json!({ "items": items, "hasRules": true })
    );
    assert_eq!(each(&ask("plain", "query=a").await, "longUrl"), [URL]);
    ask("plain", "path=x").await.expect(404);
    ask("safe", "").await.expect(403);

    let block = |host| app.api().post("/v1/blocks", json!({ "host": host })).key(ADMIN_KEY);
    block("a.example").await.expect(201);
    assert_eq!(each(&ask("ab", "").await, "longUrl"), ["https://b.example/"]);
    block("b.example").await.expect(201);
    ask("ab", "").await.expect(410);
    assert_eq!(ask("ab", "").key(ADMIN_KEY).await.items().len(), 2);
}

#[tokio::test]
async fn people_are_named_by_their_ids_and_keep_their_roles() {
    let company = company(Backend::Sqlite, "signedIn").await;
    let (app, id) =
        (&company.0, Browser::of(&company, "Night Shift", &[]).sign_in().await.id().await);
    let names = app
        .api()
        .get(&format!("/v1/people/names?ids={id},{}", "0".repeat(20)))
        .key(ADMIN_KEY)
        .await;
    assert_eq!(names.json, json!({ "names": { &id: "Night Shift" } }));

    let add = |more: &[&str]| {
        linklet(app, &[&["teams", "add", "hr", &id], more].concat(), "").success().out
    };
    assert!(add(&["--role", "manager"]).contains("manager"));
    assert!(add(&[]).contains("manager"));
    assert!(add(&["--role", "viewer"]).contains("viewer"));
}
