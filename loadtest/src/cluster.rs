//! The size of a link on the cluster, reports there, and then the design load.

use anyhow::{Context, Result};
use linklet_testkit::Sandbox;
use mongodb::bson::doc;

use crate::{
    Plan, design_load, installation::Installation, links, overload, report::Report, stats,
};

pub(crate) async fn run(plan: &Plan, report: &mut Report) -> Result<()> {
    let sandbox = Sandbox::new();
    let all = Installation::start(&sandbox).await;
    links::store(&all.mongo.url("linklet"), plan.cluster_links).await?;
    report.note(
        "MongoDB on disk",
        &format!(
            "{:.0} bytes a link on each member, with indexes",
            all.bytes_of("links").await.map(|(bytes, count)| bytes / count)?
        ),
    );

    let bystander = stats::run(
        "the cluster",
        &all.mongo.url("linklet"),
        &all.shortener,
        plan,
        report,
        async || all.bytes_of("stats").await.map(|it| it.0 * all.mongo.shards.len() as f64),
    )
    .await?;
    design_load::run(&all, plan, report).await?;
    bystander.again("after the design load", &all.shortener, plan, report).await?;
    overload::run(&all, &sandbox, plan, report).await
}

impl Installation {
    /// On one shard, with the number of documents.
    async fn bytes_of(&self, collection: &str) -> Result<(f64, f64)> {
        let primary = self.mongo.shards[0].primary().await;
        primary.insist(doc! { "fsync": 1 }).await;
        let stats = self.mongo.shards[0]
            .client()
            .await
            .database("linklet")
            .run_command(doc! { "collStats": collection })
            .await?;
        let number = |name| {
            stats
                .get(name)
                .and_then(|n| n.to_string().parse::<f64>().ok())
                .context("no such figure")
        };
        Ok((number("totalSize")?, number("count")?))
    }
}
