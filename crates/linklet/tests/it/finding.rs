use linklet_testkit::{ADMIN_KEY, App, Backend};
use serde_json::{Value, json};

use crate::{OTHER_URL, URL};

in_both_forms!(
    links_are_found_by_owner_target_tag_and_words,
    a_search_that_stops_early_says_so_and_goes_on
);

/// Every page, and whether any stopped early.
async fn walk(app: &App, key: &str, query: &str) -> (Vec<String>, bool) {
    let (mut codes, mut cursor, mut stopped_early) = (Vec::new(), String::new(), false);
    loop {
        let page =
            app.api().get(&format!("/v1/urls?{query}&cursor={cursor}")).key(key).await.expect(200);
        codes.extend(page.items().iter().map(|link| link["code"].as_str().unwrap().to_owned()));
        stopped_early |= page.json["stoppedEarly"] == true;
        let Value::String(next) = &page.json["nextCursor"] else { return (codes, stopped_early) };
        cursor.clone_from(next);
    }
}

async fn links_are_found_by_owner_target_tag_and_words(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key = app.key_for("team").await;
    for body in [
        json!({ "alias": "l1", "longUrl": URL, "tags": ["print"], "title": "Größen ÜBERSICHT" }),
        json!({ "alias": "l2", "longUrl": OTHER_URL, "tags": ["print", "web"], "title": "100% (a.*b)" }),
        json!({ "alias": "l3", "longUrl": URL }),
        json!({ "alias": "l4", "longUrl": URL, "tags": ["print"] }),
    ] {
        app.create(body).key(&key).await.expect(201);
    }
    app.delete("l4").key(&key).await.expect(204);
    app.create(json!({ "alias": "l5", "longUrl": URL, "tags": ["print"] })).await.expect(201);

    for (key, query, expected) in [
        (&*key, "limit=1", "l3 l2 l1"),
        (&key, "longUrl=example.com/page", "l3 l1"),
        (&key, "tag=print&limit=1", "l2 l1"),
        (&key, "tag=print&longUrl=example.com/page", "l1"),
        (&key, "q=übersicht+größe", "l1"),
        (&key, "q=OTHER", "l2"),
        (&key, "q=L3", "l3"),
        (&key, "q=.*", "l2"),
        (&key, "q=%25", "l2"),
        (ADMIN_KEY, "", ""),
        (ADMIN_KEY, "owner=team", "l3 l2 l1"),
        (ADMIN_KEY, "owner=*&tag=print", "l5 l2 l1"),
        (ADMIN_KEY, "owner=*&longUrl=example.com/page&limit=2", "l5 l3 l1"),
    ] {
        assert_eq!(walk(&app, key, query).await.0.join(" "), expected, "{query}");
    }
}

async fn a_search_that_stops_early_says_so_and_goes_on(backend: Backend) {
    let app = App::start(backend, &[("SEARCH_TIME", "1ms")]).await;
    app.create(json!({ "longUrl": URL, "alias": "needle" })).key(ADMIN_KEY).await.expect(201);
    let hay = json!({ "items": vec![json!({ "longUrl": OTHER_URL }); 1000] });
    for _ in 0..2 {
        app.api().post("/v1/bulk", &hay).key(ADMIN_KEY).await.expect(200);
    }
    assert_eq!(walk(&app, ADMIN_KEY, "q=needle").await, (vec!["needle".into()], true));

    let (mut all, _) = walk(&app, ADMIN_KEY, "limit=300").await;
    all.dedup();
    assert_eq!(all.len(), 2001);
}
