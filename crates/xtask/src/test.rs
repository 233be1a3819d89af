//! `cargo xtask test`. Tests that need more than Rust are marked `#[ignore]`, and are let in here.

use std::{env, process::Command};

use anyhow::{Result, ensure};
use linklet_testkit::{Gateway, MONGOD, MONGOS, NGINX, REDIS, VALKEY, built};

use crate::{cargo, succeed};

pub(crate) fn run(filter: Option<&str>) -> Result<()> {
    let no_servers =
        [MONGOD, MONGOS, REDIS, VALKEY, NGINX].iter().find_map(|program| program.find().err());
    let no_gateway = Gateway::find().err();
    let works = |program, arguments: &[&str]| {
        Command::new(program).args(arguments).output().is_ok_and(|o| o.status.success())
    };
    let no_small_disk = !works("unshare", &["-Urm", "true"]);
    let has = |program| which::which(program).is_ok();
    let is_set = |variable| env::var_os(variable).is_some();
    let has_firefox = has("firefox") || has("firefox-esr") || is_set("FIREFOX");
    let no_browser = !(has("npm") && (has("chromium") || is_set("CHROMIUM")) && has_firefox);
    let no_pip = !works("python3", &["-m", "pip", "--version"]);
    let left_out = [
        no_pip.then(|| "The real YOURLS clients: install python3 with pip.".into()),
        no_servers.as_ref().map(|why| format!("Every test marked `ignored` above: {why}")),
        no_gateway.as_ref().map(|why| format!("The gateway's tests: {why}")),
        no_small_disk
            .then(|| "The tests of a full disk and of failing DNS: they need Linux, with `unshare -Urm` allowed.".into()),
        no_browser.then(|| {
            "The tests of the page, of generated clients and of public lists of agents: install npm, Chromium and Firefox, \
             on PATH or in CHROMIUM and FIREFOX.".into()
        }),
    ];
    let left_out = left_out.into_iter().flatten().collect::<Vec<_>>().join("\n");
    let in_ci = env::var("CI").is_ok_and(|value| value == "true");
    ensure!(
        left_out.is_empty() || !in_ci,
        "CI must run every test, and these cannot run:\n{left_out}"
    );

    if !no_browser {
        succeed(Command::new("npm").args(["ci", "--no-audit", "--no-fund"]))?;
    }
    // A test binary that shares a cluster never drops it, so its files are removed from here.
    let scratch = tempfile::tempdir()?;
    let mut tests = cargo(&["test", "--workspace", "--no-fail-fast", "--"]);
    tests.env("TMPDIR", scratch.path()).args(filter);
    tests.args(no_servers.is_none().then_some("--include-ignored"));
    tests.args(
        no_small_disk
            .then_some(["--skip=a_full_disk", "--skip=in_a_namespace"])
            .into_iter()
            .flatten(),
    );
    tests.args(no_gateway.map(|_| "--skip=gateway::"));
    tests.args(no_pip.then_some("--skip=yourls::real_clients"));
    tests.args(
        no_browser.then_some(["--skip=web_page::", "--skip=public_lists"]).into_iter().flatten(),
    );
    let rust = succeed(&mut tests);
    let browser = if no_browser || filter.is_some() { Ok(()) } else { in_browser() };
    if !left_out.is_empty() {
        eprintln!("\nLEFT OUT\n{left_out}");
    }
    rust.and(browser)
}

fn in_browser() -> Result<()> {
    succeed(Command::new("npm").arg("test").env("LINKLET_BINARY", built("linklet").get_program()))
}
