//! Redirects at full speed, taking turns with nginx on the same core.

use std::{fs, path::Path};

use anyhow::{Result, ensure};
use linklet_testkit::{NGINX, Process, Redis, Sandbox, eventually, free_port};

use crate::{
    Plan, generators, links, pinned,
    report::{Report, median, whole},
    usage::{SERVER_CORE, cpu_seconds, on_core},
};

#[derive(Clone, Copy)]
pub(crate) struct Speed {
    pub(crate) per_second: f64,
    pub(crate) cpu_micros: f64,
}

pub(crate) struct Comparison {
    pub(crate) workload: String,
    pub(crate) linklet: Speed,
    pub(crate) nginx: Speed,
}

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<Vec<Comparison>> {
    let sandbox = Sandbox::new();
    let store_url = links::sqlite(&sandbox, plan.links).await?;
    let (all, one) = (links::file(&sandbox, "", 0..plan.links)?, links::file(&sandbox, "", 0..1)?);
    let (nginx, nginx_url) = nginx(&sandbox, plan.links).await?;
    let redis = Redis::start(&sandbox).await;
    let pin = ["-apc", SERVER_CORE, &redis.process.id().to_string()];
    ensure!(
        std::process::Command::new("taskset").args(pin).output()?.status.success(),
        "cannot pin Redis"
    );
    let cache_url = redis.url();
    let through_redis = [("CACHE_URL", &*cache_url), ("MEMORY_CACHE_MB", "0")];

    let mut comparisons = Vec::new();
    for (workload, codes, settings) in [
        (format!("{} warm links", whole(plan.links as f64)), &all, &[][..]),
        ("One viral link".into(), &one, &[]),
        ("Every visit from Redis".into(), &all, &through_redis),
    ] {
        let linklet =
            pinned(&sandbox, "linklet", &[settings, &[("STORE_URL", &store_url)]].concat()).await;
        eventually("the feed", async || linklet.metric("linklet_feed_caught_up", &[]).await == 1.0)
            .await;
        links::check(&linklet.url(), 0..if codes == &all { plan.links } else { 1 }).await?;
        let store_reads = async || linklet.metric("linklet_lookups_total", &["store"]).await;
        let (reads_before, mut rounds) = (store_reads().await, Vec::new());
        // The margins are narrow here, so this takes more rounds than the other parts.
        for _ in 0..3 * plan.rounds {
            // Or it would write its clicks during nginx's turn.
            if settings.is_empty() {
                linklet.process.freeze();
            }
            let theirs = speed(&nginx, &nginx_url, codes, plan).await?;
            linklet.process.thaw();
            rounds.push([speed(&linklet.process, &linklet.url(), codes, plan).await?, theirs]);
        }
        ensure!(store_reads().await == reads_before, "visits reached the store");
        let clicks = async || linklet.metric("linklet_clicks_written_total", &[]).await > 0.0;
        eventually("clicks to be counted", clicks).await;
        for url in [&linklet.url(), &nginx_url] {
            links::check(url, (0..plan.links).step_by(97)).await?;
        }

        let [linklet, nginx] = [0, 1].map(|side| Speed {
            per_second: median(rounds.iter().map(|round| round[side].per_second).collect()),
            cpu_micros: median(rounds.iter().map(|round| round[side].cpu_micros).collect()),
        });
        let (rate, cpu) =
            (linklet.per_second / nginx.per_second, linklet.cpu_micros / nginx.cpu_micros);
        let result =
            format!("{linklet}; nginx {nginx}: {rate:.2} of its rate, {cpu:.2} of its CPU");
        match settings {
            [] => report.judge(
                &workload,
                &result,
                "rate ≥ 0.9, CPU ≤ 1.15",
                rate >= 0.9 && cpu <= 1.15,
            ),
            _ => report.judge(&workload, &result, "rate ≥ 0.35", rate >= 0.35),
        }
        comparisons.push(Comparison { workload, linklet, nginx });
    }
    let used: String = redis.run("INFO memory").await?;
    let used =
        used.lines().find_map(|line| line.strip_prefix("used_memory:")?.trim().parse::<f64>().ok());
    report.note(
        "Redis memory",
        &format!("{:.0} bytes a link", used.unwrap_or(f64::NAN) / plan.links as f64),
    );
    Ok(comparisons)
}

pub(crate) async fn speed(server: &Process, url: &str, codes: &Path, plan: &Plan) -> Result<Speed> {
    let before = cpu_seconds(server)?;
    let run = generators::visit(url, codes, plan.seconds).await?;
    ensure!(run.errors == 0.0, "{url} gave {} errors", run.errors);
    Ok(Speed {
        per_second: run.per_second,
        cpu_micros: (cpu_seconds(server)? - before) * 1e6 / run.requests,
    })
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

impl std::fmt::Display for Speed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/s at {:.1} µs", whole(self.per_second), self.cpu_micros)
    }
}
