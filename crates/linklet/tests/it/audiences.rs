//! Setting an audience, and what it keeps from everyone else.

use linklet_core::links::Code;
use linklet_testkit::{ADMIN_KEY, Answer, App, Backend, eventually};
use serde_json::{Value, json};

use crate::{
    OTHER_URL, URL,
    browser::{Browser, company},
    cli::linklet,
    create_as,
    exporting::export,
    importing::import,
    make, store_of, with_provider,
};

in_both_forms!(
    no_route_shows_a_stranger_the_target_the_title_or_the_card,
    one_setting_makes_a_domain_internal_with_its_old_links,
    on_an_internal_domain_every_name_looks_alike_to_a_stranger,
    exports_and_imports_keep_every_audience
);

async fn no_route_shows_a_stranger_the_target_the_title_or_the_card(backend: Backend) {
    let company = company(backend, "public").await;
    let (app, secret) = (&company.0, "https://example.com/secret");
    let (own, other) = (app.key_for("hr").await, app.key_for("sales").await);
    let mut fields = json!({
        "longUrl": secret, "title": "secret", "card": { "title": "secret" }, "fallbackUrl": secret, "audience": "signedIn",
        "rules": [{ "when": { "os": ["ios"] }, "longUrl": secret }],
    });
    create_as(app, "now", fields.clone()).key(&own).await.expect(201);
    fields["startsAt"] = "2099-01-01T00:00:00Z".into();
    create_as(app, "later", fields).key(&own).await.expect(201);
    let mut colleague = Browser::of(&company, "staff", &[]);
    assert_eq!(colleague.open("https://s.example/later").await.location(), secret);
    assert_eq!(colleague.open("https://s.example/now").await.location(), secret);
    crate::report_at(app, "code=now", 1).await;
    let shared = app
        .api()
        .post("/v1/shared-reports", json!({ "code": "now" }))
        .key(&own)
        .await
        .field("secret");

    let mut answers = vec![app.api().get("/v1/stats/shared").key(&shared).await.expect(200)];
    for code in ["now", "later"] {
        for path in
            [code.to_owned(), format!("{code}+"), format!("urls/{code}"), code.to_uppercase()]
        {
            for (method, agent) in [
                ("GET", "Slackbot-LinkExpanding 1.0"),
                ("GET", crate::BROWSER),
                ("HEAD", "curl"),
                ("POST", "curl"),
            ] {
                answers.push(
                    app.redirectors[0]
                        .call(method, &format!("/{path}"))
                        .header("user-agent", agent)
                        .await,
                );
            }
        }
        for rest in ["", "/qr", "/history", "/stats"] {
            let read = || app.api().get(&format!("/v1/urls/{code}{rest}"));
            let both = [read().await, read().key(&other).await];
            assert!(both.iter().all(|it| it.status >= 400), "{code}{rest}");
            answers.extend(both);
        }
        answers.push(
            app.api()
                .get(&format!("/yourls-api.php?action=expand&shorturl={code}&signature={other}"))
                .await,
        );
    }
    answers.push(app.api().get("/v1/directory").key(&other).await.expect(200));
    answers.push(app.api().get("/-/suggest?q=n").await.expect(200));
    for answer in answers {
        assert!(
            !format!("{:?} {}", answer.headers, answer.text()).contains("secret"),
            "{answer:?}"
        );
        assert!(answer.status == 405 || answer.header("cache-control") == "no-store", "{answer:?}");
    }
    let seen = colleague.call("GET", "https://s.example/v1/urls/now").await.expect(200);
    assert_eq!((seen.field("longUrl"), seen.json.get("title")), (secret.into(), None));
}

async fn one_setting_makes_a_domain_internal_with_its_old_links(backend: Backend) {
    let company = company(backend, "public").await;
    let (app, store) = (&company.0, store_of(&company.0).await);
    let set = async |host: &str, audience: Value| {
        let edit = app
            .api()
            .call("PATCH", &format!("/v1/domains/{host}"))
            .body(json!({ "audience": audience }));
        edit.key(ADMIN_KEY).await.expect(200)
    };
    for (host, domain, suffix) in
        [("go.example", "go.example", "@go.example"), ("s.example", "", "")]
    {
        let items = (0..600)
            .map(|number| json!({ "longUrl": URL, "alias": format!("n{number}"), "domain": host }));
        app.api()
            .post("/v1/bulk", json!({ "items": Vec::from_iter(items) }))
            .key(ADMIN_KEY)
            .await
            .expect(200);
        let (short, url) = (format!("{host}/n99"), format!("https://{host}/n99"));
        app.spread_on(&short, 302, URL).await;

        assert_eq!(set(host, json!("signedIn")).await.field("audience"), "signedIn");
        for redirector in &app.redirectors {
            eventually("the setting", async || {
                redirector.visit("n99").header("host", host).await.location().contains("/-/pass/")
            })
            .await;
        }
        let mut browser = Browser::of(&company, "staff", &[]);
        assert_eq!(browser.open(&url).await.location(), URL);
        let link = app.api().get(&format!("/v1/urls/n99?domain={domain}")).key(ADMIN_KEY).await;
        assert_eq!(
            [link.field("audience"), link.field("effectiveAudience")],
            ["public", "signedIn"]
        );

        // By this, a process that knows nothing of the domain's audience answers 503.
        let last = Code::from_stored(&format!("n99{suffix}"));
        let requires = async || store.link(&last).await.unwrap().unwrap().all_requirements();
        eventually("the last link's note", async || requires().await == ["audience"]).await;
        assert_eq!(
            app.api()
                .get(&format!("/v1/urls/n99/history?domain={domain}"))
                .key(ADMIN_KEY)
                .await
                .items()
                .len(),
            1
        );

        set(host, json!("owner")).await;
        eventually("only its team", async || browser.open(&url).await.status == 403).await;
        set(host, Value::Null).await;
        app.spread_on(&short, 302, URL).await;
        assert!(requires().await.is_empty());
    }
}

async fn on_an_internal_domain_every_name_looks_alike_to_a_stranger(backend: Backend) {
    let company = company(backend, "signedIn").await;
    let app = &company.0;
    let other = app.key_for("sales").await;
    let elsewhere =
        app.issue_key(json!({ "owner": "admin", "domains": ["s.example"] })).await.field("key");
    for name in ["live", "dead", "gone"] {
        make(app, name, json!({ "domain": "go.example" })).await;
    }
    app.delete("dead?domain=go.example").key(ADMIN_KEY).await.expect(204);
    app.api().post("/v1/urls/gone/erase?domain=go.example", "").key(ADMIN_KEY).await.expect(200);
    let ask = async |name: &str| {
        let summary = |it: Answer| {
            format!(
                "{} {} {}",
                it.status, it.json["detail"], it.json["failures"][0]["problem"]["detail"]
            )
        };
        let mut answers = Vec::new();
        for path in [name.to_owned(), format!("{name}+"), format!("{name}/x")] {
            let visit = app.visit(&path).header("host", "go.example").await;
            answers.push(format!(
                "{} {:.45}",
                visit.location().len(),
                visit.expect(302).location()
            ));
        }
        for (method, rest) in [
            ("GET", ""),
            ("GET", "/qr"),
            ("GET", "/stats"),
            ("GET", "/history"),
            ("DELETE", ""),
            ("POST", "/erase"),
            ("POST", "/release"),
        ] {
            let call = || {
                app.api()
                    .call(method, &format!("/v1/urls/{name}{rest}?domain=go.example"))
                    .header("if-match", "\"a.1\"")
            };
            for call in [
                call(),
                call().key(&other),
                call().key(&elsewhere),
                call().key(&format!("llm_{name}{method}{rest}")),
            ] {
                answers.push(summary(call.await));
            }
        }
        let bulk = json!({ "codes": [format!("{name}@go.example")], "change": { "title": "x" } });
        answers.push(summary(app.api().post("/v1/bulk/edit", bulk).key(&other).await));
        answers
    };
    let unknown = ask("none").await;
    for name in ["live", "dead", "gone"] {
        assert_eq!(ask(name).await, unknown, "{name}");
    }
    let search = json!({ "notFoundUrl": OTHER_URL });
    app.api().call("PATCH", "/v1/domains/go.example").body(search).key(ADMIN_KEY).await.expect(200);
    let mut staff = Browser::of(&company, "staff", &[]);
    eventually("the search", async || {
        staff.open("https://go.example/none").await.location() == OTHER_URL
    })
    .await;
    for redirector in &app.redirectors {
        for path in [".well-known/assetlinks.json", ".well-known/x", "-/x"] {
            redirector.visit(path).header("host", "go.example").await.expect(404);
        }
    }
}

#[tokio::test]
async fn neither_a_manage_token_nor_a_key_for_other_domains_reaches_a_closed_link() {
    let (app, _provider) = with_provider(Backend::Sqlite, &[]).await;
    app.add_domain(json!({ "host": "go.example" })).await.expect(201);
    let elsewhere =
        app.issue_key(json!({ "owner": "admin", "domains": ["go.example"] })).await.field("key");
    make(&app, "own", json!({ "audience": "owner" })).await;
    app.api().get("/v1/urls/own").key(&elsewhere).await.expect(403);

    let mut tokens = Vec::new();
    for code in ["a", "b"] {
        tokens.push(create_as(&app, code, json!({})).await.field("manageToken"));
    }
    let closed = json!({ "audience": "signedIn" });
    app.edit("a", closed.clone()).key(ADMIN_KEY).await.expect(200);
    app.edit("a", json!({ "audience": null })).key(&tokens[0]).await.expect(403);
    app.api().call("PATCH", "/v1/domains/localhost").body(closed).key(ADMIN_KEY).await.expect(200);
    app.api()
        .post("/v1/urls/b/rename", json!({ "alias": "own" }))
        .key(&tokens[1])
        .await
        .expect(403);
}

#[tokio::test]
async fn a_removed_domain_gets_no_ticket_and_its_links_stay_closed() {
    let company = company(Backend::Sqlite, "signedIn").await;
    let app = &company.0;
    make(app, "a", json!({ "domain": "go.example" })).await;
    let mut browser = Browser::of(&company, "staff", &[]).sign_in().await;
    browser.open("https://go.example/a").await;
    let issue = browser.trail.iter().find(|it| it.contains("/issue")).unwrap().clone();
    app.delete("a?domain=go.example").key(ADMIN_KEY).await.expect(204);
    app.api().call("DELETE", "/v1/domains/go.example").key(ADMIN_KEY).await.expect(204);
    browser.get(&issue).await.expect(400);

    let (store, code) = (store_of(app).await, Code::from_stored("a@go.example"));
    eventually("the job", async || {
        store.link(&code).await.unwrap().unwrap().policy.domain_audience.is_public()
    })
    .await;
    app.add_domain(json!({ "host": "go.example" })).await.expect(201);
    let restored = app.api().post("/v1/urls/a/restore?domain=go.example", "").key(ADMIN_KEY).await;
    assert_eq!(restored.field("audience"), "signedIn");
}

#[tokio::test]
async fn an_audience_needs_sign_in_and_an_owner() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let (internal, why) = (json!({ "audience": "signedIn" }), "LINKLET_OIDC_ISSUER");
    create_as(&app, "a", internal.clone()).key(ADMIN_KEY).await.expect_problem(400, why);
    assert_eq!(make(&app, "a", json!({ "audience": "public" })).await.field("audience"), "public");
    app.edit("a", internal.clone()).key(ADMIN_KEY).await.expect_problem(400, why);
    app.api()
        .post("/v1/bulk/edit", json!({ "codes": ["a"], "change": internal }))
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, why);
    app.add_domain(json!({ "host": "go.example", "audience": "owner" }))
        .await
        .expect_problem(400, why);
    app.api()
        .call("PATCH", "/v1/domains/localhost")
        .body(&internal)
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, why);
    import(&app, format!("code,url,Audience\nb,{URL},Signed in\n"), &[]).failure(why);
    import(&app, format!("code,url,Audience\nb,{URL},Students\n"), &[]).failure("--ignore-column");
    app.edit("a", json!({ "audience": "staff" }))
        .key(ADMIN_KEY)
        .await
        .expect_problem(400, "public, signedIn or owner");
    assert!(!app.api().get("/").await.text().contains("opensearch"));

    let (app, _provider) = with_provider(Backend::Sqlite, &[]).await;
    app.add_domain(json!({ "host": "go.example", "audience": "signedIn" })).await.expect(201);
    for fields in [internal, json!({ "domain": "go.example" })] {
        create_as(&app, "a", fields).await.expect_problem(401, "need a key");
    }
}

async fn exports_and_imports_keep_every_audience(backend: Backend) {
    let (source, _provider) = company(backend, "signedIn").await;
    linklet(&source, &["shorten", URL, "--alias", "team", "--audience", "owner"], "").success();
    make(&source, "open", json!({})).await;
    make(&source, "wiki", json!({ "domain": "go.example", "longUrl": OTHER_URL })).await;
    let audiences = async |app: &App| {
        let list = app.api().get("/v1/urls?owner=*").key(ADMIN_KEY).await;
        let one = |it: &Value| {
            (
                it["code"].as_str().unwrap().to_owned(),
                json!([it["audience"], it["effectiveAudience"]]),
            )
        };
        list.items().iter().map(one).collect::<Value>()
    };
    let expected = |wiki| json!({ "team": ["owner", "owner"], "open": ["public", "public"], "wiki": [wiki, "signedIn"] });
    let (jsonl, csv) = (export(&source, "jsonl"), export(&source, "csv"));
    assert!(!jsonl.contains("passes") && !jsonl.contains("drawnAt"));
    for (file, flags, wiki) in [
        (&jsonl, &[][..], "public"),
        (&jsonl, &["--map-domain", "go.example="], "signedIn"),
        (&csv, &["--keep-domains"], "signedIn"),
    ] {
        let (copy, _provider) = with_provider(Backend::Sqlite, &[]).await;
        import(&copy, file, flags).success();
        eventually("the audiences", async || audiences(&copy).await == expected(wiki)).await;
    }
    import(&source, &csv, &["--update"]).success();
    assert_eq!(audiences(&source).await, expected("public"));

    // Without sign-in an export still comes in whole, and nobody gets through.
    let bare = App::start(Backend::Sqlite, &[]).await;
    import(&bare, &jsonl, &[]).success();
    bare.spread("team", 503, "").await;
    bare.spread_on("go.example/wiki", 503, "").await;
}
