//! Links with a start, a limit, a button or a password.

use std::time::Duration;

use futures_util::future::join_all;
use linklet_core::Time;
use linklet_testkit::{ADMIN_KEY, Answer, App, Backend, Call, eventually};
use serde_json::{Value, json};

use crate::{BROWSER, OTHER_URL, URL, click, create_as, make};

in_both_forms!(
    a_link_leads_nowhere_before_its_start,
    the_fallback_is_for_a_link_that_is_early_late_or_spent,
    a_limit_is_exact_and_can_be_raised,
    only_a_person_who_presses_the_button_spends_a_one_time_link,
    a_password_is_asked_for_and_never_given_away,
);

fn soon() -> String {
    (Time::now() + Duration::from_secs(3)).to_string()
}

fn post(app: &App, nth: usize, path: &str, form: &str) -> Call {
    app.redirectors[nth].post(&format!("/{path}"), form)
}

async fn read(app: &App, code: &str) -> Value {
    app.api().get(&format!("/v1/urls/{code}")).key(ADMIN_KEY).await.expect(200).json
}

#[track_caller]
fn expect_form(answer: Answer) {
    let answer = answer.expect(200);
    assert_eq!((answer.location(), answer.header("cache-control")), ("", "no-store"));
    assert!(!answer.text().contains("example.com"), "{}", answer.text());
}

async fn no_stranger_learns_the_target(app: &App, code: &str) {
    let key = app.key_for("stranger").await;
    let yourls = format!("/yourls-api.php?signature={key}&format=json&shorturl={code}&action=");
    for call in [
        app.visit(&format!("{code}+")),
        click(&app.redirectors[1], &format!("{code}+")),
        app.api().get(&format!("/v1/urls/{code}")),
        app.api().get(&format!("/v1/urls/{code}")).key(&key),
        app.api().post(&format!("/v1/urls/{code}/test"), "{}").key(&key),
        app.api().get(&format!("{yourls}expand")),
        app.api().get(&format!("{yourls}url-stats")),
        create_as(app, code, json!({ "longUrl": "https://other.example/" })).key(&key),
    ] {
        let answer = call.await;
        assert!(
            !format!("{:?}{}", answer.headers, answer.text()).contains(URL),
            "{}",
            answer.text()
        );
    }
}

async fn a_link_leads_nowhere_before_its_start(backend: Backend) {
    let app = App::start(backend, &[]).await;
    make(&app, "launch", json!({ "startsAt": "2099-01-01T00:00:00+01:00", "password": "x" })).await;
    assert_eq!(app.visit("launch").await.expect(404).json, app.visit("nothing").await.json);
    assert_eq!(post(&app, 0, "launch", "a").await.json, post(&app, 0, "nothing", "a").await.json);
    no_stranger_learns_the_target(&app, "launch").await;
    app.api().get("/v1/urls/launch/qr").key(ADMIN_KEY).await.expect(200);
    assert_eq!(read(&app, "launch").await["startsAt"], "2098-12-31T23:00:00Z");

    let edit = |body| app.edit("launch", body).key(ADMIN_KEY);
    edit(json!({ "expiresIn": "1d" })).await.expect_problem(400, "before the expiry");
    edit(json!({ "startsAt": soon(), "password": null })).await.expect(200);
    app.spread("launch", 302, URL).await;
    assert_eq!(app.api().get("/v1/urls/launch").await.field("longUrl"), URL);
}

async fn the_fallback_is_for_a_link_that_is_early_late_or_spent(backend: Backend) {
    let app = App::start(backend, &[("CDN_LIFETIME", "1h")]).await;
    for (code, mut fields) in [
        ("early", json!({ "startsAt": "2099-01-01T00:00:00Z" })),
        ("late", json!({ "expiresIn": "1s" })),
        ("spent", json!({ "maxVisits": 1 })),
    ] {
        (fields["fallbackUrl"], fields["redirectStatus"]) = (OTHER_URL.into(), 301.into());
        make(&app, code, fields).await;
    }
    assert_eq!(post(&app, 0, "spent", "").await.expect(303).header("cache-control"), "no-store");
    for code in ["early", "late", "spent"] {
        app.spread(code, 302, OTHER_URL).await;
        assert_eq!(app.visit(code).await.header("cache-control"), "no-store");
    }
    assert_eq!(read(&app, "late").await["state"], "expired");
    app.delete("early").key(ADMIN_KEY).await.expect(204);
    app.edit("late", json!({ "blocked": true })).key(ADMIN_KEY).await.expect(200);
    app.edit("spent", json!({ "disabled": true, "blocked": false }))
        .key(ADMIN_KEY)
        .await
        .expect(200);
    for code in ["early", "late", "spent"] {
        app.spread(code, 410, "").await;
    }
}

async fn a_limit_is_exact_and_can_be_raised(backend: Backend) {
    rlimit::increase_nofile_limit(8192).unwrap();
    let app = App::start(backend, &[]).await;
    make(&app, "seats", json!({})).await;
    app.spread("seats", 302, URL).await;
    let rush = async |visitors: usize| {
        let all = (0..visitors).map(|n| click(&app.redirectors[n % 2], "seats").into_future());
        let all = join_all(all).await;
        let count = |status| all.iter().filter(|answer| answer.status == status).count();
        (count(302), count(410))
    };
    let limit = async |limit: Value| {
        app.edit("seats", json!({ "maxVisits": limit })).key(ADMIN_KEY).await.expect(200).json
    };
    assert_eq!(limit(20.into()).await["visitsLeft"], 20);
    // The test's own agent is a bot, which spends nothing.
    app.spread("seats", 200, "").await;
    assert_eq!(rush(500).await, (20, 480));
    assert_eq!(read(&app, "seats").await["visitsLeft"], 0);

    let writes = async || app.redirectors[0].metric("linklet_store_calls_total", &["write"]).await;
    if backend == Backend::Cluster {
        let before = writes().await;
        assert_eq!(rush(50).await, (0, 50));
        assert!(before > 0.0 && writes().await == before);
    }
    assert_eq!(limit(25.into()).await["visitsLeft"], 5);
    app.spread("seats", 200, "").await;
    assert_eq!(rush(50).await, (5, 45));
    let listed = app.api().get("/v1/urls").key(ADMIN_KEY).await;
    assert_eq!(listed.items()[0]["visitsLeft"], 0);
    assert_eq!(limit(Value::Null).await["visitsLeft"], Value::Null);
    app.spread("seats", 302, URL).await;
}

async fn only_a_person_who_presses_the_button_spends_a_one_time_link(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let link = make(&app, "once", json!({ "maxVisits": 1, "forwardQuery": true })).await;
    assert_eq!(json!([link.json["confirm"], link.json["visitsLeft"]]), json!([true, 1]));
    make(&app, "asked", json!({ "maxVisits": 1, "confirm": true })).await;
    assert_eq!(
        app.edit("asked", json!({ "maxVisits": 2 })).key(ADMIN_KEY).await.json["confirm"],
        true
    );
    let unasked = make(&app, "direct", json!({ "maxVisits": 1, "confirm": false })).await;
    assert_eq!(unasked.json["confirm"], false);
    for code in ["once", "direct"] {
        let redirector = &app.redirectors[0];
        expect_form(
            redirector.visit(code).header("user-agent", "Slackbot-LinkExpanding 1.0").await,
        );
        expect_form(
            redirector.call("HEAD", &format!("/{code}")).header("user-agent", BROWSER).await,
        );
        expect_form(click(redirector, code).header("sec-purpose", "prefetch").await);
        redirector.call("PUT", &format!("/{code}")).await.expect(405);
        no_stranger_learns_the_target(&app, code).await;
    }
    expect_form(click(&app.redirectors[0], "once").await);
    assert_eq!(post(&app, 0, "once?a=1", "").await.expect(303).location(), format!("{URL}?a=1"));
    assert_eq!(click(&app.redirectors[0], "direct").await.expect(302).location(), URL);
    for code in ["once", "direct"] {
        click(&app.redirectors[1], code).await.expect(410);
        post(&app, 1, code, "").await.expect(410);
    }
}

async fn a_password_is_asked_for_and_never_given_away(backend: Backend) {
    let settings =
        [("GUESS_LIMIT", "3/hour"), ("TRUSTED_PROXIES", "127.0.0.1"), ("LOG_VISITS", "true")];
    let app = App::start(backend, &settings).await;
    let fields = json!({ "password": "caf\u{e9} & more", "redirectStatus": 308 });
    let made = make(&app, "safe", fields.clone()).await;
    make(&app, "other", fields).await;
    assert!(made.json["hasPassword"] == true && !made.text().contains("argon"), "{}", made.text());
    expect_form(click(&app.redirectors[0], "safe").await);
    no_stranger_learns_the_target(&app, "safe").await;

    let right = "password=cafe%CC%81+%26+more";
    let crowd =
        join_all((0..20).map(|n| post(&app, 0, ["safe", "urls/safe"][n % 2], right).into_future()));
    assert!(crowd.await.iter().all(|it| it.status == 303 && it.location() == URL));
    post(&app, 0, "safe", &"x".repeat(5000)).await.expect_problem(400, "4096");
    for nth in [0, 1, 0] {
        post(&app, nth, "safe", "password=guess").await.expect_problem(403, "wrong");
    }
    for form in ["password=guess", right] {
        let refused = post(&app, 1, "safe", form).await.expect_problem(429, "passwords");
        assert!(!refused.header("retry-after").is_empty());
    }
    post(&app, 1, "other", right).await.expect(303);
    post(&app, 1, "safe", right).header("x-forwarded-for", "203.0.113.7").await.expect(303);

    let edit = |password: Value| app.edit("other", json!({ "password": password })).key(ADMIN_KEY);
    edit("".into()).await.expect_problem(400, "password");
    edit("new".into()).await.expect(200);
    let is_refused = async || post(&app, 1, "other", right).await.status == 403;
    eventually("the new password", is_refused).await;
    post(&app, 1, "other", "password=new").await.expect(303);
    assert_eq!(edit(Value::Null).await.json["hasPassword"], false);
    app.spread("other", 308, URL).await;
    assert!([app.api(), &app.redirectors[0]].iter().all(|it| !it.process.log().contains("& more")));
}

#[tokio::test]
async fn a_form_that_was_opened_before_its_link_lost_the_password_is_never_posted_on() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let rules = json!([{ "when": { "os": ["ios"] }, "longUrl": URL }]);
    for (alias, fields) in [
        ("plain", json!({ "redirectStatus": 307 })),
        ("ruled", json!({ "redirectStatus": 308, "rules": rules })),
        ("usual", json!({})),
    ] {
        make(&app, alias, fields).await;
        let post = |body| {
            app.api()
                .post(&format!("/{alias}"), body)
                .header("content-type", "application/x-www-form-urlencoded")
        };
        for form in ["password=open+sesame", ""] {
            assert_eq!(post(form).await.expect(303).location(), URL);
        }
        assert!([307, 308, 405].contains(&post("name=x&password=y").await.status));
    }
}
