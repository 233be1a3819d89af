//! `cargo xtask test`: what runs every time, and what only with `--all`.
//!
//! Rust tests that need more than Rust are marked `#[ignore]`, and are let in here.

use std::{
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Instant,
};

use anyhow::{Result, ensure};
use linklet_programs::built;

use crate::{bench, cargo, needs::Missing, succeed};

/// The tests of `crates/linklet/tests/faults` that run without `--all`, by the start of their names.
const QUICK_FAULTS: [&str; 4] = [
    "bad_histories::",
    "mongo::without_a_majority_nothing_is_acknowledged",
    "sqlite::a_full_disk",
    "sqlite::kill_9",
];

/// The tests that install old releases of the servers, which only `--all` does.
const OLD_SERVERS: &str = "old_servers::installed_";

/// In `deploy/checks`.
const DEPLOYMENT_CHECKS: [&str; 6] =
    ["workflows", "single-server", "sign-in", "monitoring", "helm", "compose"];

pub(crate) fn run(all: bool, filter: Option<&str>) -> Result<()> {
    let mut steps = Steps::default();
    // Installing waits for the network, and building for the processor.
    let installing = thread::spawn(move || Missing::after_installing(all));
    let build = succeed(&mut cargo(&["test", "--workspace", "--no-run"]));
    let missing = installing.join().expect("installing does not panic")?;
    build?;

    let slow_faults = if all || filter.is_some() { Vec::new() } else { slow_faults()? };
    let old_servers = (!all && filter.is_none()).then(|| OLD_SERVERS.to_owned());
    let left_out: Vec<_> = slow_faults.iter().cloned().chain(old_servers).collect();
    steps.run("Rust", || in_rust(filter, &missing, &left_out));
    if filter.is_none() && !missing.chromium {
        steps.run("Chromium", || npm(if all { "test" } else { "test:quick" }));
    }
    if all && !missing.firefox {
        steps.run("Firefox", || npm("test:firefox"));
    }
    if all && !missing.npm && !missing.pip {
        steps.run("generated clients", || npm("test:clients"));
    }
    if all && !missing.benchmark {
        steps.run("benchmark", || bench(&["--smoke".into()]));
    }
    for check in DEPLOYMENT_CHECKS.iter().filter(|_| all && !missing.deployment) {
        let (script, linklet) = (format!("deploy/checks/{check}.sh"), built("linklet"));
        let binaries = Path::new(linklet.get_program()).parent();
        steps.run(&script, || succeed(Command::new(&script).args(binaries)));
    }

    eprintln!("\n{}", steps.summary);
    if !all && filter.is_none() {
        eprintln!(
            "`--all` adds {} more faults, old servers, the rest of the page's tests, Firefox, generated clients, \
             the benchmark and the deployment checks.",
            slow_faults.len()
        );
    }
    missing.report();
    ensure!(!steps.has_failed, "some tests failed");
    Ok(())
}

fn in_rust(filter: Option<&str>, missing: &Missing, left_out: &[String]) -> Result<()> {
    // A test binary that shares a cluster never drops it, so its files are removed from here.
    let scratch = tempfile::tempdir()?;
    let mut tests = cargo(&["test", "--workspace", "--no-fail-fast", "--"]);
    tests.env("TMPDIR", scratch.path()).args(filter);
    tests.args((!missing.servers).then_some("--include-ignored"));
    let skipped = missing.rust_tests().chain(left_out.iter().map(String::as_str));
    succeed(tests.args(skipped.map(|name| format!("--skip={name}"))))
}

fn slow_faults() -> Result<Vec<String>> {
    let mut list = cargo(&["test", "--quiet", "--workspace", "--test=faults", "--", "--list"]);
    let list = String::from_utf8(list.stderr(Stdio::inherit()).output()?.stdout)?;
    let mut names: Vec<_> = list.lines().filter_map(|line| line.strip_suffix(": test")).collect();
    for quick in QUICK_FAULTS {
        let found = names.extract_if(.., |name| name.starts_with(quick)).count();
        ensure!(found > 0, "the fault suite has no test called {quick}");
    }
    Ok(names.into_iter().map(String::from).collect())
}

fn npm(script: &str) -> Result<()> {
    let linklet = built("linklet");
    succeed(Command::new("npm").args(["run", script]).env("LINKLET_BINARY", linklet.get_program()))
}

/// A step that fails stops no other.
#[derive(Default)]
struct Steps {
    summary: String,
    has_failed: bool,
}

impl Steps {
    fn run(&mut self, name: &str, step: impl FnOnce() -> Result<()>) {
        let started = Instant::now();
        let outcome = step().inspect_err(|error| eprintln!("{name}: {error:#}"));
        let verdict = if outcome.is_ok() { "passed" } else { "FAILED" };
        self.summary += &format!("{verdict} {:>5} s  {name}\n", started.elapsed().as_secs());
        self.has_failed |= outcome.is_err();
    }
}
