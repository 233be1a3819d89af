use std::{fs, process::Command, sync::Arc};

use linklet_testkit::{App, Backend, Sandbox, Service, built};
use serde_json::json;

use crate::{URL, load::Load, rig::alone};

#[tokio::test]
async fn kill_9_during_writes_loses_nothing_acknowledged() {
    let _alone = alone().await;
    let app = Arc::new(App::start(Backend::Sqlite, &[]).await);
    let load = Load::start(&app, Vec::new()).await;
    for _ in 0..8 {
        let bulk = json!({ "items": vec![json!({ "longUrl": URL }); 500] });
        let busy = tokio::spawn(
            app.api().post("/v1/bulk", bulk).key(linklet_testkit::ADMIN_KEY).attempt(),
        );
        let log = app.sandbox.path("linklet.db-wal");
        let written_at = || fs::metadata(&log).unwrap().modified().unwrap();
        let before = written_at();
        while written_at() == before {
            tokio::task::yield_now().await;
        }
        app.api().process.restart();
        drop(busy.await);
        load.goes_on().await;
    }
    load.finish("SQLite killed 8 times").await;
}

#[tokio::test]
#[ignore = "needs `unshare` to mount a small disk: run `cargo xtask test`"]
async fn a_full_disk_refuses_creates_clearly_and_redirects_go_on() {
    let (_alone, sandbox) = (alone().await, Sandbox::new());
    let disk = sandbox.folder().display().to_string();
    let script = r#"mount -t tmpfs -o size=3m disk "$0" && head -c 1M /dev/zero > "$0/ballast" && exec "$1""#;
    let mut command = Command::new("unshare");
    command.args(["-Urm", "sh", "-c", script, &disk]).arg(built("linklet").get_program());
    let store_url = format!("sqlite:{disk}/linklet.db");
    let linklet =
        Service::launch(&sandbox, command, &[("STORE_URL", &store_url), ("RATE_LIMIT", "off")]);
    linklet.ready().await;

    let create = || linklet.post("/v1/urls", json!({ "longUrl": URL }));
    let mut codes = Vec::new();
    while let Some(link) = Some(create().await).filter(|answer| answer.status == 201) {
        codes.push(link.field("code"));
        assert!(codes.len() < 20_000, "the disk does not fill");
    }
    for _ in 0..10 {
        create().await.expect_problem(507, "disk is full");
    }
    assert!(codes.len() > 10);
    let failures_and_recoveries = || {
        let log = linklet.process.log();
        ["writes are failing", "writes succeed again"].map(|words| log.matches(words).count())
    };
    assert_eq!(failures_and_recoveries(), [1, 0]);
    for code in &codes {
        linklet.visit(code).await.expect(302);
    }
    fs::remove_file(format!("/proc/{}/root{disk}/ballast", linklet.process.id())).unwrap();
    create().await.expect(201);
    // A write of clicks may fit where a link did not, and the next may fail again.
    let [failures, recoveries] = failures_and_recoveries();
    assert_eq!(failures, recoveries);
}
