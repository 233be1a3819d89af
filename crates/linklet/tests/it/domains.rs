use futures_util::future::join_all;
use linklet_testkit::{ADMIN_KEY, App, Backend, Service, eventually};
use serde_json::{Value, json};

use crate::{OTHER_URL, URL, cli::linklet, importing::import};

in_both_forms!(
    namesakes_are_kept_apart,
    a_visit_goes_by_its_host,
    only_admins_manage_domains_and_owners_limit_creating,
    each_domain_has_its_own_fallbacks_and_none_may_loop,
    domains_that_are_added_at_once_are_all_kept,
    domains_survive_export_and_import,
);

const DE: &str = "de.example";
const BELOW_A_PATH: (&str, &str) = ("PUBLIC_URL", "https://s.example:8443/go");

/// With `menu` on the default domain, leading to `URL`, and on `DE`, leading to `OTHER_URL`.
async fn with_namesakes(backend: Backend, settings: &[(&str, &str)]) -> App {
    let settings = [&[BELOW_A_PATH], settings].concat();
    let app = App::start(backend, &settings).await;
    app.add_domain(json!({ "host": "DE.example.", "otherHosts": ["bücher.example"] }))
        .await
        .expect(201);
    app.create(json!({ "longUrl": URL, "alias": "menu" })).key(ADMIN_KEY).await.expect(201);
    // The other shortener has yet to hear of the domain.
    let namesake = json!({ "longUrl": OTHER_URL, "alias": "Menu", "domain": DE });
    app.shorteners[1].post("/v1/urls", namesake).key(ADMIN_KEY).await.expect(201);
    app.spread_on("de.example/menu", 302, OTHER_URL).await;
    app
}

async fn listed(app: &App, query: &str) -> Value {
    let page = app.api().get(&format!("/v1/urls?{query}")).key(ADMIN_KEY).await.expect(200);
    page.items().iter().map(|link| link["domain"].clone()).collect()
}

async fn namesakes_are_kept_apart(backend: Backend) {
    let app = with_namesakes(backend, &[]).await;
    let get = |path: &str| app.api().get(&format!("/v1/urls/{path}")).key(ADMIN_KEY);
    let german = get("menu?domain=B%C3%9Ccher.example").await.expect(200);
    assert_eq!(
        ["code", "domain", "shortUrl"].map(|it| german.field(it)),
        ["menu", DE, "https://de.example:8443/menu"]
    );
    assert_eq!(get("menu?domain=s.example").await.json, get("menu").await.json);
    assert_eq!(get("menu").await.json["domain"], Value::Null);
    assert_ne!(
        get("menu/qr?domain=de.example").await.expect(200).bytes,
        get("menu/qr").await.bytes
    );
    get("menu?domain=fr.example").await.expect_problem(404, "fr.example");
    get("menu@de.example").await.expect(404);

    for (query, expected) in [
        ("", json!([DE, null])),
        ("domain=s.example", json!([null])),
        ("domain=de.example", json!([DE])),
        ("domain=*", json!([DE, null])),
        ("domain=*&q=de.example/MENU", json!([DE])),
        ("domain=*&q=s.example:8443/go/menu", json!([null])),
    ] {
        assert_eq!(listed(&app, query).await, expected, "{query}");
    }

    app.visit("menu").header("host", DE).header("user-agent", "Mozilla/5.0").await.expect(302);
    eventually("the click", async || get("menu/stats?domain=de.example").await.json["clicks"] == 1)
        .await;
    assert_eq!(get("menu/stats").await.json["clicks"], 0);

    let reuse = |domain: Value| {
        app.create(json!({ "longUrl": URL, "reuse": true, "domain": domain })).key(ADMIN_KEY)
    };
    assert_eq!(reuse(json!("S.example")).await.expect(200).field("code"), "menu");
    assert_eq!(reuse(json!(DE)).await.expect(201).json, reuse(json!(DE)).await.expect(200).json);
    reuse(json!("fr.example")).await.expect_problem(400, "domain fr.example");
    let once = |domain| {
        app.create(json!({ "longUrl": URL, "domain": domain }))
            .header("idempotency-key", "k")
            .key(ADMIN_KEY)
    };
    assert_eq!(once(Some(DE)).await.expect(201).json, once(Some(DE)).await.json);
    once(None).await.expect(422);

    for short_url in ["https://de.example/x", "bücher.example:8443/menu"] {
        let target = json!({ "longUrl": short_url });
        app.create(target.clone()).key(ADMIN_KEY).await.expect_problem(400, "already a short URL");
        app.edit("menu", target).key(ADMIN_KEY).await.expect_problem(400, "already a short URL");
    }

    app.delete("menu?domain=de.example").key(ADMIN_KEY).await.expect(204);
    app.spread_on("de.example/menu", 410, "").await;
    app.spread("menu", 302, URL).await;
    app.api().post("/v1/urls/menu/restore?domain=de.example", "").key(ADMIN_KEY).await.expect(200);
    app.edit("menu?domain=de.example", json!({ "longUrl": "https://example.de/" }))
        .key(ADMIN_KEY)
        .await
        .expect(200);
    app.spread_on("de.example/menu", 302, "https://example.de/").await;
    app.spread("menu", 302, URL).await;
}

async fn a_visit_goes_by_its_host(backend: Backend) {
    let app = with_namesakes(backend, &[("TRUSTED_PROXIES", "127.0.0.1")]).await;
    for (host, forwarded, target) in [
        ("DE.Example.:443", None, OTHER_URL),
        ("xn--bcher-kva.example", None, OTHER_URL),
        ("BÜCHER.example", None, OTHER_URL),
        ("unknown.example", None, URL),
        ("[::1]:80", None, URL),
        ("internal", Some("de.example, inner.proxy"), OTHER_URL),
        (DE, Some("de.example, s.example"), URL),
    ] {
        let visit = app.visit("MENU").header("host", host);
        let visit =
            forwarded.into_iter().fold(visit, |it, hosts| it.header("x-forwarded-host", hosts));
        assert_eq!(visit.await.location(), target, "{host}");
    }
    assert!(app.visit("menu+").header("host", DE).await.expect(200).text().contains(OTHER_URL));
    app.visit(&app.shorten(URL).await).header("host", DE).await.expect(404);
    app.visit("menu@de.example").await.expect(404);

    let direct = Service::start(&app.sandbox, "redirector", &[("STORE_URL", &app.store_url)]).await;
    assert_eq!(direct.visit("menu").header("x-forwarded-host", DE).await.location(), URL);

    for (host, status) in
        [(DE, 200), ("xn--bcher-kva.example", 200), ("s.example", 200), ("fr.example", 404)]
    {
        app.api().get("/-/domain-check").query("domain", host).await.expect(status);
    }
    let yourls = |query: &str| {
        app.api()
            .get(&format!("/yourls-api.php?signature={ADMIN_KEY}&format=simple&{query}"))
            .header("host", DE)
    };
    assert_eq!(yourls("action=expand&shorturl=menu").await.text(), OTHER_URL);
    assert_eq!(
        yourls("action=shorturl&keyword=neu").query("url", URL).await.text(),
        "https://de.example:8443/neu"
    );
}

async fn only_admins_manage_domains_and_owners_limit_creating(backend: Backend) {
    let app =
        App::start(backend, &[("PUBLIC_URL", "https://s.example"), ("ANONYMOUS", "true")]).await;
    let (sales, support) = (app.key_for("sales").await, app.key_for("support").await);
    app.api().post("/v1/domains", json!({ "host": DE })).key(&sales).await.expect(403);
    app.api().get("/v1/domains").await.expect(401);
    app.add_domain(json!({ "host": DE, "owners": ["sales"], "otherHosts": ["www.de.example"] }))
        .await
        .expect(201);
    for (body, status, words) in [
        (json!({ "host": "De.Example" }), 409, "a domain already"),
        (
            json!({ "host": "fr.example", "otherHosts": ["www.de.example"] }),
            409,
            "other hosts of de.example",
        ),
        (json!({ "host": "s.example" }), 409, "default domain"),
        (json!({ "host": "https://fr.example/" }), 400, "without a scheme"),
        (json!({ "host": "192.0.2.1" }), 400, "host name"),
        (json!({ "host": "*.example" }), 400, "host name"),
    ] {
        app.add_domain(body).await.expect_problem(status, words);
    }

    let create = || app.create(json!({ "longUrl": URL, "alias": "a", "domain": DE }));
    create().await.expect(403);
    create().key(&support).await.expect_problem(403, "Only some owners");
    create().key(&sales).await.expect(201);
    for (key, domains) in [(&sales, json!([DE])), (&support, json!([]))] {
        assert_eq!(app.api().get("/v1/me").key(key).await.json["domains"], domains);
    }

    let run = |line: &str| linklet(&app, &line.split(' ').collect::<Vec<_>>(), "");
    run("domains edit de.example --owner  --home-url https://example.de").success();
    assert_eq!(
        run("domains list").success().out,
        "de.example\twww.de.example\t\thttps://example.de/\t\t\tpublic\n"
    );
    assert_eq!(
        run("list --owner * --domain de.example").success().out.split('\t').next(),
        Some("https://de.example/a")
    );
    assert_eq!(run("expand https://www.de.example/a").success().out.trim(), URL);
    run("domains remove www.de.example").failure("not one of");
    run("domains remove de.example").failure("still has links");
    run("delete a --domain de.example").success();
    run("domains remove de.example").success();
    create().key(&sales).await.expect(400);
    run("domains add fr.example").success();
    assert_eq!(
        run("shorten example.com --alias b --domain fr.example").success().out,
        "https://fr.example/b\n"
    );
}

async fn each_domain_has_its_own_fallbacks_and_none_may_loop(backend: Backend) {
    let settings = [("NOT_FOUND_URL", "https://old.example/{path}"), ("HOME_URL", URL)];
    let app = with_namesakes(backend, &settings).await;
    app.spread("caf%C3%A9/x?a=1", 302, "https://old.example/caf%C3%A9/x?a=1").await;
    app.spread_on("de.example/x", 404, "").await;
    assert_eq!(app.api().get("/").header("host", DE).await.location(), URL);

    let edit =
        |body: Value| app.api().call("PATCH", "/v1/domains/de.example").body(body).key(ADMIN_KEY);
    let urls = json!({ "homeUrl": OTHER_URL, "notFoundUrl": "https://old.example/?q={path}", "goneUrl": "https://de.example/" });
    assert_eq!(edit(urls).await.expect(200).field("notFoundUrl"), "https://old.example/?q={path}");
    app.spread_on("de.example/a&b=c?d", 302, "https://old.example/?q=a%26b%3Dc").await;
    assert_eq!(app.api().get("/").header("host", DE).await.location(), OTHER_URL);
    app.delete("menu?domain=de.example").key(ADMIN_KEY).await.expect(204);
    app.spread_on("de.example/menu", 302, "https://de.example/").await;

    app.add_domain(json!({ "host": "fr.example", "homeUrl": "https://de.example/" }))
        .await
        .expect(201);
    for (body, words) in [
        (json!({ "homeUrl": "https://bücher.example" }), "circle"),
        (json!({ "homeUrl": "https://de.example/start" }), "circle"),
        (json!({ "homeUrl": "https://fr.example/" }), "circle"),
        (json!({ "notFoundUrl": "https://fr.example/{path}" }), "circle"),
        (json!({ "notFoundUrl": "https://old.example{path}" }), "after the host"),
        (json!({ "goneUrl": "javascript:1" }), "goneUrl must be a URL"),
    ] {
        edit(body).await.expect_problem(400, words);
    }
    app.add_domain(
        json!({ "host": "old.example", "notFoundUrl": "https://s.example:8443/go/{path}" }),
    )
    .await
    .expect_problem(400, "circle");
}

async fn domains_that_are_added_at_once_are_all_kept(backend: Backend) {
    let app = App::start(backend, &[]).await;
    let add = |n: usize| {
        let body = json!({ "host": format!("d{}.example", n / 2) });
        app.shorteners[n % 2].post("/v1/domains", body).key(ADMIN_KEY).into_future()
    };
    let answers = join_all((0..20).map(add)).await;
    let count = |status| answers.iter().filter(|answer| answer.status == status).count();
    assert_eq!((count(201), count(409)), (10, 10));
    assert_eq!(app.api().get("/v1/domains").key(ADMIN_KEY).await.items().len(), 10);
}

async fn domains_survive_export_and_import(backend: Backend) {
    let app = with_namesakes(backend, &[]).await;
    for format in ["csv", "jsonl"] {
        let export = |app: &App| {
            linklet(app, &["export", "--format", format, "--history=false"], "").success().out
        };
        let copy = App::start(Backend::Sqlite, &[BELOW_A_PATH]).await;
        import(&copy, export(&app), &[]).success();
        copy.spread_on("de.example/menu", 302, OTHER_URL).await;
        copy.spread("menu", 302, URL).await;
        // Clicks may still be on their way to the store.
        let start = |text: String| {
            crate::exporting::content(&text)
                .lines()
                .map(|line| line.split(",\"stats").next().unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        assert_eq!(start(export(&copy)), start(export(&app)));
    }
}

#[tokio::test]
#[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
async fn without_the_store_a_new_redirector_learns_domains_from_redis_or_does_not_guess() {
    let app = with_namesakes(Backend::Cluster, &[]).await;
    let (mongos, database) = app.store_url.rsplit_once('/').unwrap();
    let road = linklet_testkit::Proxy::to(mongos.rsplit(':').next().unwrap().parse().unwrap());
    let store_url = format!("mongodb://{}/{database}", road.address());
    let start = async |redis: &linklet_testkit::Redis| {
        let settings = [
            ("STORE_URL", &*store_url),
            ("CACHE_URL", &redis.url()),
            ("PUBLIC_URL", "https://s.example"),
        ];
        Service::start(&app.sandbox, "redirector", &settings).await
    };
    let redis = app.redis.as_ref().unwrap();
    let earlier = start(redis).await;
    for host in [DE, "s.example"] {
        earlier.visit("menu").header("host", host).await.expect(302);
    }
    let copies = async || redis.run::<Vec<String>>("KEYS *:domains:1").await.unwrap().len();
    eventually("its copy of the domains", async || copies().await == 2).await;
    drop(road);
    let informed = start(redis).await;
    eventually("the link from Redis", async || {
        let answer = informed.visit("menu").header("host", DE).await;
        assert_ne!(answer.location(), URL);
        answer.location() == OTHER_URL
    })
    .await;

    for service in app.shorteners.iter().chain(&app.redirectors) {
        service.process.kill();
    }
    while redis.delete("domains:1").await {}
    let uninformed = start(redis).await;
    eventually("the default domain", async || {
        uninformed.visit("menu").header("host", "s.example").await.location() == URL
    })
    .await;
    uninformed.visit("menu").header("host", DE).await.expect(503);
}
