//! The two services on sharded MongoDB and Redis, all sharing this machine with the generator.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use linklet_testkit::{ADMIN_KEY, Cluster, Process, Redis, Sandbox, Service};
use mongodb::bson::{Document, doc};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use tokio::task::JoinSet;

use crate::{
    Plan, generators, links,
    report::{Report, median, whole},
    usage::{children_cpu_seconds, cpu_seconds, give_way},
};

struct Installation {
    mongo: Cluster,
    redis: Redis,
    shortener: Service,
    redirector: Service,
}

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<()> {
    generators::oha()?;
    let sandbox = Sandbox::new();
    let (mongo, redis) = tokio::join!(Cluster::sharded(&sandbox), Redis::start(&sandbox));
    let (store_url, cache_url) = (mongo.url("linklet"), redis.url());
    let settings = [
        ("STORE_URL", &*store_url),
        ("CACHE_URL", &cache_url),
        ("PUBLIC_URL", "https://s.example"),
        ("ADMIN_KEY", ADMIN_KEY),
    ];
    let shortener = Service::start(&sandbox, "shortener", &settings).await;
    let redirector = Service::start(&sandbox, "redirector", &settings).await;
    let all = Installation { mongo, redis, shortener, redirector };

    all.creates(plan, report).await?;
    links::store(&store_url, plan.cluster_links).await?;
    report.note(
        "MongoDB on disk",
        &format!("{:.0} bytes a link on each member, with indexes", all.bytes_per_link().await?),
    );

    let visits = zipf(plan.cluster_links, (plan.design_rate * plan.design_seconds) as usize);
    let urls =
        links::file(&sandbox, &format!("{}/", all.redirector.url()), visits.iter().copied())?;
    let (cold, cpu) = all.design_load(&urls, plan, "cold").await?;
    report.note(
        "The design load, every cache empty",
        &format!("{}; creates {}. Cores: {cpu}", cold.0, cold.1),
    );

    let mut visited = visits;
    visited.sort_unstable();
    visited.dedup();
    links::check(&all.redirector.url(), visited.into_iter()).await?;
    let ((visits, creates), cpu) = all.design_load(&urls, plan, "warm").await?;
    let workload = format!(
        "The design load, Zipf over {} links for {} s",
        whole(plan.cluster_links as f64),
        plan.design_seconds
    );
    let met = visits.errors.is_empty()
        && creates.errors.is_empty()
        && visits.p99_ms < 10.0
        && creates.p99_ms < 500.0;
    report.judge(
        &workload,
        &format!("{visits}; creates {creates}. Cores: {cpu}"),
        "p99 < 10 ms and < 500 ms, no errors",
        met,
    );

    // In production the database has machines of its own. This is as near as one machine comes.
    all.mongo.nodes().try_for_each(|node| give_way(&node.process))?;
    let ((visits, creates), cpu) = all.design_load(&urls, plan, "nice").await?;
    report.note(
        "The same, with MongoDB at the lowest CPU priority",
        &format!("{visits}; creates {creates}. Cores: {cpu}"),
    );
    Ok(())
}

impl Installation {
    async fn creates(&self, plan: &Plan, report: &mut Report) -> Result<()> {
        let client = self.mongo.client().await;
        client
            .database("admin")
            .run_command(doc! { "shardCollection": "bare.links", "key": { "_id": "hashed" } })
            .await?;
        let (mut bare, mut single) = (Vec::new(), Vec::new());
        for _ in 0..plan.rounds {
            bare.push(self.bare_inserts(plan.seconds).await?);
            single.push(generators::create(&self.shortener, 1, 64, plan.seconds).await?);
        }
        let (bare, single) = (median(bare), median(single));
        let result = format!(
            "{}/s; bare majority inserts {}/s: {:.2} of those",
            whole(single),
            whole(bare),
            single / bare
        );
        report.judge(
            "Creates on the cluster, 64 at a time",
            &result,
            "≥ 0.8",
            single / bare >= 0.8,
        );
        let bulk = generators::create(&self.shortener, 1000, 4, 2 * plan.seconds).await?;
        let result = format!(
            "{}/s: {:.1} × single creates, {:.1} × bare inserts",
            whole(bulk),
            bulk / single,
            bulk / bare
        );
        report.judge("Bulk creates on the cluster", &result, "≥ 5 × single", bulk / single >= 5.0);
        Ok(())
    }

    /// A code and a URL, with no other index, straight from the driver.
    async fn bare_inserts(&self, seconds: u32) -> Result<f64> {
        let client = mongodb::Client::with_uri_str(
            self.mongo.url("?w=majority&journal=true&maxPoolSize=64"),
        )
        .await?;
        let (bare, started) =
            (client.database("bare").collection::<Document>("links"), Instant::now());
        let counts = try_join_all((0..64).map(async |_| {
            let mut count = 0;
            while started.elapsed().as_secs() < seconds.into() {
                bare.insert_one(doc! { "_id": base62::encode(rand::random::<u64>()), "target": links::target(count) }).await?;
                count += 1;
            }
            anyhow::Ok(count)
        }));
        Ok(counts.await?.iter().sum::<usize>() as f64 / started.elapsed().as_secs_f64())
    }

    async fn bytes_per_link(&self) -> Result<f64> {
        let primary = self.mongo.shards[0].primary().await;
        primary.insist(doc! { "fsync": 1 }).await;
        let stats = self.mongo.shards[0]
            .client()
            .await
            .database("linklet")
            .run_command(doc! { "collStats": "links" })
            .await?;
        let number = |name| {
            stats
                .get(name)
                .and_then(|n| n.to_string().parse::<f64>().ok())
                .context("no such figure")
        };
        Ok(number("totalSize")? / number("count")?)
    }

    /// The visits and the creates, and how many cores each kind of process kept busy.
    async fn design_load(
        &self,
        urls: &std::path::Path,
        plan: &Plan,
        name: &str,
    ) -> Result<((generators::Latency, generators::Latency), String)> {
        let cpu = || -> Result<_> {
            let mongo: Result<f64> =
                self.mongo.nodes().map(|node| cpu_seconds(&node.process)).sum();
            let own = |process: &Process| cpu_seconds(process);
            Ok([
                mongo?,
                own(&self.redis.process)?,
                own(&self.redirector.process)?,
                own(&self.shortener.process)?,
                children_cpu_seconds()?,
            ])
        };
        let (before, started) = (cpu()?, Instant::now());
        let visits = generators::visit_at_rate(urls, plan.design_rate, plan.design_seconds);
        let (visits, creates) = tokio::join!(
            visits,
            self.create_at_rate(plan.design_rate / 40, plan.design_seconds, name)
        );
        let used = cpu()?.into_iter().zip(before).zip([
            "MongoDB",
            "Redis",
            "redirector",
            "shortener",
            "oha",
        ]);
        let cores = used.map(|((after, before), name)| {
            format!("{name} {:.2}", (after - before) / started.elapsed().as_secs_f64())
        });
        Ok(((visits?, creates), cores.collect::<Vec<_>>().join(", ")))
    }

    /// Sent from here, as oha cannot give each request an idempotency key of its own.
    async fn create_at_rate(&self, rate: u32, seconds: u32, name: &str) -> generators::Latency {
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
        let mut answers = calls.join_all().await;
        answers.sort_by_key(|(_, took)| *took);
        let at = |percent: usize| answers[answers.len() * percent / 100].1.as_secs_f64() * 1000.0;
        let mut errors = std::collections::BTreeMap::new();
        for (status, _) in answers.iter().filter(|(status, _)| *status != 201) {
            *errors.entry(status.to_string()).or_default() += 1;
        }
        let per_second = answers.len() as f64 / started.elapsed().as_secs_f64();
        generators::Latency { per_second, p50_ms: at(50), p99_ms: at(99), errors }
    }
}

/// Numbers of links, the one of rank `n` drawn in proportion to `1/n`.
fn zipf(links: usize, draws: usize) -> Vec<usize> {
    let mut rng = StdRng::seed_from_u64(1);
    (0..draws).map(|_| (links as f64).powf(rng.random()) as usize - 1).collect()
}
