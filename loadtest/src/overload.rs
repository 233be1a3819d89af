//! Ten times as many lookups as the store can answer. The generator could not send ten times what MongoDB
//! answers on this machine, so a narrow line holds that back.

use anyhow::Result;
use linklet_testkit::{Network, Proxy, Sandbox, Service};

use crate::{
    Plan,
    installation::Installation,
    report::{Report, whole},
    visitors,
};

/// Of a link in a reply.
const BYTES: u32 = 270;

pub(crate) async fn run(
    all: &Installation,
    sandbox: &Sandbox,
    plan: &Plan,
    report: &mut Report,
) -> Result<()> {
    let (proxy, capacity) = (Proxy::to(all.mongo.routers[0].port), plan.design_rate / 8);
    let url = format!("mongodb://{}/linklet", proxy.address());
    let settings = [("STORE_URL", &*url), ("MEMORY_CACHE_MB", "0")];
    let redirector = Service::start(sandbox, "redirector", &settings).await;
    proxy.set(Network::Narrow(capacity * BYTES));
    let (seconds, mut best) = (plan.design_seconds.min(15), 0f64);
    let visit = async |rate: u32| {
        let numbers = (0..(rate * seconds) as usize).map(|it| it % plan.cluster_links);
        visitors::visit(redirector.port, numbers.collect(), rate).await
    };
    for rate in [capacity * 9 / 10, capacity * 11 / 10] {
        best = best.max(visit(rate).await?.with_status(302, seconds / 3).per_second);
    }
    let flood = visit(10 * capacity).await?;
    let [answered, refused] = [302, 503].map(|status| flood.with_status(status, seconds / 3));
    let share = answered.per_second / best;
    report.judge(
        &format!(
            "{} lookups a second at a store that answers {}",
            whole(10.0 * f64::from(capacity)),
            whole(best)
        ),
        &format!("{share:.2} of its best. Answered: {answered}. Refused: {refused}"),
        "≥ 0.9, and the rest refused at once",
        share >= 0.9 && refused.p50_ms < 50.0,
    );
    Ok(())
}
