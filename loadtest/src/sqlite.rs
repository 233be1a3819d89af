//! `linklet` on SQLite: creates, and what a growing store does to each operation.

use std::time::Instant;

use anyhow::Result;
use linklet_testkit::{ADMIN_KEY, Call, Sandbox, Service};
use serde_json::json;

use crate::{
    Plan, generators, links, pinned, redirects,
    report::{Report, median, whole},
};

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<()> {
    let sandbox = Sandbox::new();
    let linklet = Service::start(&sandbox, "linklet", &[("ADMIN_KEY", ADMIN_KEY)]).await;
    let rate = generators::create(&linklet, 1, 64, 2 * plan.seconds).await?;
    report.judge(
        "Creates on SQLite, 64 at a time, each synced",
        &format!("{}/s", whole(rate)),
        "≥ 5,000",
        rate >= 5000.0,
    );
    drop(linklet);

    let mut sizes = Vec::new();
    for &stored in plan.stored {
        sizes.push(Size::measure(&sandbox, stored, plan).await?);
    }
    // In turns, so that a slow minute of the machine falls on every size alike.
    let mut rates = vec![Vec::new(); sizes.len()];
    for _ in 0..plan.rounds {
        for (Size { linklet, warm, .. }, rates) in sizes.iter().zip(&mut rates) {
            linklet.process.thaw();
            rates.push(
                redirects::speed(&linklet.process, &linklet.url(), warm, plan).await?.per_second,
            );
            linklet.process.freeze();
        }
    }
    let rates: Vec<_> = rates.into_iter().map(median).collect();
    for (n, (size, rate)) in sizes.iter().zip(&rates).enumerate() {
        let [start, cold, create, list] = size.millis;
        let workload = format!("{} links in SQLite", whole(plan.stored[n] as f64));
        let result = format!(
            "warm {}/s; start {start:.0} ms, cold lookup {cold:.2} ms, create {create:.2} ms, list {list:.2} ms",
            whole(*rate),
        );
        let holds = *rate >= 0.9 * rates[0]
            && size.millis.iter().zip(sizes[0].millis).all(|(ms, base)| *ms <= 2.0 * base);
        match n {
            0 => report.note(&workload, &result),
            _ => report.judge(&workload, &result, "warm within 10%, the rest within 2 ×", holds),
        }
    }
    Ok(())
}

struct Size {
    /// Frozen, so that its clicks are not written during another's turn.
    linklet: Service,
    warm: std::path::PathBuf,
    /// The medians of a start, a cold lookup, a create and a page of the list.
    millis: [f64; 4],
}

impl Size {
    async fn measure(sandbox: &Sandbox, stored: usize, plan: &Plan) -> Result<Self> {
        let store_url = links::sqlite(sandbox, stored).await?;
        let linklet = pinned(sandbox, "linklet", &[("STORE_URL", &store_url)]).await;
        let mut starts = Vec::new();
        for _ in 0..5 {
            let started = Instant::now();
            linklet.process.restart();
            while !linklet.get("/readyz").attempt().await.is_ok_and(|answer| answer.status == 200) {
                anyhow::ensure!(started.elapsed().as_secs() < 30, "it does not start");
            }
            starts.push(started.elapsed().as_secs_f64() * 1000.0);
        }
        let cold = timed(302, |n| linklet.visit(&links::code(n * 7919 % stored))).await;
        let create = timed(201, |n| {
            linklet.post("/v1/urls", json!({ "longUrl": links::target(n) })).key(ADMIN_KEY)
        })
        .await;
        let mut cursor = String::new();
        for _ in 0..plan.links / 2000 {
            cursor = linklet
                .get("/v1/urls?limit=1000")
                .query("cursor", &cursor)
                .key(ADMIN_KEY)
                .await
                .field("nextCursor");
        }
        let list =
            timed(200, |_| linklet.get("/v1/urls").query("cursor", &cursor).key(ADMIN_KEY)).await;

        let spread = (0..stored).step_by(stored / plan.links);
        links::check(&linklet.url(), spread.clone()).await?;
        linklet.process.freeze();
        Ok(Self {
            linklet,
            warm: links::file(sandbox, "", spread)?,
            millis: [median(starts), cold, create, list],
        })
    }
}

/// The median milliseconds of calls made one after another.
async fn timed(status: u16, call: impl Fn(usize) -> Call) -> f64 {
    let mut millis = Vec::new();
    for n in 0..300 {
        let (call, started) = (call(n), Instant::now());
        call.await.expect(status);
        millis.push(started.elapsed().as_secs_f64() * 1000.0);
    }
    median(millis)
}
