//! OpenID Connect and sessions.

use linklet_testkit::{ADMIN_KEY, App, Backend, Provider, Sandbox, Visit, built, eventually};
use serde_json::{Value, json};

use crate::{URL, running::refusal, with_provider};

in_both_forms!(a_session_works_on_every_shortener_until_it_is_ended);

async fn me(app: &App, cookie: &str) -> Value {
    app.api().get("/v1/me").session(cookie).await.expect(200).json
}

async fn a_session_works_on_every_shortener_until_it_is_ended(backend: Backend) {
    let (app, provider) = with_provider(backend, &[]).await;
    let [first, second] = &app.shorteners;
    let visit = provider.visit(first, "/-/sign-in", json!({ "sub": "1", "name": "Writer" })).await;
    let back = visit.return_to(second).await.expect(303);
    let (cookie, other) = (back.cookie(), provider.sign_in(first, json!({ "sub": "1" })).await);
    assert!(back.header("set-cookie").contains("; HttpOnly; SameSite=Lax; Path=/; Max-Age=43"));
    for shortener in [first, second] {
        let link = shortener
            .post("/v1/urls", json!({ "longUrl": URL }))
            .session(&cookie)
            .await
            .expect(201);
        let id = &link.json["createdBy"]["id"];
        assert_eq!(link.field("owner"), format!("person:{}", id.as_str().unwrap()));
        assert!(link.json.get("manageToken").is_none());
    }
    let secret = cookie.split_once('=').unwrap().1;
    first.get("/v1/me").key(secret).await.expect(401);
    let stored = crate::store_of(&app).await.records_after("person", "", 9).await.unwrap();
    assert!(!format!("{stored:?}").contains(&secret[24..]) && stored.len() == 1);

    let out = first.post("/-/sign-out", "").session(&cookie).await.expect(204);
    assert!(out.header("set-cookie").ends_with("Max-Age=0"));
    first.get("/v1/me").session(&cookie).await.expect_problem(401, "Sign in again");
    eventually("the other shortener", async || {
        second.get("/v1/me").session(&cookie).await.status == 401
    })
    .await;
    second.get("/v1/me").session(&other).await.expect(200);
    first.post("/-/sign-out", "").session(&cookie).await.expect(204);
    app.create(json!({ "longUrl": URL })).header("linklet-owner", "team").await.expect(401);
}

#[tokio::test]
async fn every_wrong_answer_of_a_provider_signs_nobody_in() {
    let (app, provider) = with_provider(Backend::Sqlite, &[]).await;
    let visit = async |mut claims: Value| {
        claims["sub"] = "1".into();
        provider.visit(app.api(), "/-/sign-in", claims).await
    };
    let refused = async |visit: &Visit, why: &str| {
        let answer = visit.return_to(app.api()).await.expect(400);
        assert!(answer.text().contains(why) && answer.cookie().is_empty(), "{}", answer.text());
    };
    for claims in [
        json!({ "nonce": "another" }),
        json!({ "nonce": null }),
        json!({ "iss": "https://another.example" }),
        json!({ "aud": "another" }),
        json!({ "aud": ["linklet", "another"] }),
        json!({ "exp": 1 }),
        json!({ "signedBy": "a stranger" }),
        json!({ "signedBy": "nobody" }),
    ] {
        refused(&visit(claims).await, "could not be verified").await;
    }
    let (own, other) = (visit(json!({})).await, visit(json!({})).await);
    let with = |code: &str, state: &str, cookie: &str| Visit {
        code: code.into(),
        state: state.into(),
        cookie: cookie.into(),
    };
    refused(&with(&own.code, &other.state, &own.cookie), "another browser").await;
    refused(&with(&own.code, &format!("{}0", own.state), &own.cookie), "another browser").await;
    refused(&with(&own.code, &own.state, ""), "another browser").await;
    refused(&with(&other.code, &own.state, &own.cookie), "could not be verified").await;
    assert_eq!(app.api().get("/v1/people").key(ADMIN_KEY).await.json["total"], 0);

    own.return_to(app.api()).await.expect(303);
    refused(&own, "could not be verified").await;
}

#[tokio::test]
async fn a_person_is_their_subject_and_never_their_address() {
    let (app, provider) = with_provider(Backend::Sqlite, &[]).await;
    let mut ids = Vec::new();
    for (subject, email) in
        [("1", json!("a@example.com")), ("2", json!("a@example.com")), ("1", json!(null))]
    {
        let cookie = provider.sign_in(app.api(), json!({ "sub": subject, "email": email })).await;
        ids.push(me(&app, &cookie).await["person"]["id"].clone());
    }
    assert!(ids[0] == ids[2] && ids[0] != ids[1], "{ids:?}");
}

#[tokio::test]
async fn only_those_whom_the_settings_allow_get_in() {
    let more = [
        ("OIDC_ALLOW", "@Example.com, group:Field Sales, guest@other.example"),
        ("OIDC_GROUPS_CLAIM", "access.roles"),
    ];
    let (app, provider) = with_provider(Backend::Sqlite, &more).await;
    for (mut claims, status) in [
        (json!({ "email": "a@example.com", "email_verified": true }), 303),
        (json!({ "email": "a@example.com", "email_verified": "true" }), 303),
        (json!({ "email": "Guest@other.example", "email_verified": true }), 303),
        (json!({ "access": { "roles": ["Field Sales"] } }), 303),
        (json!({ "access.roles": "admins" }), 303),
        (json!({ "email": "a@example.com" }), 403),
        (json!({ "email": "a@notexample.com", "email_verified": true }), 403),
        (json!({ "email": "a@example.com@other.example", "email_verified": true }), 403),
        (json!({ "groups": ["admins"] }), 403),
    ] {
        claims["sub"] = "1".into();
        let answer = provider
            .visit(app.api(), "/-/sign-in", claims.clone())
            .await
            .return_to(app.api())
            .await;
        assert_eq!(answer.status, status, "{claims}");
    }
}

#[tokio::test]
async fn settings_that_would_let_the_world_in_or_cannot_work_stop_the_start() {
    let google = [("OIDC_ISSUER", "https://accounts.google.com"), ("OIDC_CLIENT_ID", "id")];
    for (settings, words) in [
        (&google[..], "LINKLET_OIDC_ALLOW must say who may sign in"),
        (&[google[0], google[1], ("OIDC_ALLOW", "example.com")], "is not @example.com"),
        (&[google[0], ("OIDC_ALLOW", "everyone")], "LINKLET_OIDC_CLIENT_ID must be set"),
        (&[google[1]], "LINKLET_OIDC_ISSUER must be set"),
        (&[("OIDC_ISSUER", "http://id.example.com"), google[1]], "must start with https://"),
    ] {
        let said = refusal(&Sandbox::new(), built("linklet"), settings).await;
        assert!(said.contains(words), "{said}");
    }
}

#[tokio::test]
async fn no_other_site_writes_with_a_session_or_gets_the_browser_afterwards() {
    let more = [("PUBLIC_URL", "https://s.example/go"), ("CORS_ORIGINS", "*")];
    let (app, provider) = with_provider(Backend::Sqlite, &more).await;
    assert!(
        app.api()
            .process
            .log()
            .contains("register the redirect URI https://s.example/go/-/sign-in/callback")
    );
    let mut cookie = String::new();
    for (wanted, place) in [
        ("%23/links?tag=a", "#/links?tag=a"),
        ("https://foe.example/", ""),
        ("//foe.example/%23/keys", "#/keys"),
        ("/a-short-link", ""),
        ("%23/%0d%0aLocation:x", ""),
    ] {
        let visit = provider
            .visit(app.api(), &format!("/-/sign-in?returnTo={wanted}"), json!({ "sub": "1" }))
            .await;
        let back = visit.return_to(app.api()).await.expect(303);
        assert_eq!(back.location(), format!("https://s.example/go/-/{place}"));
        assert!(
            back.header("set-cookie").starts_with("__Host-")
                && back.header("set-cookie").contains("; Secure")
        );
        cookie = back.cookie();
    }
    for (origin, status) in [
        ("https://foe.example", 403),
        ("https://a.s.example", 403),
        ("null", 403),
        ("http://s.example", 403),
        ("https://s.example", 201),
    ] {
        app.create(json!({ "longUrl": URL }))
            .session(&cookie)
            .header("origin", origin)
            .await
            .expect(status);
    }
    app.api().post("/-/sign-out", "").header("origin", "https://foe.example").await.expect(403);
    app.api()
        .get(&format!("/yourls-api.php?action=shorturl&url={URL}"))
        .session(&cookie)
        .await
        .expect(403);
    assert_eq!(app.api().get("/v1/urls").session(&cookie).await.items().len(), 1);
}

#[tokio::test]
async fn a_provider_that_rotates_its_key_or_is_down_stops_nothing_else() {
    let (app, provider) = with_provider(Backend::Sqlite, &[]).await;
    let before = provider.sign_in(app.api(), json!({ "sub": "1" })).await;
    provider.rotate_key();
    let after = provider.sign_in(app.api(), json!({ "sub": "2" })).await;
    provider.stop();
    app.api().process.restart();
    app.api().ready().await;
    assert!(
        app.api().get("/-/sign-in").await.expect(502).text().contains("provider is not answering")
    );
    for cookie in [before, after] {
        app.create(json!({ "longUrl": URL })).session(&cookie).await.expect(201);
    }
    app.visit(&app.shorten(URL).await).await.expect(302);
}

#[tokio::test]
async fn a_session_ends_in_time_and_means_nothing_without_a_provider() {
    let provider = Provider::start().await;
    let app = App::start(
        Backend::Sqlite,
        &[provider.settings(), vec![("SESSION_LIFETIME", "1s")]].concat(),
    )
    .await;
    let cookie = provider.sign_in(app.api(), json!({ "sub": "1" })).await;
    eventually("the end", async || app.api().get("/v1/me").session(&cookie).await.status == 401)
        .await;

    let plain = App::start(Backend::Sqlite, &[]).await;
    assert!(plain.api().process.log().contains("Sign-in    off"));
    assert_eq!(me(&plain, &cookie).await["signInUrl"], Value::Null);
    plain.api().get("/-/sign-in").await.expect(404);
}
