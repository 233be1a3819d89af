//! A form that is sent twice spends one visit, and lets only its own visitor through.

use futures_util::future::join_all;
use linklet_testkit::{ADMIN_KEY, App, Backend, Call};
use serde_json::json;

use crate::{BROWSER, OTHER_URL, URL, click, make, report_at};

in_both_forms!(
    both_posts_arrive_at_any_redirector_and_count_once,
    a_second_post_still_needs_the_password,
    a_second_post_leads_nowhere_else,
);

const SETTINGS: [(&str, &str); 1] = [("TRUSTED_PROXIES", "127.0.0.1")];
const HOME: (&str, &str) = ("192.0.2.1", BROWSER);

async fn nonce(app: &App, code: &str) -> String {
    let page = click(&app.redirectors[0], code).await.expect(200).text();
    let (_, rest) = page.split_once(r#"name="linklet-nonce" value=""#).unwrap();
    format!("linklet-referrer=&linklet-nonce={}", &rest[..32])
}

fn post(
    app: &App,
    (redirector, code): (usize, &str),
    form: &str,
    (address, agent): (&str, &str),
) -> Call {
    let call = app.redirectors[redirector % 2].post(&format!("/{code}"), form);
    let call = call.header("content-type", "application/x-www-form-urlencoded");
    call.header("user-agent", agent).header("x-forwarded-for", address)
}

async fn both_posts_arrive_at_any_redirector_and_count_once(backend: Backend) {
    let app = App::start(backend, &SETTINGS).await;
    make(&app, "once", json!({ "maxVisits": 1, "longUrl": "https://example.com/?id={clickId}" }))
        .await;
    let (mine, theirs) = (nonce(&app, "once").await, nonce(&app, "once").await);

    let answers =
        join_all((0..8).map(|it| post(&app, (it, "once"), &mine, HOME).into_future())).await;
    let later = post(&app, (1, "once"), &mine, HOME).await.expect(303);
    assert!(later.location().starts_with("https://example.com/?id=0"), "{}", later.location());
    for answer in answers {
        assert_eq!(answer.expect(303).location(), later.location());
    }

    let other_browser = BROWSER.replace("140", "141");
    for redirector in 0..2 {
        let once = (redirector, "once");
        post(&app, once, &theirs, HOME).await.expect(410);
        post(&app, once, "", HOME).await.expect(410);
        post(&app, once, &mine, ("192.0.2.2", BROWSER)).await.expect(410);
        post(&app, once, &mine, (HOME.0, &other_browser)).await.expect(410);
        click(&app.redirectors[redirector], &format!("once?{mine}")).await.expect(410);
    }
    report_at(&app, "code=once", 1).await;

    make(&app, "thrice", json!({ "maxVisits": 3, "confirm": true })).await;
    for redirector in 0..4 {
        post(&app, (redirector, "thrice"), &mine, HOME).await.expect(303);
    }
    assert_eq!(app.api().get("/v1/urls/thrice").key(ADMIN_KEY).await.json["visitsLeft"], 2);

    app.delete("once").key(ADMIN_KEY).await.expect(204);
    linklet_testkit::eventually("the link to end", async || {
        post(&app, (0, "once"), &mine, HOME).await.status == 410
    })
    .await;
}

async fn a_second_post_still_needs_the_password(backend: Backend) {
    let app = App::start(backend, &SETTINGS).await;
    make(&app, "safe", json!({ "maxVisits": 1, "password": "sesame" })).await;
    let (mine, theirs) = (nonce(&app, "safe").await, nonce(&app, "safe").await);
    let send = |redirector, form: &str, password: &str| {
        post(&app, (redirector, "safe"), &format!("{form}&password={password}"), HOME)
    };

    send(0, &mine, "wrong").await.expect(403);
    for redirector in 0..3 {
        assert_eq!(send(redirector, &mine, "sesame").await.expect(303).location(), URL);
    }
    send(1, &mine, "wrong").await.expect(403);
    for password in ["sesame", "wrong"] {
        send(1, &theirs, password).await.expect(410);
    }
}

async fn a_second_post_leads_nowhere_else(backend: Backend) {
    let app = App::start(backend, &SETTINGS).await;
    make(&app, "once", json!({ "maxVisits": 1, "forwardPath": true, "forwardQuery": true })).await;
    let mine = nonce(&app, "once").await;
    let send = |path| post(&app, (0, path), &mine, HOME);

    send("once/a").await.expect(303);
    send("once/b").await.expect(410);
    send("once/a?b").await.expect(410);
    send("once/a").header("accept-language", "de").await.expect(410);
    send("once/a").await.expect(303);
    app.edit("once", json!({ "longUrl": OTHER_URL })).key(ADMIN_KEY).await.expect(200);
    linklet_testkit::eventually("the edit to spread", async || {
        let answer = send("once/a").await;
        assert!(answer.status == 410 || !answer.location().starts_with(OTHER_URL));
        answer.status == 410
    })
    .await;
}
