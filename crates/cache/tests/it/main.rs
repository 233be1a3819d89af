//! The resolver and the feed, on a store whose answers can be held back to force an order.
#![allow(clippy::unwrap_used)]

mod servers;
mod slow_store;
mod timing;

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use linklet_cache::{Memory, Reach, Resolver, Unresolved, follow_changes};
use linklet_core::{
    Time,
    links::{Code, Route},
};
use linklet_testkit::eventually;

use crate::slow_store::{SlowStore, route};

const HOUR: Duration = Duration::from_secs(3600);

fn resolver(freshness: Duration) -> (Arc<SlowStore>, Arc<Resolver>) {
    let store = Arc::new(SlowStore::default());
    (
        store.clone(),
        Resolver::new(Arc::new(Memory::new(1 << 20, freshness)), None, store, Arc::default()),
    )
}

fn code(text: &str) -> Code {
    text.parse().unwrap()
}

fn visit(
    resolver: &Arc<Resolver>,
    text: &str,
) -> impl Future<Output = Result<Option<i64>, Unresolved>> + use<> {
    let (resolver, code) = (resolver.clone(), code(text));
    let lookup = tokio::spawn(async move { resolver.resolve(&code, Reach::Store).await });
    async { Ok(lookup.await.unwrap()?.map(|route| route.version)) }
}

#[tokio::test]
async fn a_fill_that_finishes_after_the_delete_does_not_bring_the_link_back() {
    let (store, resolver) = resolver(HOUR);
    tokio::spawn(follow_changes(resolver.clone()));
    store.create("k", route(1));
    let held = store.hold_answers().await;
    let slow_visit = visit(&resolver, "k");
    store.has_been_read(1).await;

    store.change("k", Route { withdrawn: true, ..route(2) }, Time::now());
    store.has_been_polled().await;
    drop(held);

    assert_eq!(slow_visit.await, Ok(Some(2)));
    assert!(resolver.in_memory(&code("k"), Time::now()).unwrap().withdrawn);
}

#[tokio::test]
async fn a_visit_after_the_create_does_not_share_an_earlier_miss() {
    let (store, resolver) = resolver(HOUR);
    let held = store.hold_answers().await;
    let early = visit(&resolver, "soon");
    store.has_been_read(1).await;
    store.create("soon", route(1));
    let late = visit(&resolver, "soon");
    tokio::task::yield_now().await;
    drop(held);
    assert_eq!((early.await, late.await), (Ok(None), Ok(Some(1))));
}

#[tokio::test]
async fn concurrent_misses_share_one_read() {
    let (store, resolver) = resolver(HOUR);
    store.create("k", route(1));
    let answers = join_all((0..100).map(|_| visit(&resolver, "k"))).await;
    assert_eq!(answers, [Ok(Some(1)); 100]);
    assert_eq!(store.reads(), 1);
}

#[tokio::test]
async fn a_change_that_commits_long_after_its_stamp_still_arrives() {
    let (store, resolver) = resolver(HOUR);
    tokio::spawn(follow_changes(resolver.clone()));
    store.create("k", route(1));
    assert_eq!(visit(&resolver, "k").await, Ok(Some(1)));
    store.has_been_polled().await;
    store.change("k", route(2), Time::now() - Duration::from_secs(60));
    eventually("the repair pass", async || visit(&resolver, "k").await == Ok(Some(2))).await;
}

#[tokio::test]
async fn a_stale_entry_is_served_through_an_outage_and_refreshed_after_it() {
    let (store, resolver) = resolver(Duration::ZERO);
    store.create("k", route(1));
    assert_eq!(visit(&resolver, "k").await, Ok(Some(1)));
    store.set_down(true);
    store.create("k", route(2));
    let remembered = || resolver.in_memory(&code("k"), Time::now()).unwrap().version;
    assert_eq!(remembered(), 1);
    store.has_been_read(2).await;
    assert_eq!(remembered(), 1);
    assert_eq!(visit(&resolver, "other").await, Err(Unresolved));
    store.set_down(false);
    eventually("the refresh", async || remembered() == 2).await;
}

#[tokio::test]
async fn only_an_alias_is_reached_in_another_case() {
    let (store, resolver) = resolver(HOUR);
    store.create("sale", Route { is_alias: true, ..route(1) });
    store.create("Sale", route(2));
    store.create("code", route(3));
    for (spelling, version) in [("SALE", Some(1)), ("Sale", Some(2)), ("CODE", None)] {
        assert_eq!(visit(&resolver, spelling).await, Ok(version));
    }
    store.set_down(true);
    assert_eq!(visit(&resolver, "SALE").await, Ok(Some(1)));
    assert_eq!(visit(&resolver, "sALE").await, Err(Unresolved));
}

#[tokio::test]
async fn a_scan_does_not_evict_links_in_use() {
    let (store, resolver) = resolver(HOUR);
    store.create("popular", route(1));
    visit(&resolver, "popular").await.unwrap();
    assert!(resolver.in_memory(&code("popular"), Time::now()).is_some());
    for cold in (0..10_000).map(|n| format!("cold{n}")) {
        store.create(&cold, route(1));
        visit(&resolver, &cold).await.unwrap();
    }
    let held = |text: &str| resolver.in_memory(&code(text), Time::now()).is_some();
    assert!(held("popular"));
    assert!((0..10_000).filter(|n| held(&format!("cold{n}"))).count() < 5500);
}
