//! Redirects, taking turns with nginx on the same core.

use std::{
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use linklet_testkit::{NGINX, Process, Redis, Sandbox, eventually, free_port, unique_name};

use crate::{
    Plan, features, generators, links, pinned,
    report::{Report, whole},
    usage::{SERVER_CORE, cpu_seconds, kernel_seconds, on_core},
};

#[derive(Clone, Copy)]
pub(crate) struct Speed {
    pub(crate) per_second: f64,
    pub(crate) cpu_micros: f64,
    kernel_micros: f64,
}

pub(crate) struct Comparison {
    pub(crate) workload: String,
    pub(crate) linklet: Speed,
    pub(crate) nginx: Speed,
}

/// How visits are sent.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pace<'a> {
    FullSpeed,
    /// At full speed, with this further header line.
    With(&'a str),
    NewConnections,
    /// At the design rate, where nearly every request wakes the server.
    Fixed,
}

/// The same links for both servers.
struct Contest {
    sandbox: Sandbox,
    links: usize,
    store_url: String,
    nginx: Process,
    nginx_url: String,
}

struct Workload<'a> {
    name: String,
    numbers: Range<usize>,
    pace: Pace<'static>,
    settings: &'a [(&'a str, &'a str)],
    /// As shares of nginx's.
    least_rate: Option<f64>,
    most_cpu: Option<f64>,
}

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<Vec<Comparison>> {
    let contest = Contest::new(plan.links).await?;
    let redis = Redis::start(&contest.sandbox).await;
    let pin = ["-apc", SERVER_CORE, &redis.process.id().to_string()];
    ensure!(
        std::process::Command::new("taskset").args(pin).output()?.status.success(),
        "cannot pin Redis"
    );
    let cache_url = redis.url();
    let through_redis = [("CACHE_URL", &*cache_url), ("MEMORY_CACHE_MB", "0")];
    let warm = |links: usize| Workload {
        name: format!("{} warm links", whole(links as f64)),
        numbers: 0..links,
        pace: Pace::FullSpeed,
        settings: &[],
        least_rate: Some(1.0),
        most_cpu: Some(0.85),
    };
    let paced = |name, pace| Workload {
        name,
        pace,
        least_rate: None,
        most_cpu: Some(1.1),
        ..warm(plan.links)
    };
    let mut comparisons = Vec::new();
    for workload in [
        Workload { name: "One viral link".into(), ..warm(1) },
        warm(plan.links),
        paced(format!("The same at {} a second", whole(plan.design_rate.into())), Pace::Fixed),
        paced("A new connection for every visit".into(), Pace::NewConnections),
        Workload {
            name: "Every visit from Redis".into(),
            settings: &through_redis,
            least_rate: Some(0.35),
            most_cpu: None,
            ..warm(plan.links)
        },
    ] {
        let comparison = contest.compare(&workload, plan, report).await?;
        comparisons.extend((workload.pace != Pace::Fixed).then_some(comparison));
    }
    if plan.cluster_links > plan.links {
        let larger = Contest::new(plan.cluster_links).await?;
        // The default holds about 960,000 of them.
        let all = Workload { settings: &[("MEMORY_CACHE_MB", "320")], ..warm(plan.cluster_links) };
        comparisons.insert(2, larger.compare(&all, plan, report).await?);
    }
    features::run(&contest.sandbox, &contest.store_url, plan, report).await?;
    let used: String = redis.run("INFO memory").await?;
    let used =
        used.lines().find_map(|line| line.strip_prefix("used_memory:")?.trim().parse::<f64>().ok());
    report.note(
        "Redis memory",
        &format!("{:.0} bytes a link", used.unwrap_or(f64::NAN) / plan.links as f64),
    );
    Ok(comparisons)
}

impl Contest {
    async fn new(links: usize) -> Result<Self> {
        let sandbox = Sandbox::new();
        let store_url = links::sqlite(&sandbox, links).await?;
        let (nginx, nginx_url) = nginx(&sandbox, links).await?;
        Ok(Self { sandbox, links, store_url, nginx, nginx_url })
    }

    async fn compare(
        &self,
        workload: &Workload<'_>,
        plan: &Plan,
        report: &mut Report,
    ) -> Result<Comparison> {
        let Workload { name, numbers, pace, settings, least_rate, most_cpu } = workload;
        // A copy, so that no workload folds the clicks of another.
        let copy = self.sandbox.path(&unique_name());
        fs::copy(self.store_url.trim_start_matches("sqlite:"), &copy)?;
        let store_url = format!("sqlite:{}", copy.display());
        let linklet =
            pinned(&self.sandbox, "linklet", &[*settings, &[("STORE_URL", &store_url)]].concat())
                .await;
        eventually("the feed", async || linklet.metric("linklet_feed_caught_up", &[]).await == 1.0)
            .await;
        links::check(&linklet.url(), numbers.clone()).await?;
        let list = |url: &str| list_for(*pace, &self.sandbox, url, numbers.clone());
        let lists = [list(&linklet.url())?, list(&self.nginx_url)?];
        let store_reads = async || linklet.metric("linklet_lookups_total", &["store"]).await;
        let (reads_before, mut ours, mut theirs) = (store_reads().await, Vec::new(), Vec::new());
        // Enough for clicks to be gathered, merged and folded meanwhile.
        for _ in 0..5 * plan.rounds - 2 {
            // Or it would do that during nginx's turn.
            if settings.iter().all(|(name, _)| *name != "CACHE_URL") {
                linklet.process.freeze();
            }
            theirs.push(speed(&self.nginx, &self.nginx_url, &lists[1], *pace, plan).await?);
            linklet.process.thaw();
            ours.push(speed(&linklet.process, &linklet.url(), &lists[0], *pace, plan).await?);
        }
        ensure!(store_reads().await == reads_before, "visits reached the store");
        let clicks = async || linklet.metric("linklet_clicks_written_total", &[]).await > 0.0;
        eventually("clicks to be counted", clicks).await;
        for url in [&linklet.url(), &self.nginx_url] {
            links::check(url, (0..self.links).step_by(97)).await?;
        }

        let [linklet, nginx] = [ours, theirs].map(|rounds| Speed::mean(&rounds));
        let (rate, cpu) =
            (linklet.per_second / nginx.per_second, linklet.cpu_micros / nginx.cpu_micros);
        let result =
            format!("{linklet}; nginx {nginx}: {rate:.2} of its rate, {cpu:.2} of its CPU");
        let targets =
            [least_rate.map(|it| format!("rate ≥ {it}")), most_cpu.map(|it| format!("CPU ≤ {it}"))];
        let met =
            least_rate.is_none_or(|least| rate >= least) && most_cpu.is_none_or(|most| cpu <= most);
        report.judge(
            name,
            &result,
            &targets.into_iter().flatten().collect::<Vec<_>>().join(", "),
            met,
        );
        Ok(Comparison { workload: name.clone(), linklet, nginx })
    }
}

/// wrk takes a file of codes, and oha one of URLs.
fn list_for(pace: Pace, sandbox: &Sandbox, url: &str, numbers: Range<usize>) -> Result<PathBuf> {
    links::file(
        sandbox,
        &if pace == Pace::Fixed { format!("{url}/") } else { String::new() },
        numbers,
    )
}

pub(crate) async fn speed(
    server: &Process,
    url: &str,
    list: &Path,
    pace: Pace<'_>,
    plan: &Plan,
) -> Result<Speed> {
    let before = (cpu_seconds(server)?, kernel_seconds(server)?);
    let (requests, per_second) = if pace == Pace::Fixed {
        let run = generators::visit_at_rate_pinned(list, plan.design_rate, plan.seconds).await?;
        ensure!(run.errors.is_empty(), "{url} gave {:?}", run.errors);
        (f64::from(plan.design_rate * plan.seconds), run.per_second)
    } else {
        let headers: &[&str] = match pace {
            Pace::NewConnections => &["Connection: close"],
            Pace::With(header) => &[generators::KEEP_ALIVE, header],
            _ => &[generators::KEEP_ALIVE],
        };
        let run = generators::visit(url, list, plan.seconds, headers).await?;
        ensure!(run.errors == 0.0, "{url} gave {} errors", run.errors);
        (run.requests, run.per_second)
    };
    let cpu_micros = (cpu_seconds(server)? - before.0) * 1e6 / requests;
    let kernel_micros = (kernel_seconds(server)? - before.1) * 1e6 / requests;
    Ok(Speed { per_second, cpu_micros, kernel_micros })
}

async fn nginx(sandbox: &Sandbox, count: usize) -> Result<(Process, String)> {
    let (folder, port) = (sandbox.folder(), free_port());
    let map = (0..count).map(|n| format!("/{} \"{}\";\n", links::code(n), links::target(n)));
    fs::write(folder.join("links.map"), map.collect::<String>())?;
    fs::write(
        folder.join("nginx.conf"),
        include_str!("../nginx.conf").replace("PORT", &port.to_string()),
    )?;
    let mut command = NGINX.command();
    command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder);
    let nginx = Process::start(sandbox, on_core(SERVER_CORE, &command));
    nginx.listening_on(port).await;
    Ok((nginx, format!("http://127.0.0.1:{port}")))
}

impl Speed {
    /// A median would leave out the rounds in which clicks were merged.
    pub(crate) fn mean(rounds: &[Self]) -> Self {
        let of =
            |part: fn(&Self) -> f64| rounds.iter().map(part).sum::<f64>() / rounds.len() as f64;
        Self {
            per_second: of(|it| it.per_second),
            cpu_micros: of(|it| it.cpu_micros),
            kernel_micros: of(|it| it.kernel_micros),
        }
    }
}

impl std::fmt::Display for Speed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}/s at {:.1} µs ({:.1} in the kernel)",
            whole(self.per_second),
            self.cpu_micros,
            self.kernel_micros
        )
    }
}
