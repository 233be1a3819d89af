//! `GET /v1/urls?sort=clicks`, and a list's total.

use linklet_testkit::{ADMIN_KEY, App, Backend};
use serde_json::json;

use crate::{URL, cli::linklet, click, each, importing::import, report_at};

in_both_forms!(links_are_listed_by_their_clicks_whether_they_are_few_or_many);

async fn links_are_listed_by_their_clicks_whether_they_are_few_or_many(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let list = |query: &str| app.api().get(&format!("/v1/urls?{query}")).key(ADMIN_KEY);
    let rows = [
        ("a", 5, "x"),
        ("b", 0, "x"),
        ("c", 9, "y"),
        ("d", 5, "x"),
        ("e", 0, "x"),
        ("f", 0, "y"),
        ("gone", 99, "x"),
    ];
    let rows = rows.iter().zip(1..).map(|((code, clicks, title), day)| {
        format!("{code},{URL},{clicks},{title}{title},2021-01-0{day}\n")
    });
    import(&app, format!("code,url,clicks,title,created\n{}", String::from_iter(rows)), &[])
        .success();
    app.delete("gone").key(ADMIN_KEY).await.expect(204);
    click(&app.redirectors[1], "b").await.expect(302);
    report_at(&app, "", 1).await;

    let first = async |query: &str, count: usize| {
        let (mut codes, mut cursor) = (String::new(), Some(String::new()));
        while let Some(at) = cursor.filter(|_| codes.len() < count) {
            let page = list(&format!("sort=clicks&{query}&cursor={at}")).await.expect(200);
            assert!(
                !page.items().is_empty() && page.json["total"].is_null() != at.is_empty(),
                "{}",
                page.text()
            );
            codes.extend(each(&page, "code"));
            cursor = page.json["nextCursor"].as_str().map(String::from);
        }
        codes
    };
    let check = async || {
        for limit in [1, 2, 3, 6] {
            assert_eq!(first(&format!("limit={limit}"), 6).await, "cdabfe");
            assert_eq!(first(&format!("limit={limit}&q=xx&state=active"), 99).await, "dabe");
        }
    };
    let total = async |query: &str| {
        let page = list(query).await.json;
        json!([page["total"], page["totalIsExact"]])
    };
    check().await;
    let short_url = app.api().get("/v1/urls/a").await.field("shortUrl");
    assert_eq!(first(&format!("q={short_url}"), 99).await, "a");
    for query in ["", "limit=2", "limit=2&sort=clicks"] {
        assert_eq!(total(query).await, json!([6, true]));
    }

    let many = String::from_iter((0..2100).map(|n| format!("k{n},{URL},2020-01-01\n")));
    import(&app, format!("code,url,created\n{many}"), &[]).success();
    check().await;
    assert_eq!(total("").await, json!([1050, false]));
    assert_eq!(linklet(&app, &["list", "--count"], "").success().out, "2106\n");
    assert!(
        linklet(&app, &["list", "--sort", "clicks", "--limit", "1"], "")
            .success()
            .out
            .contains("\t9\t")
    );

    let by_age = list("").await.field("nextCursor");
    list(&format!("sort=clicks&cursor={by_age}")).await.expect_problem(400, "in the same order");
    list("sort=name").await.expect_problem(400, "created or clicks");
    app.api()
        .get("/v1/urls?sort=clicks&owner=admin")
        .key(&app.key_for("other").await)
        .await
        .expect(403);
}
