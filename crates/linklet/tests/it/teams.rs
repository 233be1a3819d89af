//! Teams, roles, narrowed keys, and removing a person.

use std::time::Duration;

use linklet_testkit::{ADMIN_KEY, App, Backend, eventually};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    URL, add_member, cli::linklet, create_as, each, exporting::content, importing::import,
    with_provider,
};

in_both_forms!(
    people_join_by_group_or_by_name_and_see_only_their_teams,
    a_removed_person_loses_sessions_keys_and_teams_but_no_link,
    a_key_keeps_to_its_domains_and_its_time,
    nobody_gives_a_key_more_than_they_have,
    people_teams_and_rights_survive_an_export,
);

async fn people_join_by_group_or_by_name_and_see_only_their_teams(backend: Backend) {
    let (app, provider) = with_provider(backend, &[]).await;
    for team in ["sales", "press", "legal"] {
        create_as(&app, team, json!({ "tags": [team] }))
            .key(&app.key_for(team).await)
            .await
            .expect(201);
    }
    let claims = json!({ "sub": "1", "name": "Writer", "email": "w@example.com", "email_verified": true, "groups": ["all", "desk"] });
    let cookie = provider.sign_in(app.api(), claims).await;
    provider.sign_in(app.api(), json!({ "sub": "2", "email": "unverified@example.com" })).await;
    let get = |path: &str, team| app.api().get(path).session(&cookie).header("linklet-owner", team);
    get("/v1/urls", "sales").await.expect(403);

    add_member(&app, "sales", "W@example.com", "manager").await.expect(200);
    add_member(&app, "press", "group:all", "viewer").await.expect(200);
    add_member(&app, "press", "group:desk", "Creator").await.expect(200);
    add_member(&app, "press", "unverified@example.com", "viewer")
        .await
        .expect_problem(404, "verified");
    add_member(&app, "press", "0123456789abcdef0123", "viewer")
        .await
        .expect_problem(404, "signed in");
    add_member(&app, "press", "group:all", "owner").await.expect_problem(400, "viewer, creator");
    let teams = get("/v1/owners", "sales").await;
    assert_eq!(each(&teams, "owner")[1..], ["press", "sales"]);
    assert_eq!(teams.items()[1]["roles"], json!(["creator", "viewer"]));
    add_member(&app, each(&teams, "owner")[0], "group:all", "viewer")
        .await
        .expect_problem(400, "own space");

    let made = create_as(&app, "mine", json!({}))
        .session(&cookie)
        .header("linklet-owner", "press")
        .await
        .expect(201);
    assert_eq!(
        (&made.json["owner"], &made.json["createdBy"]["name"]),
        (&json!("press"), &json!("Writer"))
    );
    app.delete("mine").session(&cookie).await.expect_problem(403, "needs the role editor");
    app.edit("sales", json!({ "title": "Ours" })).session(&cookie).await.expect(200);
    assert_eq!(each(&get("/v1/urls", "press").await, "code"), ["mine", "press"]);
    let id = made.json["createdBy"]["id"].as_str().unwrap();
    assert_eq!(each(&get(&format!("/v1/urls?createdBy={id}"), "press").await, "code"), ["mine"]);
    assert_eq!(each(&get("/v1/tags", "sales").await, "name"), ["sales"]);
    assert_eq!(each(&get("/v1/keys", "sales").await, "owner"), ["sales"]);
    let elsewhere = format!("/v1/urls?q={}", made.field("shortUrl").replace("mine", "legal"));
    assert!(get(&elsewhere, "sales").await.items().is_empty());
    for path in ["/v1/urls", "/v1/tags", "/v1/stats", "/v1/export"] {
        get(path, "legal").await.expect(403);
        get(&format!("{path}?owner=legal"), "sales").await.expect(403);
        get(&format!("{path}?owner=*"), "sales").await.expect(403);
    }

    assert_eq!(
        linklet(&app, &["teams", "members", "sales"], "").success().out,
        format!("{id}\tmanager\tWriter\tw@example.com\n")
    );
    let on_second =
        async || app.shorteners[1].get("/v1/urls?owner=sales").session(&cookie).await.status;
    eventually("the role to arrive", async || on_second().await == 200).await;
    linklet(&app, &["teams", "remove", "sales", id], "").success();
    eventually("the role to end", async || on_second().await == 403).await;
}

async fn a_removed_person_loses_sessions_keys_and_teams_but_no_link(backend: Backend) {
    let (app, provider) = with_provider(backend, &[]).await;
    let cookie = provider.sign_in(app.api(), json!({ "sub": "1", "name": "Leaver" })).await;
    let space = create_as(&app, "own", json!({})).session(&cookie).await.field("owner");
    let id = space.strip_prefix("person:").unwrap();
    add_member(&app, "sales", id, "manager").await.expect(200);
    let issue = async |owner: &str| {
        app.api()
            .post("/v1/keys", json!({ "owner": owner }))
            .session(&cookie)
            .await
            .expect(201)
            .field("key")
    };
    let (own_key, team_key, second) =
        (issue(&space).await, issue("sales").await, &app.shorteners[1]);
    second.get("/v1/me").session(&cookie).await.expect(200);
    second.get("/v1/me").key(&own_key).await.expect(200);

    let kept = second.get("/v1/me").key(&team_key).await.json["key"]["id"].clone();
    let kept = kept.as_str().unwrap();
    let removal = linklet(&app, &["people", "remove", id, "--keep-key", kept], "").success();
    assert!(removal.err.contains(&format!("linklet teams transfer {space} TEAM")));
    eventually("the session to end", async || {
        second.get("/v1/me").session(&cookie).await.status == 401
    })
    .await;
    eventually("the key to end", async || second.get("/v1/me").key(&own_key).await.status == 401)
        .await;
    let again = provider
        .visit(app.api(), "/-/sign-in", json!({ "sub": "1" }))
        .await
        .return_to(app.api())
        .await;
    assert!(again.expect(403).text().contains("has removed you"));
    assert_eq!(linklet(&app, &["teams", "members", "sales"], "").success().out, "");
    app.api()
        .post("/v1/keys", json!({ "owner": space }))
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, "was removed");
    app.visit("own").await.expect(302);

    assert_eq!(
        linklet(&app, &["people", "remove", id, "--keep-key", kept, "--links-to", "sales"], "")
            .success()
            .out,
        "1 moved\n"
    );
    assert_eq!(each(&second.get("/v1/urls").key(&team_key).await, "code"), ["own"]);
    linklet(&app, &["people", "restore", id], "").success();
    provider.sign_in(app.api(), json!({ "sub": "1", "name": "Returner" })).await;
    assert!(
        linklet(&app, &["people", "list", "--search", "TURN"], "").success().out.starts_with(id)
    );
    app.api().get("/v1/me").session(&cookie).await.expect(401);
    app.api().get("/v1/me").key(&own_key).await.expect(401);
}

async fn a_key_keeps_to_its_domains_and_its_time(backend: Backend) {
    let app = App::start(backend, &[]).await;
    app.add_domain(json!({ "host": "a.example", "otherHosts": ["www.a.example"] }))
        .await
        .expect(201);
    let whole = app.key_for("team").await;
    create_as(&app, "default", json!({ "tags": ["hidden"] })).key(&whole).await.expect(201);
    let issued = app.issue_key(json!({ "owner": "team", "domains": ["WWW.a.example"] })).await;
    assert_eq!(
        (&issued.json["domains"], &issued.json["lastUsedAt"]),
        (&json!(["a.example"]), &Value::Null)
    );
    let key = issued.field("key");
    create_as(&app, "here", json!({ "domain": "a.example" })).key(&key).await.expect(201);
    create_as(&app, "there", json!({})).key(&key).await.expect_problem(403, "other domains");
    app.delete("default").key(&key).await.expect_problem(403, "other domains");
    assert_eq!(each(&app.api().get("/v1/urls?domain=*").key(&key).await, "code"), ["here"]);
    assert!(app.api().get("/v1/tags").key(&key).await.items().is_empty());
    let listed = async || app.api().get("/v1/keys").key(ADMIN_KEY).await.items()[1].clone();
    eventually("its use to show", async || listed().await["lastUsedAt"].is_string()).await;

    let edit = |body: Value| {
        app.api()
            .call("PATCH", &format!("/v1/keys/{}", issued.field("id")))
            .body(body)
            .key(ADMIN_KEY)
    };
    edit(json!({ "domains": ["b.example"] })).await.expect_problem(400, "b.example");
    edit(json!({ "domains": [] })).await.expect_problem(400, "null for every domain");
    edit(json!({ "expiresAt": "2001-01-01T00:00:00Z" })).await.expect_problem(400, "future");
    edit(json!({ "domains": null })).await.expect(200);
    app.delete("default").key(&key).await.expect(204);
    let soon = linklet_core::Time::now() + Duration::from_secs(3);
    edit(json!({ "expiresAt": soon })).await.expect(200);
    eventually("its end", async || {
        app.shorteners[1].get("/v1/me").key(&key).await.text().contains("has expired")
    })
    .await;
}

async fn nobody_gives_a_key_more_than_they_have(backend: Backend) {
    let app = App::start(backend, &[]).await;
    app.add_domain(json!({ "host": "a.example" })).await.expect(201);
    app.add_domain(json!({ "host": "b.example" })).await.expect(201);
    let limits = json!({ "owner": "team", "role": "manager", "rateLimit": "100/min", "allowance": "50/day", "domains": ["a.example"], "expiresAt": "2090-01-01T00:00:00Z" });
    let own = app.issue_key(limits.clone()).await;
    let manager = own.field("key");
    let issue = |mut body: Value| {
        body.as_object_mut().unwrap().entry("owner").or_insert("team".into());
        app.api().post("/v1/keys", body).key(&manager)
    };
    let edit = |id: &str, body: Value| {
        app.api().call("PATCH", &format!("/v1/keys/{id}")).body(body).key(&manager)
    };
    let child = issue(json!({ "role": "creator" })).await.expect(201);
    for field in ["rateLimit", "allowance", "domains", "expiresAt"] {
        assert_eq!(child.json[field], limits[field]);
        for id in [child.field("id"), own.field("id")] {
            edit(&id, json!({ field: null })).await.expect(403);
        }
    }
    for (field, more) in [
        ("admin", json!(true)),
        ("rateLimit", json!("101/hour")),
        ("rateLimit", json!("2/s")),
        ("allowance", json!("50/hour")),
        ("domains", json!(["a.example", "b.example"])),
        ("expiresAt", json!("2091-01-01T00:00:00Z")),
    ] {
        issue(json!({ field: more })).await.expect_problem(403, field);
    }
    issue(json!({ "owner": "other" })).await.expect(403);
    edit(&own.field("id"), json!({ "topUp": 1 })).await.expect(403);
    edit(&child.field("id"), json!({ "role": "viewer", "rateLimit": "1/s" })).await.expect(200);
    app.api()
        .call("PUT", "/v1/owners/team/members/group:all")
        .body(json!({ "role": "editor" }))
        .key(&manager)
        .await
        .expect(403);

    let admin = app.issue_key(json!({ "owner": "team", "admin": true })).await.field("id");
    edit(&admin, json!({ "name": "Mine" })).await.expect(404);
    assert_eq!(app.api().get("/v1/keys").key(&manager).await.items().len(), 2);
    let narrowed = json!({ "owner": "team", "admin": true, "role": "viewer" });
    app.api().post("/v1/keys", narrowed).key(ADMIN_KEY).await.expect_problem(400, "admin key");
}

async fn people_teams_and_rights_survive_an_export(backend: Backend) {
    let (app, provider) = with_provider(backend, &[]).await;
    let cookie = provider.sign_in(app.api(), json!({ "sub": "1", "name": "Writer" })).await;
    let space = create_as(&app, "own", json!({})).session(&cookie).await.field("owner");
    add_member(&app, "sales", &space, "viewer").await.expect(200);
    let made = linklet(
        &app,
        &[
            "keys",
            "create",
            "--owner",
            "sales",
            "--role",
            "viewer",
            "--expires-at",
            "2090-01-01T00:00:00Z",
        ],
        "",
    );
    let key = made.success().out;
    let export = |app: &App| {
        linklet(app, &["export", "--format", "jsonl", "--history=false"], "").success().out
    };
    let file = export(&app);
    assert!(file.starts_with(r#"{"linklet":{"format":3,"#) && !file.contains("sessions"), "{file}");

    let copy = App::start(Backend::Sqlite, &provider.settings()).await;
    for _ in 0..2 {
        import(&copy, &file, &[]).success();
        assert_eq!(content(&export(&copy)), content(&file));
    }
    copy.api().get("/v1/me").session(&cookie).await.expect(401);
    copy.create(json!({ "longUrl": URL }))
        .key(key.trim())
        .await
        .expect_problem(403, "yours is viewer");
    let cookie = provider.sign_in(copy.api(), json!({ "sub": "1" })).await;
    assert_eq!(
        copy.api().get("/v1/urls").session(&cookie).await.items()[0]["createdBy"]["name"],
        "Writer"
    );
    copy.api().get("/v1/urls?owner=sales").session(&cookie).await.expect(200);
}

#[tokio::test]
async fn no_limit_is_shed_through_a_member_a_domain_or_reuse() {
    let (app, provider) = with_provider(Backend::Sqlite, &[]).await;
    app.add_domain(json!({ "host": "a.example", "owners": ["team"] })).await.expect(201);
    let key = async |mut body: Value| {
        body["owner"] = "team".into();
        app.issue_key(body).await
    };
    for (field, limit) in
        [("expiresAt", "2090-01-01T00:00:00Z"), ("allowance", "2/day"), ("rateLimit", "2/s")]
    {
        let limited = key(json!({ "role": "manager", field: limit })).await.field("key");
        let add = app
            .api()
            .call("PUT", "/v1/owners/team/members/group:all")
            .body(json!({ "role": "manager" }));
        add.key(&limited).await.expect_problem(403, "may not change members");
    }
    let (whole, narrow) =
        (key(json!({})).await, key(json!({ "role": "manager", "domains": ["a.example"] })).await);
    app.api()
        .call("DELETE", &format!("/v1/keys/{}", whole.field("id")))
        .key(&narrow.field("key"))
        .await
        .expect(404);

    let reuse = |key: String| app.create(json!({ "longUrl": URL, "reuse": true })).key(&key);
    let creator = key(json!({ "role": "creator" })).await.field("key");
    let of_colleague = reuse(whole.field("key")).await.expect(201).field("code");
    let own = reuse(creator.clone()).await.expect(201).field("code");
    assert!(own != of_colleague && reuse(creator).await.expect(200).field("code") == own);

    add_member(&app, "team", "group:leads", "manager").await.expect(200);
    let cookie = provider.sign_in(app.api(), json!({ "sub": "1", "groups": ["leads"] })).await;
    let space = app.api().get("/v1/me").session(&cookie).await.field("owner");
    create_as(&app, "kept", json!({ "domain": "a.example" }))
        .key(&whole.field("key"))
        .await
        .expect(201);
    app.edit("kept?domain=a.example", json!({ "owner": space }))
        .session(&cookie)
        .await
        .expect_problem(403, "kept for some owners");
    app.api()
        .post("/v1/owners/team/transfer", json!({ "to": space }))
        .session(&cookie)
        .await
        .expect(403);
    linklet(&app, &["teams", "remove", "team", &space], "").failure("through the group \"leads\"");
    linklet(&app, &["teams", "transfer", "team", &space.to_uppercase().replace("PERSON:", "")], "")
        .failure("must be a team");
    linklet(&app, &["teams", "transfer", "team", "taem"], "").failure("Check its spelling");
}

#[tokio::test]
async fn an_admin_who_is_removed_keeps_no_way_back() {
    let (app, provider) = with_provider(Backend::Sqlite, &[]).await;
    let cookie = provider.sign_in(app.api(), json!({ "sub": "1", "groups": ["admins"] })).await;
    let space = app.api().get("/v1/me").session(&cookie).await.field("owner");
    let issue = |owner: &str| {
        app.api().post("/v1/keys", json!({ "owner": owner, "admin": true })).session(&cookie)
    };
    issue(&space).await.expect_problem(400, "must be a team");
    let key = issue("ops").await.expect(201).field("key");

    let body = r#"{"owner": "ops", "admin": true}"#;
    let mut slow = TcpStream::connect(("127.0.0.1", app.api().port)).await.unwrap();
    let head = format!(
        "POST /v1/keys HTTP/1.1\r\nhost: a\r\ncookie: {cookie}\r\ncontent-length: {}\r\nexpect: 100-continue\r\nconnection: close\r\n\r\n",
        body.len()
    );
    slow.write_all(head.as_bytes()).await.unwrap();
    // The body is asked for once the session has been accepted.
    let mut go_on = [0; 25];
    slow.read_exact(&mut go_on).await.unwrap();
    assert_eq!(&go_on, b"HTTP/1.1 100 Continue\r\n\r\n");
    linklet(&app, &["people", "remove", &space], "").success();
    // A check of the caller holds for a quarter of a second.
    tokio::time::sleep(Duration::from_millis(300)).await;
    slow.write_all(body.as_bytes()).await.unwrap();
    let mut answer = String::new();
    slow.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 401"), "{answer}");
    app.api().get("/v1/me").key(&key).await.expect(401);
}
