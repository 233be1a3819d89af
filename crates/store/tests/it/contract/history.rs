use std::{slice, time::Duration};

use futures_util::future::join_all;
use linklet_core::{
    Time,
    event::{Change, ClickBatch, Event, LINK_CLICKED},
    history::EventQuery,
    links::{Link, Replacement},
    store::{PART_BYTES, Part, Store},
};

use super::{event, logged};
use crate::{link, next};

on_both_stores!(
    writers_at_once_log_each_event_once_and_leave_no_gap,
    a_links_events_come_newest_first_in_pages,
    a_link_with_thousands_of_events_gives_its_last,
    one_owners_events_are_paged_both_ways,
    large_events_come_in_parts,
    old_events_are_forgotten_but_the_last_holds_its_position,
    clicks_are_handed_in_once_while_they_are_wanted
);

async fn writers_at_once_log_each_event_once_and_leave_no_gap(store: &dyn Store) {
    // Each shares half of its events with the next.
    let append = |writer: i64| {
        store.append((writer * 10..writer * 10 + 20).map(|nth| event(&nth.to_string())).collect())
    };
    let added: usize = join_all((0..4).map(append)).await.into_iter().map(Result::unwrap).sum();
    let (positions, ids): (Vec<_>, std::collections::HashSet<_>) =
        logged(store, 50).await.into_iter().unzip();
    assert_eq!((added, ids.len(), positions), (50, 50, (1..=50).collect()));
}

async fn a_links_events_come_newest_first_in_pages(store: &dyn Store) {
    let (first, other) = (link("a"), link("b"));
    let second = next(&first);
    let (created, edited) = (event(&first.event_id(true)), event(&second.event_id(false)));
    let links = vec![
        (first.clone(), Some(created.clone())),
        (other.clone(), Some(event(&other.event_id(true)))),
    ];
    assert_eq!(store.insert(links).await, [Ok(()), Ok(())]);
    let edit = Replacement {
        link: second,
        old: first.clone(),
        concerns_visitors: true,
        event: Some(edited.clone()),
    };
    assert_eq!(store.replace(vec![edit]).await, [Ok(())]);

    let after_all = format!("{}~", first.event_id_prefix());
    assert_eq!(
        store.events_of(&first, &after_all, 1).await.unwrap().items,
        slice::from_ref(&edited)
    );
    assert_eq!(store.events_of(&first, &edited.id, 9).await.unwrap().items, [created]);
}

async fn a_link_with_thousands_of_events_gives_its_last(store: &dyn Store) {
    let first = link("a");
    let at = |nth: i64| Link { version: first.version + 1000 * nth, ..first.clone() };
    // Each click event parts two batches.
    let click = |nth| Event { kind: LINK_CLICKED.into(), ..event(&format!("clicks-{nth}")) };
    let all = (1..=1500).flat_map(|nth| [event(&at(nth).event_id(false)), click(nth)]);
    store.append(all.collect()).await.unwrap();
    for (before, expected) in [(1501, [1500, 1499]), (1200, [1199, 1198]), (3, [2, 1])] {
        let found = store.events_of(&at(1500), &at(before).event_id(false), 2).await;
        assert_eq!(found.unwrap().items, expected.map(|nth| event(&at(nth).event_id(false))));
    }
}

async fn one_owners_events_are_paged_both_ways(store: &dyn Store) {
    let owner = |nth: i64| if nth % 7 == 0 { "rare" } else { "common" }.parse().ok();
    let all = (1..=2500).map(|nth| Event { owner: owner(nth), ..event(&nth.to_string()) });
    store.append(all.collect()).await.unwrap();
    for newest_first in [false, true] {
        let kinds = vec!["link.updated".into()];
        let query = EventQuery {
            owner: owner(0),
            kinds,
            mentions: Vec::new(),
            positions: 50..2450,
            newest_first,
            limit: 300,
        };
        let mut expected: Vec<_> = (50..2450).filter(|nth| nth % 7 == 0).collect();
        if newest_first {
            expected.reverse();
        }
        let found = store.events(query).await.unwrap().items;
        assert_eq!(found.iter().map(|it| it.position).collect::<Vec<_>>(), expected[..300]);
    }
}

async fn old_events_are_forgotten_but_the_last_holds_its_position(store: &dyn Store) {
    let (never, later) = (Time::from_millis(0), Time::now() + Duration::from_hours(1));
    let click = format!("{}1", Event::clicks_id_prefix(Time::now()));
    let click = Event { kind: LINK_CLICKED.into(), ..event(&click) };
    store.append(vec![event("a"), click, event("b")]).await.unwrap();
    store.append(vec![event("c")]).await.unwrap();
    for (history, clicks, left) in [(never, never, 4), (never, later, 3), (later, later, 1)] {
        assert_eq!(store.forget(history, clicks).await, Ok(false));
        assert_eq!(logged(store, 4).await.len(), left);
    }
    assert_eq!(logged(store, 4).await, [(4, "c".into())]);
}

async fn clicks_are_handed_in_once_while_they_are_wanted(store: &dyn Store) {
    let (now, until) = (Time::now(), Time::now() + Duration::from_hours(1));
    assert_eq!(store.are_clicks_wanted(now).await, Ok(false));
    store.want_clicks(until).await.unwrap();
    assert_eq!(
        (store.are_clicks_wanted(now).await, store.are_clicks_wanted(until).await),
        (Ok(true), Ok(false))
    );

    let batch = |id: &str| ClickBatch { id: id.into(), at: now, links: Vec::new() };
    for id in ["b", "a", "b"] {
        store.hand_in_clicks(&batch(id)).await.unwrap();
    }
    assert_eq!(store.click_batches(1).await, Ok(vec![("a".into(), Some(batch("a")))]));
    store.remove_click_batches(vec!["a".into()]).await.unwrap();
    assert_eq!(store.click_batches(9).await, Ok(vec![("b".into(), Some(batch("b")))]));
}

async fn large_events_come_in_parts(store: &dyn Store) {
    let first = link("a");
    let id = |nth: i64| Link { version: first.version + nth, ..first.clone() }.event_id(false);
    let change = Change { from: 0.into(), to: "x".repeat(PART_BYTES / 10).into() };
    let large =
        |nth| Event { changes: [("rules".into(), change.clone())].into(), ..event(&id(nth)) };
    for nth in 1..=35 {
        store.append(vec![large(nth)]).await.unwrap();
    }
    for (end, count) in [(36, 10), (26, 10), (6, 5)] {
        let kinds = vec!["link.updated".into()];
        let query = EventQuery {
            owner: None,
            kinds,
            mentions: Vec::new(),
            positions: 1..end,
            newest_first: true,
            limit: 1000,
        };
        let expected =
            Part { items: (end - count..end).rev().map(large).collect(), has_more: count == 10 };
        assert!(
            store.events(query).await.unwrap().decoded(|it| it.event.clone().unwrap()) == expected
        );
        assert!(store.events_of(&first, &id(end), 1000).await.unwrap() == expected);
    }
}
