//! One contract for every store, and what is particular to each.
#![allow(clippy::unwrap_used)]

mod contract;
mod mongo;
mod sqlite;

use std::sync::Arc;

use linklet_core::{Link, LinkId, Seed, Target, Time, store::Store};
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
    assert_eq!(store.insert(vec![link.clone()]).await, [Ok(())]);
    link
}

fn next(link: &Link) -> Link {
    Link { version: link.version + 1, ..link.clone() }
}
