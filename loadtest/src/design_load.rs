//! 8,000 redirects and 200 creates a second: warm, from empty caches, and several times over.

use std::time::{Duration, Instant};

use anyhow::Result;
use linklet_testkit::{ADMIN_KEY, Process, unique_name};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use tokio::{task::JoinSet, time::sleep};

use crate::{
    Plan,
    generators::Latency,
    installation::Installation,
    links,
    report::{Report, whole},
    usage::{cpu_seconds, own_cpu_seconds},
    visitors::{self, Visits},
};

pub(crate) async fn run(all: &Installation, plan: &Plan, report: &mut Report) -> Result<()> {
    let (rate, seconds) = (plan.design_rate, plan.design_seconds);
    let (brief, settling) = (seconds.min(5), seconds.min(30));
    let mut rng = StdRng::seed_from_u64(1);
    let mut draw = |seconds: u32| zipf(&mut rng, plan.cluster_links, (rate * seconds) as usize);

    let at_rest = async || all.cores(sleep(Duration::from_secs(brief.into()))).await.map(|it| it.1);
    let mut idle = at_rest().await?;
    // MongoDB goes on with the links that were just stored, for up to a checkpoint's minute.
    for _ in 0..12 {
        if idle.0[0] < 0.3 {
            break;
        }
        idle = at_rest().await?;
    }
    report.note("The cluster with no traffic", &format!("Cores: {idle}"));

    all.cold("and no click known", draw(settling + 2 * brief), plan, report).await?;

    let numbers = draw(seconds);
    let mut visited = numbers.clone();
    visited.sort_unstable();
    visited.dedup();
    links::check(&all.redirector.url(), visited.into_iter()).await?;
    let folded = async || all.shortener.metric("linklet_folded_links_total", &[]).await;
    let folded_before = folded().await;
    let ((warm, creates), cores) = all.cores(all.load(numbers.clone(), rate)).await?;
    let warm = warm?;
    report.judge(
        &format!(
            "The design load, Zipf over {} links for {seconds} s",
            whole(plan.cluster_links as f64)
        ),
        &format!("{}; {}. Creates {creates}. Cores: {cores}", warm.since(0), warm.details()),
        "p99 < 10 ms and < 500 ms, no errors, MongoDB < 0.9 cores",
        warm.since(0).is_within(10.0) && creates.is_within(500.0) && cores.0[0] < 0.9,
    );
    report.note("Links folded meanwhile", &whole(folded().await - folded_before));

    for times in 2..=8 {
        let count = numbers.len().min((times * rate * settling.min(20)) as usize);
        let ((visits, creates), cores) =
            all.cores(all.load(numbers[..count].to_vec(), times * rate)).await?;
        let visits = visits?.since(0);
        report.judge(
            &format!("{times} times the design load"),
            &format!("{visits}. Creates {creates}. Cores: {cores}"),
            "no errors",
            visits.errors.is_empty() && creates.errors.is_empty(),
        );
        if !visits.is_within(10.0) || !creates.is_within(500.0) {
            break;
        }
    }

    all.redirector.process.kill();
    all.redis.run::<()>("FLUSHALL ASYNC").await?;
    all.redirector.process.restart();
    let started = Instant::now();
    all.redirector.ready().await;
    let how = format!("and a new redirector, ready after {:.1} s", started.elapsed().as_secs_f64());
    all.cold(&how, draw(settling + 2 * brief), plan, report).await
}

/// How many cores each of [`Cores::NAMES`] kept busy.
pub(crate) struct Cores([f64; 5]);

impl Cores {
    const NAMES: [&str; 5] = ["MongoDB", "Redis", "redirector", "shortener", "generators"];
}

impl std::fmt::Display for Cores {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let each = Self::NAMES.iter().zip(self.0).map(|(name, cores)| format!("{name} {cores:.2}"));
        f.write_str(&each.collect::<Vec<_>>().join(", "))
    }
}

impl Installation {
    async fn cold(
        &self,
        how: &str,
        numbers: Vec<usize>,
        plan: &Plan,
        report: &mut Report,
    ) -> Result<()> {
        let ((visits, creates), cores) = self.cores(self.load(numbers, plan.design_rate)).await?;
        let (visits, settling) = (visits?, plan.design_seconds.min(30));
        let (all, end) = (visits.since(0), visits.since(settling));
        report.judge(
            &format!("The design load, with every cache empty {how}"),
            &format!(
                "{all}; {}; after {settling} s: {end}. Creates {creates}. Cores: {cores}",
                visits.details()
            ),
            "no errors, p99 < 500 ms in every second, and < 10 ms after 30 s",
            all.errors.is_empty() && visits.worst_second() < 500.0 && end.is_within(10.0),
        );
        Ok(())
    }

    /// The visits, and the creates beside them.
    pub(crate) async fn load(&self, numbers: Vec<usize>, rate: u32) -> (Result<Visits>, Latency) {
        let creates = self.create_at_rate(rate / 40, (numbers.len() as u32).div_ceil(rate));
        tokio::join!(visitors::visit(self.redirector.port, numbers, rate), creates)
    }

    pub(crate) async fn cores<T>(&self, work: impl Future<Output = T>) -> Result<(T, Cores)> {
        let cpu = || -> Result<_> {
            let mongo: Result<f64> =
                self.mongo.nodes().map(|node| cpu_seconds(&node.process)).sum();
            let own = |process: &Process| cpu_seconds(process);
            Ok([
                mongo?,
                own(&self.redis.process)?,
                own(&self.redirector.process)?,
                own(&self.shortener.process)?,
                own_cpu_seconds()?,
            ])
        };
        let (before, started) = (cpu()?, Instant::now());
        let outcome = work.await;
        let (after, seconds) = (cpu()?, started.elapsed().as_secs_f64());
        Ok((outcome, Cores(std::array::from_fn(|n| (after[n] - before[n]) / seconds))))
    }

    /// Each has an idempotency key of its own.
    async fn create_at_rate(&self, rate: u32, seconds: u32) -> Latency {
        let name = unique_name();
        let (mut ticks, mut calls, started) =
            (tokio::time::interval(Duration::from_secs(1) / rate), JoinSet::new(), Instant::now());
        for n in 0..(rate * seconds) as usize {
            let due = ticks.tick().await;
            let call = self
                .shortener
                .post("/v1/urls", json!({ "longUrl": links::target(n) }))
                .key(ADMIN_KEY);
            let call = call.header("idempotency-key", &format!("{name}-{n}")).attempt();
            calls.spawn(
                async move { (call.await.map_or(0, |answer| answer.status), due.elapsed()) },
            );
        }
        let answers = calls.join_all().await;
        let per_second = answers.len() as f64 / started.elapsed().as_secs_f64();
        Latency::of(answers, 201, per_second)
    }
}

/// Numbers of links, the one of rank `n` drawn in proportion to `1/n`.
fn zipf(rng: &mut StdRng, links: usize, draws: usize) -> Vec<usize> {
    (0..draws).map(|_| (links as f64).powf(rng.random()) as usize - 1).collect()
}
