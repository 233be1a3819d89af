//! Creates on the cluster as fast as it takes them, until their events are in the history.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use linklet_store::IfMissing;
use linklet_testkit::Sandbox;
use mongodb::{
    Collection,
    bson::{Document, doc},
};
use tokio::time::sleep;

use crate::{
    Plan, generators,
    installation::Installation,
    links,
    report::{Report, whole},
};

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<()> {
    let all = Installation::start(&Sandbox::new()).await;
    let store = linklet_store::open(&all.mongo.url("linklet").parse()?, IfMissing::Refuse).await?;
    let stored = all.mongo.client().await.database("linklet").collection::<Document>("links");
    let bare = bare_inserts(&all.bare_collection().await?, plan.seconds).await?;
    report.note("Bare majority inserts, 64 at a time", &format!("{}/s", whole(bare)));
    let seconds = plan.design_seconds.min(30);
    for (how, per_request, connections, target) in [
        ("singly, 256 at a time", 1, 256, 2000.0),
        ("in bulk, 4 requests at a time", 1000, 4, 5000.0),
    ] {
        let (before, started) = (store.last_position().await?, Instant::now());
        generators::create(&all.shortener, per_request, connections, seconds).await?;
        while store.last_position().await? < stored.estimated_document_count().await? as i64 {
            ensure!(started.elapsed() < Duration::from_mins(10), "events do not reach the log");
            sleep(Duration::from_millis(100)).await;
        }
        let took = started.elapsed().as_secs_f64();
        let rate = (store.last_position().await? - before) as f64 / took;
        report.judge(
            &format!("Creates on the cluster {how}, for {seconds} s"),
            &format!("{}/s, all in the history after {took:.1} s", whole(rate)),
            &format!("≥ {}", whole(target)),
            rate >= target,
        );
    }
    Ok(())
}

/// A code and a URL, straight from the driver.
async fn bare_inserts(bare: &Collection<Document>, seconds: u32) -> Result<f64> {
    let started = Instant::now();
    let counts = try_join_all((0..64).map(async |_| {
        let mut count = 0;
        while started.elapsed().as_secs() < seconds.into() {
            let code = base62::encode(rand::random::<u64>());
            bare.insert_one(doc! { "_id": code, "target": links::target(count) }).await?;
            count += 1;
        }
        anyhow::Ok(count)
    }));
    Ok(counts.await?.iter().sum::<usize>() as f64 / started.elapsed().as_secs_f64())
}
