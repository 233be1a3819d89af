//! wrk, which sends as fast as it is answered, and oha, which sends at a fixed rate regardless.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use linklet_testkit::{ADMIN_KEY, Service, WRK};
use serde_json::Value;

use crate::usage::{GENERATOR_CORE, on_core};

pub(crate) struct Throughput {
    pub(crate) requests: f64,
    pub(crate) per_second: f64,
    /// Answers of 400 and above, and connections that failed.
    pub(crate) errors: f64,
}

pub(crate) struct Latency {
    pub(crate) per_second: f64,
    pub(crate) p50_ms: f64,
    pub(crate) p99_ms: f64,
    /// How often each answer other than a success came.
    pub(crate) errors: BTreeMap<String, u64>,
}

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");
pub(crate) const KEEP_ALIVE: &str = "Connection: keep-alive";
const OHA_VERSION: &str = "1.14.0";

/// Visits the codes in a file, from the generator's core. `headers` are lines to send beside a browser's.
pub(crate) async fn visit(
    url: &str,
    codes: &Path,
    seconds: u32,
    headers: &[&str],
) -> Result<Throughput> {
    let mut wrk = wrk(url, "visit.lua", 64, seconds);
    wrk.arg(codes).arg(format!("{FOLDER}/browser-headers.txt")).args(headers);
    throughput(on_core(GENERATOR_CORE, &wrk)).await
}

/// Links created a second, counted by the shortener's own successes.
pub(crate) async fn create(
    shortener: &Service,
    per_request: u32,
    connections: u32,
    seconds: u32,
) -> Result<f64> {
    let mut wrk = wrk(&shortener.url(), "create.lua", connections, seconds);
    wrk.args([&per_request.to_string(), ADMIN_KEY]);
    let failed =
        async || shortener.metric("linklet_store_calls_total", &["write", "unavailable"]).await;
    let (failed_before, run) = (failed().await, throughput(wrk).await?);
    ensure!(run.errors == 0.0 && failed().await == failed_before, "creates failed");
    Ok(run.per_second * f64::from(per_request))
}

fn wrk(url: &str, script: &str, connections: u32, seconds: u32) -> Command {
    let mut wrk = WRK.command();
    wrk.args(["-t1", &format!("-c{connections}"), &format!("-d{seconds}s"), "--timeout=10s"]);
    wrk.args(["-s", &format!("{FOLDER}/{script}"), url, "--"]);
    wrk
}

async fn throughput(wrk: Command) -> Result<Throughput> {
    let text = output(wrk).await?;
    let numbers = |label: &str| {
        let line = text.lines().find(|line| line.contains(label)).unwrap_or_default();
        line.split([' ', ',']).filter_map(|word| word.parse().ok()).collect::<Vec<f64>>()
    };
    let first =
        |label| numbers(label).first().copied().with_context(|| format!("wrk said: {text}"));
    let errors = [numbers("Non-2xx"), numbers("Socket errors")].concat().iter().sum();
    Ok(Throughput { requests: first("requests in")?, per_second: first("Requests/sec")?, errors })
}

/// Visits the URLs in a file. A request's time counts from when it was due, not when it was sent.
pub(crate) async fn visit_at_rate(urls: &Path, rate: u32, seconds: u32) -> Result<Latency> {
    // With fewer, slow lookups would take every connection and quick visits would queue in oha.
    at_rate(Command::new(oha()?), urls, rate, seconds, 512).await
}

/// The same, from the generator's core.
pub(crate) async fn visit_at_rate_pinned(urls: &Path, rate: u32, seconds: u32) -> Result<Latency> {
    at_rate(on_core(GENERATOR_CORE, &Command::new(oha()?)), urls, rate, seconds, 64).await
}

async fn at_rate(
    mut oha: Command,
    urls: &Path,
    rate: u32,
    seconds: u32,
    connections: u32,
) -> Result<Latency> {
    oha.args([
        "--no-tui",
        "--output-format=json",
        "--latency-correction",
        "--redirect=0",
        &format!("-c{connections}"),
        "-t10s",
    ]);
    oha.args([format!("-q{rate}"), format!("-n{}", rate * seconds)])
        .arg("--urls-from-file")
        .arg(urls);
    for header in include_str!("../browser-headers.txt").lines() {
        oha.args(["-H", header]);
    }
    let result: Value = serde_json::from_str(&output(oha).await?)?;
    let number = |path| {
        result.pointer(path).and_then(Value::as_f64).with_context(|| format!("oha gave no {path}"))
    };
    let outcomes = ["statusCodeDistribution", "errorDistribution"]
        .into_iter()
        .filter_map(|name| result[name].as_object());
    let errors = outcomes.flatten().filter(|(outcome, _)| *outcome != "302");
    Ok(Latency {
        per_second: number("/summary/requestsPerSec")?,
        p50_ms: number("/latencyPercentiles/p50")? * 1000.0,
        p99_ms: number("/latencyPercentiles/p99")? * 1000.0,
        errors: errors
            .map(|(outcome, count)| (outcome.clone(), count.as_u64().unwrap_or(1)))
            .collect(),
    })
}

/// From `PATH`, or else built once into the cache folder.
pub(crate) fn oha() -> Result<PathBuf> {
    // A smoke run measures nothing, so it need not wait for the optimiser.
    let level = if cfg!(debug_assertions) { "0" } else { "2" };
    let root = linklet_testkit::cache_folder().join(format!("oha-{OHA_VERSION}-O{level}"));
    let oha = which::which("oha").unwrap_or_else(|_| root.join("bin/oha"));
    if !oha.exists() {
        let mut install = Command::new("cargo");
        install.args(["install", "--locked", &format!("oha@{OHA_VERSION}"), "--root"]).arg(root);

        // Its own profile would take several times as long to build.
        let profile = [("LTO", "off"), ("CODEGEN_UNITS", "16"), ("OPT_LEVEL", level)];
        install.envs(profile.map(|(name, value)| (format!("CARGO_PROFILE_RELEASE_{name}"), value)));
        ensure!(install.status()?.success(), "cannot install oha");
    }
    Ok(oha)
}

async fn output(command: Command) -> Result<String> {
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await?;
    ensure!(
        output.status.success(),
        "a generator failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

impl Latency {
    pub(crate) fn of(mut answers: Vec<(u16, Duration)>, success: u16, per_second: f64) -> Self {
        answers.sort_by_key(|(_, took)| *took);
        let at = |percent: usize| {
            answers.get(answers.len() * percent / 100).map_or(0.0, |it| it.1.as_secs_f64() * 1000.0)
        };
        let mut errors = BTreeMap::new();
        for (status, _) in answers.iter().filter(|(status, _)| *status != success) {
            *errors.entry(status.to_string()).or_default() += 1;
        }
        Self { per_second, p50_ms: at(50), p99_ms: at(99), errors }
    }

    pub(crate) fn is_within(&self, p99_ms: f64) -> bool {
        self.errors.is_empty() && self.p99_ms < p99_ms
    }
}

impl std::fmt::Display for Latency {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { per_second, p50_ms, p99_ms, errors } = self;
        write!(
            f,
            "{}/s, p50 {p50_ms:.1} ms, p99 {p99_ms:.1} ms, ",
            crate::report::whole(*per_second)
        )?;
        if errors.is_empty() { write!(f, "no errors") } else { write!(f, "errors {errors:?}") }
    }
}
