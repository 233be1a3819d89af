//! Tokens and userinfo in the shapes that particular providers document.

use linklet_testkit::{App, Backend, Provider, eventually};
use serde_json::{Value, json};

use crate::{doctor::doctor, with_provider};

const ALLOW: (&str, &str) = ("OIDC_ALLOW", "@example.com");
const EMAIL: &str = "a@example.com";

/// The status, and what the log gained.
async fn try_sign_in(app: &App, provider: &Provider, claims: Value) -> (u16, String) {
    let (visit, before) =
        (provider.visit(app.api(), "/-/sign-in", claims).await, app.api().process.log().len());
    let status = visit.return_to(app.api()).await.status;
    let gained = || app.api().process.log().split_off(before);
    if status != 303 {
        eventually("the log", async || gained().contains("sign-in/callback")).await;
    }
    (status, gained())
}

async fn me(app: &App, provider: &Provider, claims: Value) -> Value {
    let cookie = provider.sign_in(app.api(), claims).await;
    app.api().get("/v1/me").session(&cookie).await.expect(200).json
}

#[tokio::test]
async fn oktas_thin_token_is_completed_by_userinfo_about_the_same_subject_and_address() {
    let (app, provider) = with_provider(Backend::Sqlite, &[ALLOW]).await;
    let thin = |userinfo: Value| json!({ "sub": "1", "name": "Writer", "email": EMAIL, "groups": [], "userinfo": userinfo });
    for (userinfo, status, logged) in [
        (json!({ "sub": "1", "email": "A@example.com", "email_verified": true }), 303, ""),
        (
            json!({ "sub": "1", "email": EMAIL, "email_verified": false }),
            403,
            "email_verified is false",
        ),
        (
            json!({ "sub": "1", "email": "a@other.example", "email_verified": true }),
            403,
            "email_verified is missing",
        ),
        (json!({ "sub": "1", "email_verified": true }), 403, "email_verified is missing"),
        (
            json!({ "sub": "2", "email": EMAIL, "email_verified": true }),
            502,
            "userinfo request failed",
        ),
        (json!(503), 502, "in the ID token, the claim email_verified is missing"),
    ] {
        let (got, log) = try_sign_in(&app, &provider, thin(userinfo.clone())).await;
        assert!(got == status && log.contains(logged), "{userinfo}: {got} {log}");
    }
    let verified = json!({ "sub": "1", "email": EMAIL, "email_verified": true });
    let denied_by_the_token =
        json!({ "sub": "1", "email": EMAIL, "email_verified": false, "userinfo": verified });
    let without_address =
        json!({ "sub": "1", "email_verified": true, "userinfo": { "sub": "1", "email": EMAIL } });
    for claims in [denied_by_the_token, without_address] {
        assert_eq!(try_sign_in(&app, &provider, claims).await.0, 403);
    }
}

#[tokio::test]
async fn zitadels_token_has_a_second_audience_and_its_roles_are_an_object() {
    const ROLES: &str = "urn:zitadel:iam:org:project:roles";
    let (app, provider) =
        with_provider(Backend::Sqlite, &[ALLOW, ("OIDC_GROUPS_CLAIM", ROLES)]).await;
    let userinfo = json!({
        "sub": "1", "name": "Writer", "email": EMAIL, "email_verified": true,
        ROLES: { "admins": { "2019": "example.com" } },
    });
    let token = |aud: Value, azp: Value| json!({ "sub": "1", "aud": aud, "azp": azp, "userinfo": userinfo });
    let both = json!(["project", "linklet"]);
    let me = me(&app, &provider, token(both.clone(), json!("linklet"))).await;
    assert_eq!((&me["admin"], &me["person"]["name"]), (&json!(true), &json!("Writer")));
    for (aud, azp, logged) in [
        (both.clone(), json!("project"), "azp names another client"),
        (json!("linklet"), json!("project"), "azp names another client"),
        (both, Value::Null, "azp is missing"),
        (json!(["project"]), json!("linklet"), "audience"),
    ] {
        let (status, log) = try_sign_in(&app, &provider, token(aud, azp)).await;
        assert!(status == 400 && log.contains(logged), "{status} {log}");
    }
}

#[tokio::test]
async fn a_failing_userinfo_stops_only_those_whose_groups_it_would_have_named() {
    let (app, provider) = with_provider(Backend::Sqlite, &[ALLOW]).await;
    let token = |userinfo: Value| json!({ "sub": "1", "email": EMAIL, "email_verified": true, "userinfo": userinfo });
    assert_eq!(me(&app, &provider, token(json!(500))).await["person"]["email"], EMAIL);
    me(&app, &provider, token(json!({ "sub": "1", "name": "Writer" }))).await;
    assert_eq!(me(&app, &provider, token(json!(500))).await["person"]["name"], "Writer");

    let cookie =
        provider.sign_in(app.api(), token(json!({ "sub": "1", "groups": ["admins"] }))).await;
    let (status, log) = try_sign_in(&app, &provider, token(json!(500))).await;
    assert!(status == 502 && log.contains("the person had groups"), "{status} {log}");
    assert_eq!(app.api().get("/v1/me").session(&cookie).await.json["admin"], true);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_log_says_which_claim_kept_someone_out_and_doctor_what_is_needed() {
    let (app, provider) = with_provider(Backend::Sqlite, &[ALLOW]).await;
    let long = format!("{}@example.com.other.example", "a".repeat(244));
    for (mut claims, logged) in [
        (json!({}), "the claim email is missing; the claim groups is missing"),
        (
            json!({ "email": "a@other.example", "email_verified": true }),
            "email, which is [a@other.example]",
        ),
        (json!({ "email": long, "email_verified": true }), "the claim email is missing"),
        (json!({ "groups": ["sales", "/admins"] }), "groups, which is [sales, /admins]"),
    ] {
        claims["sub"] = "1".into();
        let (status, log) = try_sign_in(&app, &provider, claims).await;
        assert!(status == 403 && log.contains(logged), "{status} {log}");
    }
    let settings = [provider.settings(), vec![ALLOW]].concat();
    let said = doctor(&app, &settings).out;
    for words in [
        "/-/sign-in/callback, and the scopes openid profile email",
        r#"an email at example.com, with email_verified true; or "admins" in the claim groups"#,
        "warning  Sign-in: The provider may send the claim groups only for the scope",
    ] {
        assert!(said.contains(words), "{said}");
    }
}
