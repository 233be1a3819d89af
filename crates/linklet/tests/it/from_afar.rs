//! The command line on a machine that knows only a server and a key, and managers' imports.

use linklet_testkit::{ADMIN_KEY, App, Backend, built, eventually};
use serde_json::{Value, json};

use crate::{
    OTHER_URL, URL,
    cli::{Ran, finish, from_afar},
    exporting::{content, export},
    importing::{link, links},
    make, store_of,
};

in_both_forms!(
    import_export_and_keys_go_to_the_server,
    a_file_of_any_size_comes_in_parts_that_may_reach_any_shortener,
    a_manager_imports_into_their_own_team_and_touches_nothing_else,
);

fn import(app: &App, key: &str, file: &str, flags: &[&str]) -> Ran {
    from_afar(app, key, &[&["import", "-"], flags].concat(), file)
}

async fn manager(app: &App, mut fields: Value) -> String {
    (fields["owner"], fields["role"]) = ("sales".into(), "manager".into());
    app.issue_key(fields).await.expect(201).field("key")
}

async fn import_export_and_keys_go_to_the_server(backend: Backend) {
    let app = App::start(backend, &[("PUBLIC_URL", "https://s.example")]).await;
    let run = |arguments: &[&str]| from_afar(&app, ADMIN_KEY, arguments, "");
    let file =
        format!("\"Label, short\",url,expires\nk,{URL},01/02/2099\n,{OTHER_URL},\nbad,hello,\n");
    import(&app, ADMIN_KEY, &file, &[]).failure("--column code=Labelshort");
    let flags = [
        "--column",
        "code=Label, short",
        "--dates",
        "dmy",
        "--timezone",
        "Europe/Berlin",
        "--owner",
        "press",
    ];
    let ran = import(&app, ADMIN_KEY, &file, &flags)
        .failure("line 4: url is not a URL")
        .says("Writing to the server")
        .says("2 new");
    assert!(ran.out.ends_with(&format!("\t{OTHER_URL}\n")), "{ran:?}");
    assert_eq!(link(&app, "k").await["expiresAt"], "2099-02-01T23:00:00Z");
    import(&app, "", &file, &[]).failure("LINKLET_KEY");

    let key =
        run(&["keys", "create", "--owner", "sales", "--role", "viewer", "--allowance", "5/day"])
            .success()
            .out;
    let listed = run(&["keys", "list"]).success().out;
    assert!(listed.contains("\tsales\t5 left of 5/day, viewer\n"), "{listed}");
    assert_eq!(listed, crate::cli::linklet(&app, &["keys", "list"], "").out);

    make(&app, "deleted", json!({})).await;
    app.delete("deleted").key(ADMIN_KEY).await.expect(204);
    assert_eq!(run(&["export"]).success().out, export(&app, "csv"));
    assert_eq!(
        content(&run(&["export", "--format", "jsonl", "--history=false"]).success().out),
        content(&export(&app, "jsonl"))
    );
    assert_eq!(from_afar(&app, key.trim(), &["export"], "").success().out.lines().count(), 1);
    from_afar(&app, key.trim(), &["export", "--format", "jsonl"], "").failure("Only an admin");
    run(&["keys", "revoke", listed.lines().last().unwrap().split('\t').next().unwrap()]).success();
    app.api().get("/v1/urls").key(key.trim()).await.expect(401);
    for command in [&["migrate"][..], &["doctor"], &["backup", "-"], &["restore", "-"]] {
        run(command).failure("works on the store itself");
    }
}

#[tokio::test]
async fn only_the_server_makes_a_store_unasked() {
    let sandbox = linklet_testkit::Sandbox::new();
    let (store, file) = (sandbox.path("new.db"), sandbox.path("links.txt"));
    std::fs::write(&file, URL).unwrap();
    let import = |flags: &[&str]| {
        let mut command = built("linklet");
        command.env("LINKLET_STORE_URL", format!("sqlite:{}", store.display()));
        finish(command, &[&["import", file.to_str().unwrap()], flags].concat(), "")
    };
    import(&[]).failure("--create-store");
    assert!(!store.exists());
    import(&["--create-store"]).success().says("1 new");
}

async fn a_file_of_any_size_comes_in_parts_that_may_reach_any_shortener(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let rows: String = (0..24).map(|n| format!("n{n},{URL},{}\n", "x".repeat(500_000))).collect();
    import(&app, ADMIN_KEY, &format!("alias,url,notes\n{rows}"), &[]).success().says("24 new");

    let other = manager(&app, json!({})).await;
    let put = |part: usize, body: String| {
        app.shorteners[part % 2]
            .call("PUT", &format!("/v1/uploads/f/{part}"))
            .body(body)
            .key(ADMIN_KEY)
    };
    put(1, URL.into()).await.expect_problem(400, "must be 0");
    for (part, body) in [(0, "alias,url\nla"), (0, "alias,url\nla"), (1, &format!("st,{URL}"))] {
        put(part, body.into()).await.expect(204);
    }
    let take = |key| app.api().post("/v1/import?upload=f", "").key(key);
    take(&other).await.expect_problem(400, "not one of yours");
    assert_eq!(take(ADMIN_KEY).await.expect(200).json["created"], 1);
    take(ADMIN_KEY).await.expect_problem(400, "has been imported");
    app.spread("last", 302, URL).await;

    let begin = |name| {
        app.api()
            .call("PUT", &format!("/v1/uploads/at-once-{name}/0"))
            .body(URL)
            .key(&other)
            .into_future()
    };
    futures_util::future::join_all((0..16).map(begin)).await;
    for name in 0..6 {
        app.api()
            .call("PUT", &format!("/v1/uploads/{name}/0"))
            .body(URL)
            .key(&other)
            .await
            .expect(204);
    }
    let parts = store_of(&app).await.records_after("upload-part", "", 100).await.unwrap();
    assert_eq!(parts.iter().filter(|it| it.json.is_some()).count(), 4);
}

async fn a_manager_imports_into_their_own_team_and_touches_nothing_else(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let key = manager(&app, json!({})).await;
    app.add_domain(json!({ "host": "closed.example", "owners": ["press"] })).await.expect(201);
    app.add_domain(json!({ "host": "open.example" })).await.expect(201);
    let secret = "https://example.com/secret";
    import(&app, ADMIN_KEY, &format!("code,url,clicks,maxVisits\nMixed,{secret},7,9\n"), &[])
        .success();
    make(&app, "promo", json!({ "longUrl": secret })).await;
    make(&app, "docs", json!({ "forwardPath": true })).await;
    make(&app, "wiki/setup", json!({})).await;
    let before = links(&app).await;

    for row in [
        "Mixed,,,",
        "promo,,,",
        "PROMO,,,",
        "docs/setup,,,",
        "wiki,,true,",
        "k,closed.example,,",
        "k,new.example,,",
    ] {
        let file = format!("code,domain,forwardPath,url,clicks,maxVisits\n{row}{OTHER_URL},9,9\n");
        let ran = import(&app, &key, &file, &["--overwrite", "--keep-domains"])
            .failure("0 new, 0 updated");
        assert!(!ran.err.contains(secret), "{ran:?}");
    }
    import(&app, &key, &format!("alias,url\nmixed,{secret}\n"), &[]).failure("someone else's name");
    import(
        &app,
        &key,
        &link(&app, "promo").await["shortUrl"].as_str().unwrap().replace("promo", "docs"),
        &[],
    )
    .failure("0 new");
    import(&app, &key, URL, &["--owner", "press"]).failure("not in this team");
    import(&app, &key, &export(&app, "jsonl"), &[]).failure("Only an admin");
    assert_eq!(links(&app).await, before);

    // Another link's id would bring its clicks.
    let table = export(&app, "csv")
        .lines()
        .filter(|it| it.starts_with("code,") || it.starts_with("Mixed,"))
        .collect::<Vec<_>>()
        .join("\n");
    import(&app, &key, &table.replace("Mixed", "copy").replace(",7,", ",0,"), &[]).success();
    assert_eq!(link(&app, "copy/stats").await["clicks"], 0);

    let file = format!(
        "alias,url,owner,domain,banned,created\nours,{URL},press,open.example,yes,2099-01-01\n"
    );
    import(&app, &key, &file, &[]).success();
    let ours = link(&app, "ours?domain=open.example").await;
    assert_eq!(
        json!([ours["owner"], ours["disabled"], ours["blocked"]]),
        json!(["sales", true, false])
    );
    assert!(ours["createdAt"].as_str() < Some("2099"));
}

#[tokio::test]
async fn a_managers_import_pays_for_its_new_links() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let file = |count: u32| {
        "alias,url\n".to_owned()
            + &(0..count).map(|n| format!("n{n},{URL}\nn{n},{URL}\n")).collect::<String>()
    };
    let key = manager(&app, json!({ "allowance": "8/year" })).await;
    for flags in [&["--dry-run"][..], &[], &[]] {
        import(&app, &key, &file(3), flags).success();
    }
    eventually("the allowance", async || {
        app.api().get("/v1/keys").key(ADMIN_KEY).await.items().last().unwrap()["remaining"] == 5
    })
    .await;
    import(&app, &key, &file(9), &[]).failure("allowance");
    import(&app, &manager(&app, json!({ "rateLimit": "2/day" })).await, &file(9), &[])
        .failure("2/day");
    assert_eq!(links(&app).await.len(), 3);
}

#[tokio::test]
async fn an_admin_key_that_expires_moves_no_keys() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let key = app
        .issue_key(json!({ "owner": "ops", "admin": true, "expiresAt": "2099-01-01T00:00:00Z" }))
        .await
        .field("key");
    from_afar(&app, &key, &["export", "--format", "jsonl"], "").failure("would outlast it");
    import(&app, &key, &export(&app, "jsonl"), &[]).failure("would outlast it");
    import(&app, &key, URL, &[]).success();
}

#[tokio::test]
async fn a_managers_link_takes_over_nothing_and_its_update_obeys_the_rules_of_an_edit() {
    let app = App::start(Backend::Sqlite, &[("MAX_LIFETIME", "3650d")]).await;
    let file = |created: &str, clicks: u32, fallback: &str| {
        format!(
            "alias,url,created,expires,clicks,maxVisits,fallbackUrl\nk,{URL},{created},2099-01-01,{clicks},9,{fallback}\n"
        )
    };
    import(&app, ADMIN_KEY, &file("2026-01-01", 5, URL), &[]).success();
    app.delete("k").key(ADMIN_KEY).await.expect(204);
    app.api().post("/v1/urls/k/release", "").key(ADMIN_KEY).await.expect(204);
    let key = manager(&app, json!({})).await;
    import(&app, &key, &file("2026-01-01", 0, URL), &[]).success();
    let before = link(&app, "k").await;
    assert_eq!(before["visitsLeft"], 9);
    assert_eq!(app.api().get("/v1/urls/k/history").key(&key).await.items().len(), 1);

    import(&app, &key, &file("2026-06-01", 2, URL), &["--update"]).success();
    let after = link(&app, "k").await;
    assert_eq!(json!([after["expiresAt"], after["visitsLeft"]]), json!([before["expiresAt"], 7]));
    app.edit("k", json!({ "blocked": true })).key(ADMIN_KEY).await.expect(200);
    import(&app, &key, &file("2026-01-01", 2, OTHER_URL), &["--update"]).failure("is blocked here");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_import_that_waits_for_its_rate_ends_with_its_key() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let key = app.issue_key(json!({ "owner": "sales", "role": "manager", "rateLimit": "6/min", "allowance": "100/year" })).await;
    let import = app.api().post("/v1/import", format!("{URL}\n").repeat(7)).key(&key.field("key"));
    let revoke = async {
        let remaining = async || {
            app.api().get("/v1/keys").key(ADMIN_KEY).await.items().last().unwrap()["remaining"]
                .clone()
        };
        eventually("the payment", async || remaining().await == 93).await;
        app.api()
            .call("DELETE", &format!("/v1/keys/{}", key.field("id")))
            .key(ADMIN_KEY)
            .await
            .expect(204);
    };
    tokio::join!(import.into_future(), revoke).0.expect(401);
    assert!(links(&app).await.is_empty());
}
