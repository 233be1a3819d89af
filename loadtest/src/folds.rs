//! The design load over so few links that a run holds several folds. A fold goes at one pace whatever
//! its size, so over a million links it takes hours, and costs the same in each second.

use std::time::Duration;

use anyhow::Result;
use linklet_testkit::Sandbox;
use tokio::time::sleep;

use crate::{
    Plan,
    installation::Installation,
    links,
    report::{Report, whole},
};

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<()> {
    let all = Installation::start(&Sandbox::new()).await;
    let (count, third) = (plan.links / 50, plan.design_seconds.min(100));
    links::store(&all.mongo.url("linklet"), count).await?;
    links::check(&all.redirector.url(), 0..count).await?;
    let numbers = (0..3 * third * plan.design_rate).map(|_| rand::random_range(0..count));
    let peaks =
        async { [peak(&all, third).await, peak(&all, third).await, peak(&all, third).await] };
    let (measured, peaks) =
        tokio::join!(all.cores(all.load(numbers.collect(), plan.design_rate)), peaks);
    let ((visits, creates), cores) = measured?;
    let folds = all.shortener.metric("linklet_folded_links_total", &[]).await / count as f64;
    let shown = peaks.map(|(bytes, age)| format!("{:.1} MB and {age:.0} s", bytes / 1e6));
    report.judge(
        &format!("The design load over {} links for {} s", whole(count as f64), 3 * third),
        &format!(
            "{folds:.1} folds. Not yet folded, at most, in each third: {}. Visits {}. Creates {creates}. Cores: {cores}",
            shown.join(", "),
            visits?.since(0)
        ),
        "≥ 3 folds, and the backlog does not grow",
        folds >= 3.0 && peaks[2].0 < 1.25 * peaks[1].0 && peaks[2].1 < 1.25 * peaks[1].1,
    );
    Ok(())
}

/// The most bytes that were not yet folded during these seconds, and their greatest age.
async fn peak(all: &Installation, seconds: u32) -> (f64, f64) {
    let (mut bytes, mut age) = (0f64, 0f64);
    for _ in 0..seconds {
        sleep(Duration::from_secs(1)).await;
        bytes = bytes.max(all.shortener.metric("linklet_unfolded_bytes", &[]).await);
        age = age.max(all.shortener.metric("linklet_unfolded_seconds", &[]).await);
    }
    (bytes, age)
}
