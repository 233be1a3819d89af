//! Resident memory: at rest, for each cached link, and when the cache is full.

use anyhow::{Result, ensure};
use linklet_testkit::Sandbox;

use crate::{
    Plan, generators, links, pinned,
    report::{Report, whole},
};

const MB: f64 = 1e6;

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<()> {
    let (sandbox, count) = (Sandbox::new(), 3 * plan.links);
    let store_url = links::sqlite(&sandbox, count).await?;

    let linklet = pinned(&sandbox, "linklet", &[("STORE_URL", &store_url)]).await;
    let idle = linklet.process.memory() as f64;
    report.judge("Memory at rest", &format!("{:.0} MB", idle / MB), "< 30 MB", idle < 30.0 * MB);
    links::check(&linklet.url(), 0..plan.links).await?;
    let warm = linklet.process.memory() as f64;
    links::check(&linklet.url(), plan.links..count).await?;
    let full = linklet.process.memory() as f64;
    let (each, overall) =
        ((full - warm) / (count - plan.links) as f64, (full - idle) / count as f64);
    let result = format!(
        "{each:.0} bytes for each further one; {overall:.0} with the fixed cost of serving, at {}",
        whole(count as f64)
    );
    report.judge("Memory for a cached link", &result, "≤ 400", each <= 400.0);

    let settings = [("STORE_URL", &*store_url), ("MEMORY_CACHE_MB", "32"), ("SCAN_LIMIT", "off")];
    let linklet = pinned(&sandbox, "linklet", &settings).await;
    links::check(&linklet.url(), 0..count).await?;
    let unknown = links::file(&sandbox, "x", 0..count)?;
    let scan =
        generators::visit(&linklet.url(), &unknown, 2 * plan.seconds, &[generators::KEEP_ALIVE])
            .await?;
    ensure!(scan.errors == scan.requests, "an unknown code redirected");
    let grown = (linklet.process.memory() as f64 - idle) / MB;
    let result = format!("{grown:.0} MB above rest");
    report.judge(
        "A 32 MiB cache, overfilled and then scanned",
        &result,
        "< 1.5 × its size",
        grown < 50.0,
    );
    Ok(())
}
