//! Links at their limits and past them.

use std::collections::BTreeSet;

use linklet_testkit::{ADMIN_KEY, App, Backend, retrying};
use serde_json::{Map, Value, json};

use crate::{OTHER_URL, URL, cli::linklet, click, create_as, importing::import, make};

in_both_forms!(large_links_come_in_short_pages_that_leave_none_out);

fn rule_on(keys: usize) -> Value {
    let query: Map<_, _> = (0..keys).map(|key| (format!("k{key}"), json!(true))).collect();
    json!([{ "when": { "query": query }, "longUrl": OTHER_URL }])
}

#[tokio::test]
async fn a_visit_whose_location_would_be_too_long_gets_414_and_spends_nothing() {
    let app =
        App::start(Backend::Sqlite, &[("NOT_FOUND_URL", "https://example.com/{path}/{path}")])
            .await;
    let go = json!({ "longUrl": format!("{URL}/{}", "{path}".repeat(10)), "forwardPath": true, "maxVisits": 2 });
    make(&app, "go", go).await;
    make(&app, "plain", json!({ "forwardQuery": true })).await;
    let long = "x".repeat(33_000);
    for path in [format!("go/{long:.3300}"), format!("plain?{long}"), format!("{long:.17000}")] {
        click(&app.redirectors[0], &path).await.expect_problem(414, "32768 bytes");
    }
    let tried = app.api().post("/v1/urls/go/test", json!({ "path": long })).key(ADMIN_KEY).await;
    assert_eq!(tried.field("outcome"), "tooLong");
    for status in [302, 302, 410] {
        click(&app.redirectors[0], &format!("go/{long:.3200}")).await.expect(status);
    }
}

#[tokio::test]
async fn a_stored_link_past_the_limits_works_and_a_new_one_is_refused() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let wide = format!("{URL}?{}", "{path}".repeat(1300));
    for (fields, words) in [
        (json!({ "longUrl": wide, "forwardPath": true }), "at most 10 times"),
        (json!({ "rules": rule_on(21) }), "at most 20 keys"),
    ] {
        create_as(&app, "new", fields).key(ADMIN_KEY).await.expect_problem(400, words);
    }
    import(&app, format!("alias,url,forwardPath\nnew,{wide},true\n"), &[])
        .failure("at most 10 times");

    make(&app, "old", json!({ "forwardPath": true })).await;
    let export =
        linklet(&app, &["export", "--format", "jsonl", "--history=false"], "").success().out;
    let widened = export.lines().map(|line| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        if let Some(link) = line.get_mut("link") {
            (link["longUrl"], link["rules"]) = (wide.clone().into(), rule_on(8000));
        }
        format!("{line}\n")
    });
    let copy = App::start(Backend::Sqlite, &[]).await;
    import(&copy, widened.collect::<String>(), &[]).success();
    copy.edit("old", json!({ "title": "Old", "startsAt": "2020-01-01T00:00:00Z" }))
        .key(ADMIN_KEY)
        .await
        .expect(200);
    copy.edit("old", json!({ "rules": rule_on(7999) })).key(ADMIN_KEY).await.expect(400);
    assert_eq!(copy.visit("old/a").await.location(), format!("{URL}?{}", "a".repeat(1300)));
    copy.visit(&format!("old/{}", "a".repeat(60_000))).await.expect(414);
    let all_keys: String = (0..8000).map(|key| format!("k{key}&")).collect();
    assert_eq!(copy.visit(&format!("old?{all_keys}")).await.location(), OTHER_URL);
}

async fn large_links_come_in_short_pages_that_leave_none_out(backend: Backend) {
    const COUNT: usize = 100;
    let app = App::start(backend, &[]).await;
    let post =
        async |path: &str, body: Value| app.api().post(path, body).key(ADMIN_KEY).await.expect(200);
    // The tag in two cases, so that a list merges two indexes.
    let item = |n: usize| json!({ "longUrl": URL, "alias": format!("link{n}"), "tags": [if n.is_multiple_of(3) { "big" } else { "BIG" }] });
    post("/v1/bulk", json!({ "items": (0..COUNT).map(item).collect::<Vec<_>>() })).await;
    let long = json!({ "longUrl": format!("{URL}/{}", "x".repeat(8000)), "weight": 1 });
    let (split, codes) =
        (vec![long; 10], (0..COUNT).map(|n| format!("link{n}")).collect::<Vec<_>>());
    let edits = [
        json!({ "filter": { "tag": "big" }, "change": { "split": split }, "dryRun": true }),
        json!({ "filter": { "tag": "big" }, "change": { "split": split } }),
        json!({ "codes": codes, "change": { "title": "Large" } }),
    ];
    for mut edit in edits {
        let mut changed = 0;
        while edit.get("cursor") != Some(&Value::Null) {
            let answer = post("/v1/bulk/edit", edit.clone()).await;
            changed += answer.json["changed"].as_u64().unwrap() as usize;
            edit["cursor"] = answer.json["nextCursor"].clone();
        }
        assert_eq!(changed, COUNT);
    }

    let all_of = async |path: &str, field: &str| {
        let (mut seen, mut cursor) = (BTreeSet::new(), Some(String::new()));
        while let Some(at) = cursor {
            let page =
                retrying(async || app.api().get(path).query("cursor", &at).key(ADMIN_KEY).await)
                    .await;
            assert!(page.bytes.len() < 5 << 20, "{path} gave {} bytes", page.bytes.len());
            assert!(page.items().iter().all(|it| seen.insert(it[field].to_string())));
            cursor = page.json["nextCursor"].as_str().map(String::from);
        }
        seen.len()
    };
    for path in
        ["/v1/urls?limit=1000", "/v1/urls?limit=1000&tag=Big", "/v1/urls?limit=1000&q=large"]
    {
        assert_eq!(all_of(path, "code").await, COUNT);
    }
    linklet_testkit::eventually("the events", async || {
        all_of("/v1/events?limit=1000", "id").await == 3 * COUNT
    })
    .await;
    assert_eq!(app.api().get("/v1/tags").key(ADMIN_KEY).await.items()[0]["links"], COUNT);
    let export = app.api().get("/v1/export").key(ADMIN_KEY).await.expect(200);
    assert_eq!(export.text().lines().count(), COUNT + 1);
    assert_eq!(post("/v1/owners/admin/block", json!({})).await.json["blocked"], COUNT);
    app.spread("link0", 410, "").await;
}
