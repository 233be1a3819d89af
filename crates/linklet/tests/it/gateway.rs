use std::{
    process::Command,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures_util::future::join_all;
use linklet_testkit::{
    ADMIN_KEY, App, Backend, Certificate, Gateway, Service, eventually, free_port,
};
use serde_json::json;

use crate::URL;

async fn in_front_of(app: &App, variables: &[(&str, &str)]) -> Gateway {
    let [shorteners, redirectors] =
        [&app.shorteners, &app.redirectors].map(|pair| [&*pair[0], &*pair[1]]);
    Gateway::start(&app.sandbox, free_port(), &shorteners, &redirectors, variables).await
}

#[tokio::test]
#[ignore = "needs MongoDB, Redis and HAProxy: run `cargo xtask test`"]
async fn the_host_arrives_and_a_visitor_cannot_forward_another() {
    let app = App::start(Backend::Cluster, &[("TRUSTED_PROXIES", "127.0.0.1")]).await;
    app.add_domain(json!({ "host": "de.example" })).await.expect(201);
    app.create(json!({ "longUrl": URL, "alias": "a", "domain": "de.example" }))
        .key(ADMIN_KEY)
        .await
        .expect(201);
    app.spread_on("de.example/a", 302, URL).await;
    let gateway = in_front_of(&app, &[]).await;
    gateway.call("GET", "/a").header("host", "de.example").await.expect(302);
    gateway.call("GET", "/a").header("x-forwarded-host", "de.example").await.expect(404);
    gateway.call("GET", "/-/domain-check?domain=de.example").await.expect(200);
}

async fn redirects(redirector: &Service) -> f64 {
    redirector.metric("linklet_requests_total", &["302"]).await
}

#[tokio::test]
#[ignore = "needs MongoDB, Redis and HAProxy: run `cargo xtask test`"]
async fn every_route_reaches_its_service_with_or_without_a_path() {
    for prefix in ["", "/go"] {
        let app =
            App::start(Backend::Cluster, &[("PUBLIC_URL", &format!("https://s.example{prefix}"))])
                .await;
        let variables = [("GATEWAY_LOG_LEVEL", "info"), ("GATEWAY_PREFIX", prefix)];
        let gateway = in_front_of(&app, &variables[..1 + usize::from(!prefix.is_empty())]).await;
        let call =
            |method, path: &str| gateway.call(method, &format!("{prefix}{path}")).key(ADMIN_KEY);
        let longest = format!("https://example.com/{}", "%2F".repeat((8192 - 20) / 3));
        let code = call("POST", "/v1/urls")
            .body(json!({ "longUrl": longest }))
            .await
            .expect(201)
            .field("code");
        assert_eq!(call("GET", "/v1/urls").query("longUrl", &longest).await.items().len(), 1);
        for folder in ["", "/shortlinks", "/urls", "/data/url"] {
            assert_eq!(
                call("GET", &format!("{folder}/{code}")).await.expect(302).location(),
                longest
            );
        }
        for (method, path, status) in
            [("POST", "/v1/urls/", 201), ("POST", "/shortlinks", 200), ("PUT", "/data/url", 201)]
        {
            call(method, path).body(json!({ "longUrl": URL })).await.expect(status);
        }
        let preview = format!("/{code}+");
        let page = call("GET", "/-/").await.text();
        let script =
            page.split('"').find(|it| it.ends_with("/main.js")).unwrap()[prefix.len()..].to_owned();
        for path in
            ["/", "/-/", &script, "/-/docs/", "/-/status", "/readyz", "/robots.txt", &preview]
        {
            call("GET", path).await.expect(200);
        }
        call("GET", &format!("/yourls-api.php?action=version&signature={ADMIN_KEY}&s3cret"))
            .await
            .expect(200);
        call("GET", "/last?signature=s3cret").await.expect_problem(404, "typo");
        eventually("the log", async || gateway.process.log().contains("/last")).await;
        assert!(!gateway.process.log().contains("s3cret"));
    }
}

#[tokio::test]
#[ignore = "needs MongoDB, Redis and HAProxy: run `cargo xtask test`"]
async fn the_clients_address_arrives_over_tls_and_cannot_be_forged() {
    let settings =
        [("ANONYMOUS", "true"), ("RATE_LIMIT", "1/hour"), ("TRUSTED_PROXIES", "127.0.0.1")];
    let app = App::start(Backend::Cluster, &settings).await;
    let (files, address) = (Certificate::new(&app.sandbox), format!("127.0.0.1:{}", free_port()));
    let _gateway = in_front_of(
        &app,
        &[("GATEWAY_TLS_BIND", &address), ("GATEWAY_CERT", files.server.to_str().unwrap())],
    )
    .await;
    let create = |from: &str, claimed: &str| {
        let mut curl = Command::new("curl");
        curl.args([
            "-so/dev/null",
            "-w%{http_code}",
            "--noproxy",
            "*",
            "--interface",
            from,
            "--cacert",
        ])
        .arg(&files.authority);
        curl.args([
            &format!("https://{address}/v1/urls"),
            "-H",
            &format!("X-Forwarded-For: {claimed}"),
        ]);
        String::from_utf8(
            curl.args(["-d", &json!({ "longUrl": URL }).to_string()]).output().unwrap().stdout,
        )
        .unwrap()
    };
    assert_eq!(create("127.0.0.2", "203.0.113.1"), "201");
    assert_eq!(create("127.0.0.2", "203.0.113.2"), "429");
    assert_eq!(create("127.0.0.3", "203.0.113.1"), "201");
}

#[tokio::test]
#[ignore = "needs MongoDB, Redis and HAProxy: run `cargo xtask test`"]
async fn a_code_keeps_to_one_redirector_and_weights_share_the_codes_out() {
    let app = App::start(Backend::Cluster, &[]).await;
    let gateway = in_front_of(&app, &[("REDIRECTOR_2_WEIGHT", "25")]).await;
    let links = app
        .api()
        .post("/v1/bulk", json!({ "items": vec![json!({ "longUrl": URL }); 200] }))
        .key(ADMIN_KEY)
        .await;
    for query in ["", "?a", "?b"] {
        for link in links.items() {
            gateway
                .call("GET", &format!("/{}{query}", link["code"].as_str().unwrap()))
                .await
                .expect(302);
        }
    }
    let [heavy, light] = &app.redirectors;
    let from_memory =
        async |redirector: &Service| redirector.metric("linklet_lookups_total", &["memory"]).await;
    assert!(from_memory(heavy).await + from_memory(light).await >= 390.0);
    assert!((30.0..240.0).contains(&redirects(light).await));
}

#[tokio::test]
#[ignore = "needs MongoDB, Redis and HAProxy: run `cargo xtask test`"]
async fn a_viral_link_spreads_and_a_killed_redirector_fails_no_visit() {
    let app = App::start(Backend::Cluster, &[]).await;
    let (gateway, path) = (in_front_of(&app, &[]).await, format!("/{}", app.shorten(URL).await));
    let (visits, end) = (AtomicUsize::new(0), AtomicUsize::new(200_000));
    let crowd = join_all((0..32).map(async |_| {
        while visits.fetch_add(1, Relaxed) < end.load(Relaxed) {
            gateway.call("GET", &path).await.expect(302);
        }
    }));
    let fault = async {
        for redirector in &app.redirectors {
            eventually("both to share the link", async || redirects(redirector).await > 200.0)
                .await;
        }
        app.redirectors[0].process.kill();
        eventually("the health check", async || {
            gateway.process.log().contains("redirector1 is DOWN")
        })
        .await;
        end.store(visits.load(Relaxed) + 500, Relaxed);
    };
    tokio::join!(crowd, fault);
}
