use linklet_testkit::{ADMIN_KEY, App, Backend, Provider, retrying, unique_name};
use serde_json::{Value, json};

use crate::{OTHER_URL, URL, add_member, with_provider};

const NO_EDIT: &str = "edit-0-0000000000000000";

in_both_forms!(
    every_route_answers_every_key_as_it_should,
    every_route_answers_every_person_as_it_should,
    a_manage_token_works_for_its_link_alone
);

/// Each operation of the API's description needs a row. In a row's last column, every caller has a
/// sign: `+` is let in, `?` is told to identify, `-` is forbidden, and `0` is told that there is no
/// such thing. `p` sees only what is public.
///
/// The callers are: nobody, a wrong key, another link's manage token; a manager of another team; a
/// viewer, a creator, an editor and a manager of the team; an admin.
#[rustfmt::skip]
fn table() -> Vec<(&'static str, &'static str, Value, &'static str)> {
    let (none, new) = (Value::Null, json!({ "longUrl": URL }));
    let bulk_edit = json!({ "filter": { "owner": "team" }, "change": { "title": "New" }, "dryRun": true });
    vec![
        ("POST",   "/v1/urls",                          new.clone(),                        "+?- + -+++ +"),
        ("POST",   "/v1/urls/",                         new.clone(),                        "+?- + -+++ +"),
        ("POST",   "/shortlinks",                       new.clone(),                        "+?- + -+++ +"),
        ("PUT",    "/data/url",                         new,                                "+?- + -+++ +"),
        ("POST",   "/v1/bulk",                          json!({ "items": [] }),             "+?- + -+++ +"),
        ("GET",    "/v1/urls",                          none.clone(),                       "??- + +-++ +"),
        ("GET",    "/v1/urls?owner=team",               none.clone(),                       "??- - +-++ +"),
        ("GET",    "/v1/urls?owner=*",                  none.clone(),                       "??- - ---- +"),
        ("GET",    "/v1/urls/{code}",                   none.clone(),                       "p?p p +p++ +"),
        ("GET",    "/v1/urls/{code}/qr",                none.clone(),                       "+?+ + ++++ +"),
        ("GET",    "/v1/urls/{code}/stats",             none.clone(),                       "??- - +-++ +"),
        ("POST",   "/v1/urls/{code}/test",              json!({}),                          "??- - +-++ +"),
        ("PATCH",  "/v1/urls/{code}",                   json!({ "title": "New" }),          "??- - --++ +"),
        ("PATCH",  "/v1/urls/{code}",                   json!({ "owner": "third" }),        "??- - ---- +"),
        ("PATCH",  "/v1/urls/{code}",                   json!({ "blocked": true }),         "??- - ---- +"),
        ("DELETE", "/v1/urls/{code}",                   none.clone(),                       "??- - --++ +"),
        ("POST",   "/v1/urls/{code}/restore",           none.clone(),                       "??- - --++ +"),
        ("POST",   "/v1/urls/{code}/rename",            json!({ "alias": "{new}" }),        "??- - --++ +"),
        ("POST",   "/v1/urls/{code}/release",           none.clone(),                       "??- - --++ +"),
        ("POST",   "/v1/urls/{code}/erase",             none.clone(),                       "??- - ---+ +"),
        ("GET",    "/v1/directory",                     none.clone(),                       "??- + ++++ +"),
        ("POST",   "/v1/urls/{code}/claim",             json!({ "manageToken": "llm_" }),   "??- - --++ -"),
        ("GET",    "/v1/stats?owner=team",              none.clone(),                       "??- - +-++ +"),
        ("GET",    "/v1/stats/shared",                  none.clone(),                       "?00 0 0000 0"),
        ("POST",   "/v1/shared-reports",                shared_report(),                    "??- - --++ +"),
        ("GET",    "/v1/shared-reports?owner=team",     none.clone(),                       "??- - --++ +"),
        ("DELETE", "/v1/shared-reports/{id}",           none.clone(),                       "??- 0 00++ +"),
        ("GET",    "/v1/qr?owner=team&tag=t",           none.clone(),                       "??- - +-++ +"),
        ("GET",    "/v1/tags?owner=team",               none.clone(),                       "??- - +-++ +"),
        ("GET",    "/v1/export?owner=team",             none.clone(),                       "??- - +-++ +"),
        ("GET",    "/v1/export/all",                    none.clone(),                       "??- - ---- +"),
        ("POST",   "/v1/import",                        json!({ "url": URL }),              "??- + ---+ +"),
        ("POST",   "/v1/import?owner=team",             json!({ "url": URL }),              "??- - ---+ +"),
        ("PUT",    "/v1/uploads/{name}/{part}",         json!({ "url": URL }),              "??- + ---+ +"),
        ("GET",    "/v1/me",                            none.clone(),                       "+?+ + ++++ +"),
        ("GET",    "/v1/openapi.json",                  none.clone(),                       "+++ + ++++ +"),
        ("POST",   "/v1/keys",                          json!({ "owner": "team" }),         "??- - ---+ +"),
        ("GET",    "/v1/keys",                          none.clone(),                       "??- + ---+ +"),
        ("PATCH",  "/v1/keys/{id}",                     json!({ "role": "manager" }),       "??- 0 ---+ +"),
        ("DELETE", "/v1/keys/{id}",                     none.clone(),                       "??- 0 ---+ +"),
        ("GET",    "/v1/owners",                        none.clone(),                       "??- + ++++ +"),
        ("GET",    "/v1/owners/{owner}/members",        none.clone(),                       "??- - ---+ +"),
        ("PUT",    "/v1/owners/{owner}/members/{member}", json!({ "role": "viewer" }),      "??- - ---+ +"),
        ("DELETE", "/v1/owners/{owner}/members/{member}", none.clone(),                     "??- - ---+ +"),
        ("GET",    "/v1/people",                        none.clone(),                       "??- - ---- +"),
        ("GET",    "/v1/people/{id}/keys",              none.clone(),                       "??- - ---- +"),
        ("DELETE", "/v1/people/{id}",                   none.clone(),                       "??- - ---- +"),
        ("POST",   "/v1/people/{id}/restore",           none.clone(),                       "??- - ---- +"),
        ("POST",   "/v1/people/{id}/erase",             none.clone(),                       "??- - ---- +"),
        ("POST",   "/v1/domains",                       json!({ "host": "{host}" }),        "??- - ---- +"),
        ("GET",    "/v1/domains",                       none.clone(),                       "??- - ---- +"),
        ("PATCH",  "/v1/domains/{host}",                json!({}),                          "??- - ---- +"),
        ("DELETE", "/v1/domains/{host}",                none.clone(),                       "??- - ---- +"),
        ("GET",    "/v1/urls/{code}/history",           none.clone(),                       "??- - +-++ +"),
        ("GET",    "/v1/events?owner=team",             none.clone(),                       "??- - +-++ +"),
        ("GET",    "/v1/events?owner=*",                none.clone(),                       "??- - ---- +"),
        ("POST",   "/v1/bulk/edit",                     bulk_edit,                          "??- - --++ +"),
        ("POST",   "/v1/bulk/undo",                    json!({ "undo": NO_EDIT }),         "??- + --++ +"),
        ("POST",   "/v1/urls/{code}/undo",             json!({}),                          "??- - --++ +"),
        ("GET",    "/v1/link-count?owner=team",        none.clone(),                       "??- - +-++ +"),
        ("GET",    "/v1/urls/{code}/destinations",     none.clone(),                       "+?+ + ++++ +"),
        ("GET",    "/v1/people/names?ids=",            none.clone(),                       "??- + ---+ +"),
        ("POST",   "/v1/blocks",                        json!({ "host": "{host}" }),        "??- - ---- +"),
        ("GET",    "/v1/blocks",                        none.clone(),                       "??- - ---- +"),
        ("DELETE", "/v1/blocks/{host}",                 none.clone(),                       "??- - ---- +"),
        ("POST",   "/v1/webhooks",                      webhook(),                          "??- - ---+ +"),
        ("GET",    "/v1/webhooks",                      none.clone(),                       "??- + ---+ +"),
        ("GET",    "/v1/webhooks/{id}",                 none.clone(),                       "??- 0 ---+ +"),
        ("PATCH",  "/v1/webhooks/{id}",                 json!({ "disabled": true }),        "??- 0 ---+ +"),
        ("POST",   "/v1/webhooks/{id}/rotate-secret",   none.clone(),                       "??- 0 ---+ +"),
        ("POST",   "/v1/webhooks/{id}/test",            none.clone(),                       "??- 0 ---+ +"),
        ("GET",    "/v1/webhooks/{id}/deliveries",      none.clone(),                       "??- 0 ---+ +"),
        ("GET",    "/v1/webhooks/{id}/refused",         none.clone(),                       "??- 0 ---+ +"),
        ("POST",   "/v1/webhooks/{id}/resend",          none.clone(),                       "??- 0 ---+ +"),
        ("DELETE", "/v1/webhooks/{id}/refused",         none.clone(),                       "??- 0 ---+ +"),
        ("DELETE", "/v1/webhooks/{id}",                 none.clone(),                       "??- 0 ---+ +"),
        ("POST",   "/v1/owners/{owner}/block",          none.clone(),                       "??- - ---- +"),
        ("POST",   "/v1/owners/{owner}/transfer",       json!({ "to": "other" }),           "??- - ---- +"),
    ]
}

/// Its receiver is Linklet itself, which answers 405.
fn webhook() -> Value {
    json!({ "url": "{self}/healthz", "events": ["link.clicked"], "owner": "team" })
}

fn shared_report() -> Value {
    json!({ "tag": "t", "owner": "team" })
}

const SETTINGS: [(&str, &str); 3] =
    [("ANONYMOUS", "true"), ("RATE_LIMIT", "off"), ("WEBHOOK_NETWORKS", "127.0.0.1")];
const MEMBERS: [(&str, &str); 5] = [
    ("other", "manager"),
    ("team", "viewer"),
    ("team", "creator"),
    ("team", "editor"),
    ("team", "manager"),
];

enum Caller {
    Nobody,
    Key(String),
    /// With the team that they act for.
    Session(String, &'static str),
}

#[tokio::test]
async fn every_operation_has_a_row() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let (description, rows) = (app.api().get("/v1/openapi.json").await.json, table());
    for (path, operations) in description["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            let fits = |row: &(&str, &str, _, _)| {
                row.0.eq_ignore_ascii_case(method) && row.1.split('?').next() == Some(path)
            };
            assert!(rows.iter().any(fits), "{method} {path} has no row");
        }
    }
}

async fn every_route_answers_every_key_as_it_should(backend: Backend) {
    let (app, provider) = with_provider(backend, &SETTINGS).await;
    let token = app.create(json!({ "longUrl": URL })).await.field("manageToken");
    let mut callers = vec![Caller::Nobody, Caller::Key("wrong".into()), Caller::Key(token)];
    for (owner, role) in MEMBERS {
        callers.push(Caller::Key(
            app.issue_key(json!({ "owner": owner, "role": role })).await.field("key"),
        ));
    }
    callers.push(Caller::Key(
        app.issue_key(json!({ "owner": "ops", "admin": true })).await.field("key"),
    ));
    go_through_the_table(&app, &provider, &callers).await;
}

async fn every_route_answers_every_person_as_it_should(backend: Backend) {
    let (app, provider) = with_provider(backend, &SETTINGS).await;
    let token = app.create(json!({ "longUrl": URL })).await.field("manageToken");
    let mut callers = vec![
        Caller::Nobody,
        Caller::Session("linklet-session=wrong".into(), "team"),
        Caller::Key(token),
    ];
    for (team, role) in MEMBERS {
        let group = format!("{team}-{role}");
        add_member(&app, team, &format!("group:{group}"), role).await.expect(200);
        callers.push(Caller::Session(
            provider.sign_in(app.api(), json!({ "sub": group, "groups": [group] })).await,
            team,
        ));
    }
    callers.push(Caller::Session(
        provider.sign_in(app.api(), json!({ "sub": "admin", "groups": ["admins"] })).await,
        "ops",
    ));
    go_through_the_table(&app, &provider, &callers).await;
}

async fn go_through_the_table(app: &App, provider: &Provider, callers: &[Caller]) {
    let editor = app.key_for("team").await;
    app.key_for("third").await;
    let bystander = provider.sign_in(app.api(), json!({ "sub": "bystander" })).await;
    let person = app.api().get("/v1/me").session(&bystander).await.json["person"]["id"].clone();
    let filled = |body: &Value| {
        body.to_string()
            .replace("{host}", "a.example")
            .replace("{new}", &unique_name())
            .replace("{self}", &app.api().url())
    };
    let make = async |path: &str, body: &Value, key: &str| {
        retrying(async || app.api().post(path, filled(body)).key(key).await).await.expect(201)
    };
    let mut webhook_id = None;
    for (method, route, body, signs) in table() {
        let signs = signs.replace(' ', "");
        assert_eq!(signs.len(), callers.len());
        for (column, (caller, mut sign)) in callers.iter().zip(signs.chars()).enumerate() {
            // A request that got a 503 may have been carried out, so each attempt has a new subject.
            let attempt = async || {
                let mut path = route
                    .replace("{owner}", "team")
                    .replace("{member}", "group:new")
                    .replace("{host}", "a.example")
                    .replace("{name}/{part}", "file/0");
                let mut body = body.clone();
                if route.contains("{code}") {
                    let link = json!({ "longUrl": URL, "tags": ["t"] });
                    let code = make("/v1/urls", &link, &editor).await.field("code");
                    if route.ends_with("/release") || route.ends_with("/undo") {
                        retrying(async || app.delete(&code).key(&editor).await).await.expect(204);
                    }
                    if route.ends_with("/undo") {
                        let history =
                            app.api().get(&format!("/v1/urls/{code}/history")).key(&editor).await;
                        body["event"] = history.items()[0]["id"].clone();
                    }
                    path = path.replace("{code}", &code);
                } else if route.starts_with("/v1/webhooks/") {
                    if webhook_id.is_none() || method == "DELETE" {
                        webhook_id =
                            Some(make("/v1/webhooks", &webhook(), ADMIN_KEY).await.field("id"));
                    }
                    path = path.replace("{id}", webhook_id.as_ref().unwrap());
                } else if route.starts_with("/v1/shared-reports/") {
                    let shared = make("/v1/shared-reports", &shared_report(), &editor).await;
                    path = path.replace("{id}", &shared.field("id"));
                } else if route.starts_with("/v1/keys/") {
                    let key = make("/v1/keys", &json!({ "owner": "team" }), ADMIN_KEY).await;
                    path = path.replace("{id}", &key.field("id"));
                }
                let call = app.shorteners[column % 2]
                    .call(method, &path.replace("{id}", person.as_str().unwrap()));
                let call = if body.is_null() { call } else { call.body(filled(&body)) };
                match caller {
                    Caller::Nobody => call,
                    Caller::Key(key) => call.key(key),
                    Caller::Session(cookie, team) => {
                        call.session(cookie).header("linklet-owner", team)
                    }
                }
                .await
            };
            let answer = retrying(attempt).await;
            // Every person manages their own space, and so gets as far as a manager of another team.
            if matches!(caller, Caller::Session(..))
                && sign == '-'
                && ["/v1/keys", "/v1/webhooks", "/v1/uploads", "/v1/people/names", "/v1/bulk/undo"]
                    .iter()
                    .any(|it| route.starts_with(it))
            {
                sign = signs.as_bytes()[3].into();
            }
            // A session counts for nothing there.
            if matches!(caller, Caller::Session(..)) && route == "/v1/stats/shared" {
                sign = '?';
            }
            let got = match answer.status {
                200 if route == "/v1/urls/{code}" && answer.json.get("state").is_none() => 'p',
                200..300 => '+',
                401 => '?',
                403 => '-',
                404 => '0',
                _ => '!',
            };
            assert_eq!(got, sign, "{method} {route}, caller {column}: {}", answer.text());
        }
    }
}

async fn a_manage_token_works_for_its_link_alone(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let link = app.create(json!({ "longUrl": URL, "alias": "mine", "title": "Mine" })).await;
    let token = link.field("manageToken");
    let shown = app.api().get("/v1/urls/mine").key(&token).await;
    assert_eq!(shown.field("title"), "Mine");
    assert!(!shown.text().contains(&token));
    app.edit("mine", json!({ "longUrl": OTHER_URL })).key(&token).await.expect(200);
    app.delete("mine").key(&token).await.expect(204);

    let successor = app
        .create(json!({ "longUrl": URL, "alias": "mine", "replace": true }))
        .key(ADMIN_KEY)
        .await
        .expect(201);
    assert!(successor.json.get("manageToken").is_none());
    app.delete("mine").key(&token).await.expect(403);
}

#[tokio::test]
async fn by_default_only_someone_at_the_machine_creates_without_a_key() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let create = || app.create(json!({ "longUrl": URL }));
    create().await.expect(201);
    for (header, value) in
        [("host", "rebound.example"), ("x-forwarded-for", "127.0.0.1"), ("forwarded", "for=x")]
    {
        let refusal = create().header(header, value).await.expect_problem(401, "need a key");
        assert_eq!(refusal.header("www-authenticate"), "Bearer");
    }
    for setting in [("PUBLIC_URL", "https://s.example"), ("ANONYMOUS", "false")] {
        let app = App::start(Backend::Sqlite, &[setting]).await;
        app.create(json!({ "longUrl": URL })).await.expect(401);
        app.shorten(URL).await;
    }
}

#[tokio::test]
async fn another_sites_page_writes_only_with_a_key_or_by_cors() {
    let app = App::start(Backend::Sqlite, &[("CORS_ORIGINS", "https://friend.example/")]).await;
    let from = |origin| app.create(json!({ "longUrl": URL })).header("origin", origin);
    from("https://foe.example").await.expect_problem(403, "LINKLET_CORS_ORIGINS");
    from("null").await.expect(403);
    assert_eq!(
        from("https://foe.example")
            .key(ADMIN_KEY)
            .await
            .expect(201)
            .header("access-control-allow-origin"),
        ""
    );
    let own = app.api().url();
    from(&own).await.expect(201);

    let friend = "https://friend.example";
    assert_eq!(from(friend).await.expect(201).header("access-control-allow-origin"), friend);
    let preflight = app.api().call("OPTIONS", "/v1/urls").header("origin", friend);
    let preflight = preflight.header("access-control-request-method", "POST").await.expect(200);
    assert!(preflight.header("access-control-allow-headers").contains("idempotency-key"));
}
