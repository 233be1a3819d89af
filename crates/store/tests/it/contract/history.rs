use std::time::Duration;

use futures_util::future::join_all;
use linklet_core::{
    Time,
    event::{ClickBatch, Event},
    links::Replacement,
    store::Store,
};

use super::{event, logged};
use crate::{link, next};

on_both_stores!(
    writers_at_once_log_each_event_once_and_leave_no_gap,
    a_links_events_come_newest_first_in_pages,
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
    assert_eq!(store.events_of(&first, &after_all, 1).await, Ok(vec![edited.clone()]));
    assert_eq!(store.events_of(&first, &edited.id, 9).await, Ok(vec![created]));
}

async fn old_events_are_forgotten_but_the_last_holds_its_position(store: &dyn Store) {
    let (never, later) = (Time::from_millis(0), Time::now() + Duration::from_hours(1));
    let click = format!("{}1", Event::clicks_id_prefix(Time::now()));
    store.append(["a", &click, "b", "c"].map(event).into()).await.unwrap();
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
