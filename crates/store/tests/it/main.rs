//! One contract for every store, and what is particular to each.
#![allow(clippy::unwrap_used)]

mod contract;
mod mongo;
mod sqlite;

use std::sync::Arc;

use linklet_core::{
    Seed, Target, Time,
    links::{Link, LinkId, Replacement},
    store::{Result, Store},
};
use linklet_store::IfMissing;

async fn prepared(url: &str) -> Arc<dyn Store> {
    let store = linklet_store::open(&url.parse().unwrap(), IfMissing::Create).await.unwrap();
    store.prepare().await.unwrap();
    store
}

fn link(code: &str) -> Link {
    let target = Target::from_stored(&format!("https://example.com/{code}"));
    Link::new(code.parse().unwrap(), LinkId::draw(Seed::new(&mut rand::rng())), target, Time::now())
}

async fn insert(store: &dyn Store, link: Link) -> Link {
    assert_eq!(insert_all(store, vec![link.clone()]).await, [Ok(())]);
    link
}

async fn insert_all(store: &dyn Store, links: Vec<Link>) -> Vec<Result<()>> {
    store.insert(links.into_iter().map(|link| (link, None)).collect()).await
}

/// Writes `link` over the version `expected` of its code.
async fn replace(store: &dyn Store, link: &Link, expected: i64) -> Result<()> {
    let old = Link { version: expected, ..link.clone() };
    store
        .replace(vec![Replacement {
            link: link.clone(),
            old,
            concerns_visitors: true,
            event: None,
        }])
        .await
        .remove(0)
}

fn next(link: &Link) -> Link {
    Link { version: link.version + 1, ..link.clone() }
}
