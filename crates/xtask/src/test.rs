//! `cargo xtask test`. Tests that need a server are marked `#[ignore]`, and are let in here.

use anyhow::{Result, ensure};
use linklet_testkit::{MONGOD, MONGOS, REDIS};

use crate::{cargo, succeed};

pub(crate) fn run(filter: Option<&str>) -> Result<()> {
    let missing: Vec<_> = [MONGOD, MONGOS, REDIS].iter().filter_map(|p| p.find().err()).collect();
    let in_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    ensure!(missing.is_empty() || !in_ci, "CI must run every test:\n{}", missing.join("\n"));

    // A test binary that shares a cluster never drops it, so its files are removed from here.
    let scratch = tempfile::tempdir()?;
    let mut tests = cargo(&["test", "--workspace", "--no-fail-fast", "--"]);
    tests.env("TMPDIR", scratch.path()).args(filter);
    let outcome = succeed(tests.args(missing.is_empty().then_some("--include-ignored")));
    if !missing.is_empty() {
        eprintln!("\nLEFT OUT: every test marked `ignored` above.\n{}", missing.join("\n"));
    }
    outcome
}
