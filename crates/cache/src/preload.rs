//! Fills the memory of a redirector that has just started with the most visited links.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_core::{
    links::Code,
    stats::{ClickSink, MOST_VISITED, names_below},
    store::Result,
};
use tokio::time::timeout;

use crate::Resolver;

const TIME_LIMIT: Duration = Duration::from_secs(5);
const LINKS_PER_READ: usize = 1000;
const READS_AT_ONCE: usize = 2;

/// It only saves time, so it ends at any error, after five seconds, or when half of the memory is taken.
pub async fn preload(resolver: &Resolver, clicks: &dyn ClickSink) {
    let mut links = 0;
    let _ = timeout(TIME_LIMIT, load(resolver, clicks, &mut links)).await;
    if links > 0 {
        tracing::info!(links, "loaded the most visited links");
    }
}

async fn load(resolver: &Resolver, clicks: &dyn ClickSink, loaded: &mut usize) -> Result<()> {
    let Some(name) = clicks.pack_names(names_below(MOST_VISITED), 100).await?.pop() else {
        return Ok(());
    };
    let list = clicks.packs(&[name]).await?.into_values().next().unwrap_or_default();
    let codes: Vec<_> = String::from_utf8_lossy(&list).lines().map(Code::from_stored).collect();
    let reads: Vec<_> = codes.chunks(LINKS_PER_READ).map(|it| resolver.store.routes(it)).collect();
    let mut reads = stream::iter(reads).buffered(READS_AT_ONCE);
    while resolver.memory.is_half_empty()
        && let Some(routes) = reads.try_next().await?
    {
        for (code, route) in routes.into_iter().filter(|(_, route)| !route.is_free) {
            resolver.memory.fill(&code, route, false);
            *loaded += 1;
        }
    }
    Ok(())
}
