//! Linklet behind nginx, with the shipped sample and with nothing but `proxy_pass`.

use std::fs;

use linklet_testkit::{ADMIN_KEY, App, Backend, Call, NGINX, Process, built, client, free_port};
use serde_json::json;

use crate::{URL, cli::run, doctor::says, make};

const AROUND: &str = "daemon off; pid nginx.pid; user root; events {} http { access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;";
/// Before 1.29.7, HTTP/1.0 is nginx's default.
const BARE: &str = "server { listen 443 ssl; location / { proxy_pass http://127.0.0.1:8080; proxy_http_version 1.0; } }";

const SAMPLE: &str = include_str!("../../../../deploy/nginx/linklet.conf");

/// Runs it without TLS, and gives its port.
async fn start(app: &App, config: &str) -> (Process, u16) {
    let (folder, port) = (app.sandbox.folder(), free_port());
    let lines: Vec<_> = config.lines().filter(|line| !line.contains("ssl_certificate")).collect();
    let config = lines.join("\n").replace("443 ssl", &format!("127.0.0.1:{port}"));
    let config = config.replace("127.0.0.1:8080", &format!("127.0.0.1:{}", app.api().port));
    fs::write(folder.join("nginx.conf"), format!("{AROUND}\n{config} }}")).unwrap();
    let mut nginx = NGINX.command();
    nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder);
    let nginx = Process::start(&app.sandbox, nginx);
    nginx.listening_on(port).await;
    (nginx, port)
}

/// Gives a way to call it.
async fn in_front(app: &App, config: &str) -> impl Fn(&str, &str) -> Call + use<> {
    let ((nginx, port), client) = (start(app, config).await, client());
    move |method, path| {
        let _running = &nginx;
        Call::new(&client, method, &format!("http://127.0.0.1:{port}{path}"))
    }
}

#[tokio::test]
#[ignore = "needs nginx: run `cargo xtask test`"]
async fn behind_a_bare_proxy_strangers_make_no_links_and_a_scanner_locks_nobody_out() {
    let app = App::start(Backend::Sqlite, &[("SCAN_LIMIT", "5/hour"), ("CORS_ORIGINS", "*")]).await;
    let (call, body) = (in_front(&app, BARE).await, json!({ "longUrl": URL }));
    call("POST", "/v1/urls").body(&body).await.expect(401);
    app.create(body.clone()).header("origin", "https://go.example.com").await.expect(401);
    let code = app.create(body).await.expect(201).field("code");
    for number in 0..20 {
        call("GET", &format!("/unknown{number}")).await.expect(404);
    }
    call("GET", &format!("/{code}")).await.expect(302);
}

#[tokio::test]
#[ignore = "needs nginx: run `cargo xtask test`"]
async fn the_sample_passes_on_hosts_large_requests_and_long_targets_and_no_forged_header() {
    let settings = [
        ("PUBLIC_URL", "https://go.example.com"),
        ("TRUSTED_PROXIES", "127.0.0.1"),
        ("SCAN_LIMIT", "5/hour"),
    ];
    let app = App::start(Backend::Sqlite, &settings).await;
    let call = in_front(&app, SAMPLE).await;
    call("POST", "/v1/urls").body(json!({ "longUrl": URL })).await.expect(401);
    let long = format!("{URL}/{}", "x".repeat(8000));
    let items = vec![json!({ "longUrl": long }); 200];
    call("POST", "/v1/bulk").body(json!({ "items": items })).key(ADMIN_KEY).await.expect(200);
    app.add_domain(json!({ "host": "brand.example" })).await.expect(201);
    make(&app, "menu", json!({ "domain": "brand.example", "longUrl": long })).await;
    let visit = call("GET", "/menu")
        .header("host", "brand.example")
        .header("x-forwarded-host", "go.example.com");
    assert_eq!(visit.await.expect(302).location(), long);

    for number in 0..6 {
        let scan = call("GET", &format!("/unknown{number}"))
            .header("x-forwarded-for", &format!("192.0.2.{number}"));
        scan.await.expect(if number < 5 { 404 } else { 429 });
    }
    app.visit("unknown").header("x-forwarded-for", "192.0.2.1").await.expect(404);
}

#[tokio::test]
#[ignore = "needs nginx: run `cargo xtask test`"]
async fn doctor_tries_each_domain_and_says_what_the_proxy_does_not_pass_on() {
    let public_url = ("PUBLIC_URL", "http://go.example.com");
    let trusting =
        App::start(Backend::Sqlite, &[public_url, ("TRUSTED_PROXIES", "127.0.0.1")]).await;
    let domain = json!({ "host": "brand.example", "otherHosts": ["old.example"] });
    trusting.add_domain(domain).await.expect(201);
    let doubting = App::start(Backend::Sqlite, &[public_url]).await;
    let without = |header: &str| SAMPLE.replace(&format!("proxy_set_header {header}"), "#");
    let lost_host =
        SAMPLE.replace("location / {", "location / { if ($host = old.example) { return 404; }");
    for (app, config, verdict, words) in [
        (
            &trusting,
            SAMPLE.into(),
            "ok",
            "http://old.example leads to a redirector, which is given a trusted address",
        ),
        (
            &trusting,
            SAMPLE.replace("$remote_addr", "192.0.2.7"),
            "ok",
            "sees this machine as 192.0.2.7",
        ),
        (&trusting, lost_host, "problem", "http://old.example/robots.txt answers 404"),
        (&trusting, without("Host"), "problem", r#"http://brand.example arrives as "linklet""#),
        (&trusting, BARE.into(), "problem", "does not name its visitors"),
        (
            &trusting,
            without("X-Forwarded-Host"),
            "warning",
            "passes on this machine's own X-Forwarded-Host",
        ),
        (&doubting, SAMPLE.into(), "problem", "LINKLET_TRUSTED_PROXIES"),
    ] {
        let ((_nginx, port), mut command) = (start(app, &config).await, built("linklet"));
        // So every host's requests go to nginx, and no name is looked up.
        command.env_clear().env("http_proxy", format!("http://127.0.0.1:{port}"));
        command.env("LINKLET_PUBLIC_URL", public_url.1);
        let ran = run(command, app, &["doctor"], "");
        says(&ran, verdict, words);
        assert_eq!(ran.ok, verdict != "problem", "{}", ran.out);
    }
}
