use std::{fs, process::Command, sync::Arc};

use linklet_testkit::{App, Backend, Sandbox, Service, built, eventually};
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

#[tokio::test]
#[ignore = "needs `unshare` to mount a small disk: run `cargo xtask test`"]
async fn on_a_full_disk_it_starts_redirects_and_is_whole_again_once_there_is_room() {
    let (_alone, sandbox) = (alone().await, Sandbox::new());
    let disk = sandbox.folder().display().to_string();
    let script = format!(
        r#"mount -t tmpfs -o size=3m disk "$0" && printf 'alias,url\nold,{URL}' | "$1" import --create-store - &&
        ! cat /dev/zero > "$0/ballast" && exec "$1" > "$0/log" 2>&1"#
    );
    let mut command = Command::new("unshare");
    command.args(["-Urm", "sh", "-c", &script, &disk]).arg(built("linklet").get_program());
    let store_url = format!("sqlite:{disk}/linklet.db");
    let linklet = Service::launch(&sandbox, command, &[("STORE_URL", &store_url)]);
    linklet.ready().await;
    assert_eq!(linklet.visit("old").await.location(), URL);
    let create = || linklet.post("/v1/urls", json!({ "longUrl": URL }));
    create().await.expect_problem(507, "disk is full");

    let disk = format!("/proc/{}/root{disk}", linklet.process.id());
    fs::remove_file(format!("{disk}/ballast")).unwrap();
    let code = create().await.expect(201).field("code");
    let log = || fs::read_to_string(format!("{disk}/log")).unwrap();
    eventually("the store to be shared", async || log().contains("can open the store again")).await;
    let mut export = Command::new("nsenter");
    export.args(["-U", "-m", "--preserve-credentials", "-t", &linklet.process.id().to_string()]);
    export.arg(built("linklet").get_program()).arg("export").env("LINKLET_STORE_URL", &store_url);
    assert!(String::from_utf8(export.output().unwrap().stdout).unwrap().contains(&code));
    assert_eq!(linklet.visit(&code).await.location(), URL);
}
