//! Finding links that are not public.

use linklet_testkit::{ADMIN_KEY, Backend, eventually};
use serde_json::json;

use crate::{
    URL, add_member,
    browser::{Browser, company},
    cli::linklet,
    create_as, each, make, report_at,
};

in_both_forms!(everyone_who_is_signed_in_finds_what_they_may_open_most_used_first);

async fn everyone_who_is_signed_in_finds_what_they_may_open_most_used_first(backend: Backend) {
    let company = company(backend, "signedIn").await;
    let (app, key) = (&company.0, company.0.key_for("hr").await);
    add_member(app, "hr", "group:hr", "creator").await.expect(200);
    let (mut staff, clerk) = (
        Browser::of(&company, "Night Shift", &[]).sign_in().await,
        Browser::of(&company, "clerk", &["hr"]).sign_in().await,
    );
    for (alias, fields) in [
        ("payroll", json!({ "domain": "go.example", "title": "Wages", "tags": ["money"] })),
        (
            "payday",
            json!({ "audience": "signedIn", "password": "pw", "longUrl": "https://example.com/hidden" }),
        ),
        ("paycuts", json!({ "domain": "go.example", "audience": "owner" })),
        ("paypal", json!({})),
        ("paysoon", json!({ "domain": "go.example", "startsAt": "2099-01-01T00:00:00Z" })),
        ("payold", json!({ "domain": "go.example" })),
    ] {
        create_as(app, alias, fields).key(&key).await.expect(201);
    }
    app.delete("payold?domain=go.example").key(&key).await.expect(204);
    staff
        .call("POST", "https://s.example/v1/urls")
        .body(json!({ "longUrl": URL, "alias": "lunch", "domain": "go.example" }))
        .await
        .expect(201);
    staff.open("https://go.example/payroll").await;
    report_at(app, "code=payroll&domain=go.example", 1).await;

    let search = async |who: &Browser<'_>, query: &str| {
        who.call("GET", &format!("https://s.example/v1/directory?{query}")).await.expect(200)
    };
    let all = search(&staff, "").await;
    assert_eq!(each(&all, "code"), ["payroll", "lunch", "payday"]);
    assert_eq!(each(&all, "ownerName"), ["hr", "Night Shift", "hr"]);
    assert_eq!(
        (&all.items()[0]["clicks"], &all.items()[0]["longUrl"], &all.items()[2]["longUrl"]),
        (&json!(1), &json!(URL), &json!(null))
    );
    for (who, query, expected) in [
        (&clerk, "q=PAY", &["payroll", "paycuts", "payday"][..]),
        (&staff, "q=money+wage", &["payroll"]),
        (&staff, "q=hidden", &[]),
        (&staff, "domain=s.example", &["payday"]),
        (&staff, "near=Pay-Rol", &["payroll"]),
        (&staff, "near=paycut", &[]),
        (&clerk, "near=paycut", &["paycuts"]),
        (&staff, "limit=2&cursor=2", &["payday"]),
    ] {
        assert_eq!(each(&search(who, query).await, "code"), expected, "{query}");
    }
    assert_eq!(search(&staff, "limit=2").await.field("nextCursor"), "2");
    assert_eq!(
        each(&app.api().get("/v1/directory").key(&key).await, "code"),
        ["payroll", "paycuts", "payday"]
    );
    let printed = linklet(app, &["directory", "wages"], "").success().out;
    assert_eq!(printed, format!("https://go.example/payroll\t{URL}\t1\thr\tWages\n"));
}

#[tokio::test]
async fn a_large_directory_never_shows_what_has_since_been_closed() {
    let company = company(Backend::Sqlite, "signedIn").await;
    for batch in 0..3 {
        let items = (0..800).map(|number| json!({ "longUrl": URL, "alias": format!("n{batch}-{number}x"), "domain": "go.example" }));
        company
            .0
            .api()
            .post("/v1/bulk", json!({ "items": Vec::from_iter(items) }))
            .key(ADMIN_KEY)
            .await
            .expect(200);
    }
    let staff = Browser::of(&company, "staff", &[]).sign_in().await;
    let search = async |words: &str| {
        staff.call("GET", &format!("https://s.example/v1/directory?q={words}")).await.expect(200)
    };
    assert_eq!(search("").await.json["total"], 2400);
    company
        .0
        .edit("n0-7x?domain=go.example", json!({ "audience": "owner" }))
        .key(ADMIN_KEY)
        .await
        .expect(200);
    let closed = search("n0-7x").await;
    assert_eq!((closed.items().len(), &closed.json["total"]), (0, &json!(0)));
    make(&company.0, "new", json!({ "domain": "go.example" })).await;
    eventually("the new link", async || search("new").await.items().len() == 1).await;
}

#[tokio::test]
async fn an_unknown_name_leads_only_someone_who_is_signed_in_to_its_near_matches() {
    let company = company(Backend::Sqlite, "signedIn").await;
    let mut staff = Browser::of(&company, "staff", &[]);
    let page = "https://s.example/-/#/directory?near=";
    assert_eq!(
        staff.open("https://go.example/pay%20rol&x").await.location(),
        format!("{page}pay+rol%26x&domain=go.example")
    );
    assert_eq!(staff.open("https://s.example/payrol+").await.location(), format!("{page}payrol"));
    Browser::of_stranger(&company).open("https://s.example/payrol").await.expect(404);

    let edit = json!({ "notFoundUrl": "https://old.example/{path}" });
    company
        .0
        .api()
        .call("PATCH", "/v1/domains/go.example")
        .body(edit)
        .key(ADMIN_KEY)
        .await
        .expect(200);
    assert_eq!(
        staff.open("https://go.example/payrol").await.location(),
        "https://old.example/payrol"
    );
}

#[tokio::test]
async fn the_address_bar_gets_a_description_and_suggestions() {
    let company = company(Backend::Sqlite, "signedIn").await;
    for (alias, title) in [("pay", "Wages"), ("repay", "Loans"), ("other", "")] {
        make(&company.0, alias, json!({ "domain": "go.example", "title": title })).await;
    }
    let (mut staff, mut stranger) =
        (Browser::of(&company, "staff", &[]).sign_in().await, Browser::of_stranger(&company));
    for home in ["http://go/", "https://s.example/"] {
        assert!(
            stranger
                .get(home)
                .await
                .expect(200)
                .text()
                .contains(r#"<link rel="search" href="/-/opensearch.xml""#)
        );
    }
    let description =
        stranger.get("http://go/-/opensearch.xml").await.expect(200).text().replace("&amp;", "&");
    let templates: Vec<_> = description
        .split(r#"template=""#)
        .skip(1)
        .map(|it| it.split('"').next().unwrap().replace("{searchTerms}", "Pay"))
        .collect();
    assert_eq!(staff.open(&templates[0]).await.location(), URL);
    let suggestions = staff.get(&templates[1]).await.expect(200);
    assert_eq!(suggestions.header("content-type"), "application/x-suggestions+json");
    assert_eq!(suggestions.json, json!(["Pay", ["pay", "repay"], ["Wages", "Loans"]]));
    assert_eq!(stranger.get(&templates[1]).await.json, json!(["Pay", [], []]));
}
