//! A visitor's way to a link that is not public.

use std::time::Duration;

use linklet_core::{
    Seed, Time,
    access::{Pass, PassIssuer, PendingVisit},
};
use linklet_testkit::{ADMIN_KEY, Backend, Service, eventually};
use mongodb::bson::doc;
use serde_json::json;

use crate::{
    OTHER_URL, URL, add_member,
    browser::{Browser, PASS, company},
    create_as, make, store_of, tamper,
};

in_both_forms!(
    a_visitor_signs_in_once_and_arrives_with_path_and_query,
    a_link_for_its_team_follows_members_and_handovers,
    a_redirector_without_the_keys_answers_503
);

async fn a_visitor_signs_in_once_and_arrives_with_path_and_query(backend: Backend) {
    let company = company(backend, "signedIn").await;
    let forwarding = json!({ "forwardPath": true, "forwardQuery": true, "redirectStatus": 301 });
    let [mut own, mut on_go] = [forwarding.clone(), forwarding];
    (own["audience"], on_go["domain"]) = (json!("signedIn"), json!("go.example"));
    make(&company.0, "wiki", own).await;
    make(&company.0, "wiki", on_go).await;
    let (rest, long) =
        ("/a%20b/%C3%BC'.x?q=1%262&next=//evil.example/&e=", format!("/{}", "x".repeat(2494)));
    for (base, rest) in [
        ("https://s.example", rest),
        ("https://go.example", rest),
        ("http://go", rest),
        ("https://go.example", &long),
    ] {
        let (mut browser, url) =
            (Browser::of(&company, "staff", &[]), format!("{base}/wiki{rest}"));
        assert_eq!(browser.open(&url).await.expect(301).location(), format!("{URL}{rest}"));
        browser.trail.clear();
        assert_eq!(browser.open(&url).await.location(), format!("{URL}{rest}"));
        assert!(browser.trail.iter().all(|it| !it.contains("/-/")), "{:?}", browser.trail);
        assert!(
            browser.cookies.keys().all(|(_, name)| name == PASS || name.ends_with("session")),
            "{:?}",
            browser.cookies
        );
    }

    let (mut browser, too_long) =
        (Browser::of(&company, "staff", &[]), format!("https://go.example/wiki{long}x"));
    assert!(browser.open(&too_long).await.expect(414).text().contains("Sign in first"));
    let mut browser = browser.sign_in().await;
    browser.open(&too_long).await.expect(301);

    // The next pass needs the session, and not the provider.
    company.1.stop();
    browser.drop_passes();
    assert_eq!(browser.open("https://go.example/wiki").await.location(), URL);
    assert!(browser.open("https://go.example/wiki+").await.expect(200).text().contains(URL));
}

async fn a_link_for_its_team_follows_members_and_handovers(backend: Backend) {
    let company = company(backend, "public").await;
    let app = &company.0;
    let (key, _) = (app.key_for("hr").await, app.key_for("legal").await);
    create_as(app, "pay", json!({ "audience": "owner" })).key(&key).await.expect(201);
    let (mut clerk, mut admin) =
        (Browser::of(&company, "clerk", &[]), Browser::of(&company, "boss", &["admins"]));
    let url = "https://s.example/pay";
    let refusal = clerk.open(url).await.expect(403).text();
    assert!(refusal.contains("members of its team") && !refusal.contains("hr<"), "{refusal}");
    assert_eq!(admin.open(url).await.location(), URL);

    // In more teams than a pass lists.
    let id = clerk.id().await;
    for team in (0..60).map(|number| format!("a{number}")).chain(["hr".into()]) {
        add_member(app, &team, &id, "creator").await.expect(200);
    }
    eventually("the new member", async || clerk.open(url).await.location() == URL).await;

    app.edit("pay", json!({ "owner": "legal" })).key(ADMIN_KEY).await.expect(200);
    for redirector in &app.redirectors {
        let pass = format!("{PASS}={}", clerk.cookies[&("s.example".into(), PASS.into())]);
        eventually("the handover", async || {
            redirector.visit("pay").session(&pass).await.location() != URL
        })
        .await;
    }
    add_member(app, "legal", &id, "viewer").await.expect(200);
    eventually("the other team", async || clerk.open(url).await.location() == URL).await;

    let is_out = async |clerk: &mut Browser<'_>, why: &str| {
        clerk.drop_passes();
        clerk.open(url).await.text().contains(why)
    };
    app.api()
        .call("DELETE", &format!("/v1/owners/legal/members/{id}"))
        .key(ADMIN_KEY)
        .await
        .expect(204);
    eventually("the former member", async || is_out(&mut clerk, "members of its team").await).await;
    app.api().call("DELETE", &format!("/v1/people/{id}")).key(ADMIN_KEY).await.expect(200);
    eventually("the removed person", async || is_out(&mut clerk, "has removed you").await).await;
}

#[tokio::test]
async fn a_pass_works_for_its_host_and_for_under_five_minutes() {
    let company = company(Backend::Sqlite, "signedIn").await;
    let app = &company.0;
    make(app, "a", json!({ "audience": "signedIn" })).await;
    make(app, "a", json!({ "domain": "go.example" })).await;
    let mut browser = Browser::of(&company, "staff", &[]);
    browser.open("https://go.example/a").await;
    assert!(!browser.cookies.contains_key(&("s.example".into(), PASS.into())));
    let accepted = browser.trail.iter().find(|it| it.contains("ticket=")).unwrap().clone();
    let issued = browser.get(app.visit("a").await.location()).await;
    assert!(
        issued.header("set-cookie").contains("Max-Age=240")
            || issued.header("set-cookie").contains("Max-Age=239")
    );

    let issuer = store_of(app).await.domains_after(0).await.unwrap().unwrap().passes.unwrap();
    let made = |ago| {
        issuer.sign(None, &Pass::new([].into_iter(), true, Time::now() - Duration::from_secs(ago)))
    };
    let [for_go, for_default] = ["go.example", "s.example"]
        .map(|host| browser.cookies[&(host.into(), PASS.into())].clone());
    let ticket = accepted.rsplit('=').next().unwrap();
    for (host, pass, works) in [
        ("go.example", &*for_go, true),
        ("s.example", &for_default, true),
        ("s.example", &made(200), true),
        ("s.example", &made(241), false),
        ("s.example", &for_go, false),
        ("go.example", &for_default, false),
        ("go", &for_go, false),
        ("www.go.example", &for_go, false),
        ("go.example", ticket, false),
        ("go.example", &for_go[1..], false),
        ("go.example", "", false),
    ] {
        let answer =
            app.visit("a").header("host", host).session(&format!("other=1; {PASS}={pass}")).await;
        assert_eq!(answer.expect(302).location() == URL, works, "{host} {pass}");
    }

    // Neither in another browser, nor a second time in the first.
    for browser in [&mut Browser::of_stranger(&company), &mut browser] {
        assert_eq!(browser.get(&accepted).await.expect(400).header("set-cookie"), "");
    }
    let signed_out = browser.call("POST", "https://s.example/-/sign-out").await.expect(204);
    assert!(
        signed_out
            .headers
            .get_all("set-cookie")
            .iter()
            .any(|it| it.to_str().unwrap().starts_with(&format!("{PASS}=;")))
    );
}

#[tokio::test]
async fn the_way_back_leads_only_to_an_address_that_asked_for_a_pass() {
    let company = company(Backend::Sqlite, "signedIn").await;
    make(&company.0, "out", json!({ "longUrl": OTHER_URL })).await;
    let mut browser = Browser::of(&company, "staff", &[]).sign_in().await;
    let start = browser.get("https://go.example/out").await.location().to_owned();
    let (visit, state) = (start.rsplit('=').next().unwrap(), "0".repeat(64));
    let unsigned = PassIssuer::renewed(
        None,
        &"https://s.example".parse().unwrap(),
        Seed(state.parse().unwrap()),
        Time::now(),
    );
    let unsigned = unsigned.sign(None, &PendingVisit { path: "/out".into(), team: None });
    for query in [
        format!("visit={visit}"),
        format!("visit={unsigned}"),
        format!("visit={visit}&domain=go.example"),
        format!("visit={visit}&domain=evil.example&state={state}"),
        "visit=/out".into(),
    ] {
        assert_eq!(
            browser
                .get(&format!("https://s.example/-/pass/issue?{query}"))
                .await
                .expect(400)
                .location(),
            ""
        );
    }
    for path in ["//evil.example/", "/%5Cevil.example/", "/@evil.example"] {
        browser.drop_passes();
        browser.open(&format!("https://go.example{path}")).await;
        assert!(
            browser.trail.last().unwrap().starts_with("https://go.example/"),
            "{:?}",
            browser.trail
        );
    }

    let mut stranger = Browser::of_stranger(&company);
    stranger.call("POST", "https://go.example/out").await.expect(303);
    company.0.redirectors[0]
        .post("/out", "{}")
        .header("host", "go.example")
        .await
        .expect_problem(403, "sign-in");
    assert!(
        stranger.open("https://go.example/out").await.location().starts_with(&company.1.issuer)
    );
}

async fn a_redirector_without_the_keys_answers_503(backend: Backend) {
    let (app, _provider) = company(backend, "signedIn").await;
    make(&app, "own", json!({ "audience": "signedIn" })).await;
    make(&app, "open", json!({})).await;
    app.shorteners.iter().for_each(|it| it.process.kill());
    let list = json!({ "domains": [{ "host": "go.example", "otherHosts": [], "audience": "signedIn" }], "blocks": [] }).to_string();
    let update = doc! { "q": { "_id": "format" }, "u": { "$set": { "domains": &list }, "$inc": { "domainsVersion": 1 } } };
    tamper(
        &app,
        &format!("UPDATE domains SET list = '{list}', version = version + 1"),
        doc! { "update": "meta", "updates": [update] },
    )
    .await;
    let program = if backend == Backend::Sqlite { "linklet" } else { "redirector" };
    let redirector = Service::start(&app.sandbox, program, &[("STORE_URL", &app.store_url)]).await;
    redirector.visit("own").await.expect(503);
    redirector.visit("any").header("host", "go.example").await.expect(503);
    redirector.visit("open").await.expect(302);
}
