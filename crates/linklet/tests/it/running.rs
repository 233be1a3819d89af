use std::{
    fs,
    io::Read,
    net::{TcpListener, TcpStream},
    process::Command,
    time::Duration,
};

use linklet_testkit::{App, Backend, Sandbox, Service, built, eventually};
use serde_json::{Value, json};

use crate::URL;

/// The one line that a failed start ends in.
pub(crate) async fn refusal(
    sandbox: &Sandbox,
    command: Command,
    settings: &[(&str, &str)],
) -> String {
    let service = Service::launch(sandbox, command, settings);
    assert_eq!(service.process.ended().await.code(), Some(1));
    let log = service.process.log();
    assert_eq!(log.lines().count(), 1, "{log}");
    assert!(!log.contains("s3cret"), "{log}");
    log
}

#[tokio::test]
async fn the_printed_curl_line_makes_a_link_that_survives_kill_9() {
    let linklet = Service::start(&Sandbox::new(), "linklet", &[]).await;
    let log = linklet.process.log();
    assert!(log.contains(&linklet.url()) && log.contains("/linklet.db"), "{log}");
    let line = log.lines().find(|line| line.trim().starts_with("curl")).unwrap();
    let printed =
        Command::new("sh").args(["-c", line]).env("no_proxy", "*").output().unwrap().stdout;
    let link: Value = serde_json::from_slice(&printed).unwrap();

    linklet.process.restart();
    linklet.ready().await;
    let prefix = format!("http://localhost:{}/", linklet.port);
    let code = link["shortUrl"].as_str().unwrap().strip_prefix(&prefix).unwrap();
    assert_eq!(linklet.visit(code).await.expect(302).location(), "https://example.com/");
}

#[tokio::test]
async fn a_failed_start_ends_in_one_line_that_names_the_cause() {
    let sandbox = Sandbox::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    for (name, value, cause) in [
        ("LISTEN", &*taken, "in use"),
        ("LISTEN", "8080", "an address and a port"),
        ("STORE_URL", "sqlite:/no/such/folder/links.db", "unable to open"),
        ("STORE_URL", "postgres://user:s3cret@db", "must start with"),
        ("STORE_URL", "mongodb://user:s3cret/x@db", "percent-encode"),
        ("CACHE_URL", "redis://user:s3cret/x@cache", "percent-encode"),
        ("PUBLIC_URL", "example.com", "http or https"),
        ("RATE_LIMIT", "fast", "60/min"),
        ("CODE_LENGTH", "5", "6 to 16"),
        ("ANONYMOUS", "maybe", "true or false"),
        ("TRUSTED_PROXIES", "10.0.0.0/33", "not an address"),
        ("BLOCKLIST_FILE", "absent.txt", "No such file"),
    ] {
        let line = refusal(&sandbox, built("linklet"), &[(name, value)]).await;
        assert!(line.contains(&format!("LINKLET_{name}")) && line.contains(cause), "{line}");
    }
}

#[tokio::test]
async fn the_idle_timeout_is_a_setting() {
    let sandbox = Sandbox::new();
    let linklet = Service::start(&sandbox, "linklet", &[("IDLE_TIMEOUT", "1s")]).await;
    let mut idle = TcpStream::connect(("127.0.0.1", linklet.port)).unwrap();
    idle.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    assert_eq!(idle.read(&mut [0]).unwrap(), 0);
    let said = refusal(&sandbox, built("linklet"), &[("IDLE_TIMEOUT", "0")]).await;
    assert!(said.contains("LINKLET_IDLE_TIMEOUT") && said.contains("at least 1s"), "{said}");
}

#[tokio::test]
async fn the_environment_overrides_the_file_and_the_file_is_checked() {
    let sandbox = Sandbox::new();
    let with_file = |text: &str| {
        fs::write(sandbox.path("linklet.toml"), text).unwrap();
        let mut command = built("linklet");
        command.arg("--config").arg(sandbox.path("linklet.toml"));
        command
    };
    for (text, cause) in [
        ("lisen = '127.0.0.1:1'", "lisen in the config file is not a setting"),
        ("code_length = 99", "code_length in the config file"),
        ("admin_key = s3cret", "line 1"),
    ] {
        assert!(refusal(&sandbox, with_file(text), &[]).await.contains(cause), "{text}");
    }
    let file = "\u{feff}code_length = 6\r\nanonymous = true\r\npublic_url = 'https://a.example'\r\nextra_schemes = ['ftp', 'sms']";
    let linklet = Service::launch(
        &sandbox,
        with_file(file),
        &[("PUBLIC_URL", "https://b.example"), ("PORT", "tcp://x")],
    );
    linklet.ready().await;
    let short_url =
        linklet.post("/v1/urls", json!({ "longUrl": "sms:112" })).await.field("shortUrl");
    assert_eq!(short_url.strip_prefix("https://b.example/").unwrap().len(), 6);
}

#[tokio::test]
async fn sigterm_fails_readiness_first_and_ctrl_c_stops_at_once() {
    let app = App::start(Backend::Sqlite, &[("DRAIN", "1h"), ("LOG_FORMAT", "json")]).await;
    let (linklet, code) = (app.api(), app.shorten(URL).await);
    assert_eq!(
        linklet.get("/-/status").await.expect(200).json,
        json!({ "store": "up", "cache": "none" })
    );
    linklet.process.terminate();
    eventually("readiness to fail", async || linklet.get("/readyz").await.status == 503).await;
    linklet.get("/healthz").await.expect(200);
    linklet.visit(&code).await.expect(302);
    linklet.process.interrupt();
    assert!(linklet.process.ended().await.success());

    let last: Value = serde_json::from_str(linklet.process.log().lines().last().unwrap()).unwrap();
    assert_eq!(json!([last["level"], last["message"]]), json!(["INFO", "stopped"]));
    assert!(!app.sandbox.path("linklet.db-wal").exists());
}

#[tokio::test]
async fn a_backup_of_a_live_store_holds_its_links_and_health_follows_the_server() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let (code, copy) = (app.shorten(URL).await, app.sandbox.path("copy.db").display().to_string());
    let succeeds = |arguments: &[&str]| {
        let mut linklet = built("linklet");
        linklet
            .env("LINKLET_STORE_URL", &app.store_url)
            .env("LINKLET_LISTEN", format!("0.0.0.0:{}", app.api().port));
        linklet.args(arguments).output().unwrap().status.success()
    };
    assert!(succeeds(&["backup", &copy]) && !succeeds(&["backup", &copy]));
    assert!(succeeds(&["health"]));
    app.api().process.kill();
    assert!(!succeeds(&["health"]));

    let restored =
        Service::start(&app.sandbox, "linklet", &[("STORE_URL", &format!("sqlite:{copy}"))]).await;
    assert_eq!(restored.visit(&code).await.location(), URL);
}
