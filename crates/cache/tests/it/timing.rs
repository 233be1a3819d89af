//! The feed's promises about time, with the clock paused so that no machine is too slow for them.

use std::time::Duration;

use linklet_cache::follow_changes;
use linklet_core::{
    Target, Time,
    links::{Link, Policy, Route},
};
use tokio::time::sleep;

use crate::{HOUR, code, resolver, slow_store::route, visit};

#[tokio::test(start_paused = true)]
async fn a_change_arrives_within_a_second_even_if_each_call_takes_a_fifth_of_one() {
    let (store, resolver) = resolver(HOUR);
    store.set_poll_time(Duration::from_millis(200));
    tokio::spawn(follow_changes(resolver.clone()));
    store.create("k", route(0));
    visit(&resolver, "k").await.unwrap();
    for version in 1..200 {
        // So that changes fall at every point of the poll's cycle.
        sleep(Duration::from_millis(version as u64)).await;
        store.change("k", route(version), store.now());
        sleep(Duration::from_secs(1)).await;
        assert_eq!(resolver.in_memory(&code("k"), Time::now()).unwrap().version, version);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_waits_an_hour_for_its_majority_still_arrives() {
    let (store, resolver) = resolver(HOUR);
    tokio::spawn(follow_changes(resolver.clone()));
    store.create("k", route(1));
    visit(&resolver, "k").await.unwrap();
    sleep(Duration::from_secs(600)).await;

    let stamped_at = store.now();
    store.set_lacks_majority(true);
    sleep(HOUR).await;
    store.change("k", route(2), stamped_at);
    store.set_lacks_majority(false);
    sleep(Duration::from_secs(4)).await;
    assert_eq!(visit(&resolver, "k").await, Ok(Some(2)));
}

#[tokio::test(start_paused = true)]
async fn a_change_on_a_shard_whose_clock_is_a_minute_slow_arrives_within_seconds() {
    let (store, resolver) = resolver(HOUR);
    tokio::spawn(follow_changes(resolver.clone()));
    store.create("k", route(1));
    visit(&resolver, "k").await.unwrap();
    sleep(Duration::from_secs(600)).await;

    store.change("k", route(2), store.now() - Duration::from_mins(1));
    sleep(Duration::from_secs(4)).await;
    assert_eq!(resolver.in_memory(&code("k"), Time::now()).unwrap().version, 2);
}

#[tokio::test(start_paused = true)]
async fn many_changes_cost_a_page_a_pass_until_they_settle_and_hide_no_write_that_was_held_up() {
    let (store, resolver) = resolver(HOUR);
    tokio::spawn(follow_changes(resolver.clone()));
    store.create("z", route(1));
    visit(&resolver, "z").await.unwrap();
    sleep(Duration::from_secs(600)).await;

    let stamped_at = store.now();
    // Too many to go round in two minutes, so that only their last reading finds the one held up.
    (0..25_000).for_each(|n| store.change(&format!("prompt{n:05}"), route(2), stamped_at));
    sleep(Duration::from_secs(12)).await;
    let reads = store.changes_read();
    sleep(Duration::from_secs(90)).await;
    assert!(store.changes_read() <= reads + 30 * 500);
    store.change("z", route(2), stamped_at);
    sleep(Duration::from_secs(30)).await;
    assert_eq!(resolver.in_memory(&code("z"), Time::now()).unwrap().version, 2);
    let reads = store.changes_read();
    sleep(Duration::from_secs(600)).await;
    assert_eq!(store.changes_read(), reads);
}

#[tokio::test(start_paused = true)]
async fn only_a_store_whose_changes_come_in_order_is_spared_the_overlap() {
    for in_order in [false, true] {
        let (store, resolver) = resolver(HOUR);
        if in_order {
            store.set_in_order();
        }
        store.create("k", route(1));
        visit(&resolver, "k").await.unwrap();
        tokio::spawn(follow_changes(resolver.clone()));
        sleep(Duration::from_millis(100)).await;
        (0..100).for_each(|n| store.change(&format!("first{n}"), route(2), store.now()));
        let last = store.now() + Duration::from_millis(1);
        store.change("z", route(2), last);
        sleep(Duration::from_secs(2)).await;
        assert_eq!(store.changes_read() < 200, in_order, "{}", store.changes_read());

        store.change("k", route(2), last);
        sleep(Duration::from_millis(150)).await;
        assert_eq!(resolver.in_memory(&code("k"), Time::now()).unwrap().version, 2);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_change_spoils_no_entry_and_holds_up_no_other() {
    let (store, resolver) = resolver(HOUR);
    for name in ["a", "b"] {
        store.create(name, route(1));
        visit(&resolver, name).await.unwrap();
    }
    store.change("a", Link { version: 2, ..Link::unreadable(code("a")) }.route(), store.now());
    store.change("b", route(2), store.now());
    tokio::spawn(follow_changes(resolver.clone()));
    sleep(Duration::from_secs(1)).await;
    assert_eq!(
        [visit(&resolver, "a").await, visit(&resolver, "b").await],
        [Ok(Some(1)), Ok(Some(2))]
    );
}

#[tokio::test(start_paused = true)]
async fn changes_that_fill_a_reply_hold_up_no_later_one() {
    let (store, resolver) = resolver(HOUR);
    store.create("last", route(1));
    visit(&resolver, "last").await.unwrap();
    let mut policy = Policy::default();
    policy.fallback = Some(Target::from_stored(&"x".repeat(100_000)));
    let large = Route { policy: Some(policy.into()), ..route(1) };
    (0..200).for_each(|n| store.change(&format!("large{n:03}"), large.clone(), store.now()));
    store.change("last", route(2), store.now());
    tokio::spawn(follow_changes(resolver.clone()));
    sleep(Duration::from_secs(1)).await;
    assert_eq!(visit(&resolver, "last").await, Ok(Some(2)));
}
