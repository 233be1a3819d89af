use futures_util::future::join_all;
use linklet_core::{
    Digest, Time,
    links::Link,
    stats::{Bucket, Day, Entry, List, Mark, NewClicks, Round, Totals},
    store::Store,
};
use linklet_testkit::eventually;

use crate::{insert, link};

on_both_stores!(
    counts_are_removed_on_request,
    clicks_from_many_writers_add_up_and_a_repeat_counts_once,
    buckets_and_clicked_links_are_found_by_their_days,
    old_detail_is_purged_and_clicks_without_detail_stay,
    all_writers_get_the_first_secret_of_a_day
);

async fn counts_are_removed_on_request(store: &dyn Store) {
    let (links, today) = ([link("gone"), link("kept")], Day::of(Time::now()));
    let ids = links.each_ref().map(|link| link.id);
    store
        .add_clicks(links.iter().map(|it| clicks(it, today)).collect(), Round::IMPORT, None)
        .await
        .unwrap();
    for id in ids {
        store.spend_visits(id, 1, 5).await.unwrap();
    }
    store.remove_counts(&ids[..1]).await.unwrap();
    assert_eq!(store.totals(&ids).await.unwrap().into_keys().collect::<Vec<_>>(), ids[1..]);
    assert_eq!(store.count_buckets(&ids, today..=today).await, Ok(1));
    let spent = store.spent_visits(&ids).await.unwrap();
    assert_eq!(ids.map(|id| spent.get(&id).copied().unwrap_or(0)), [0, 1]);
}

/// Two clicks of a person and one of a bot.
fn clicks(link: &Link, day: Day) -> NewClicks {
    let (mut lists, referrer) = (Bucket::default(), Entry::Named(List::Referrers, "a.example"));
    lists.count(referrer, 2);
    let mut bucket = Bucket { visitors: vec![Mark(17)], ..lists.clone() };
    bucket.count(Entry::People(3), 2);
    bucket.count(Entry::Bots(95), 1);
    NewClicks::of(link, Totals { clicks: 2, bot_clicks: 1, lists }, [(day, bucket)].into())
}

async fn clicks_from_many_writers_add_up_and_a_repeat_counts_once(store: &dyn Store) {
    let (links, today) = (["a", "b"].map(link), Day::of(Time::now()));
    let both: Vec<_> = links.iter().map(|link| clicks(link, today)).collect();
    join_all((1..=4).map(async |writer| {
        for number in [0, 0, 1, 0] {
            let add = async || {
                store.add_clicks(both.clone(), Round { writer, number }, None).await.is_ok()
            };
            eventually("a write", add).await;
        }
    }))
    .await;

    let ids = [links[0].id, links[1].id, link("never").id];
    let (totals, buckets) =
        (store.totals(&ids).await.unwrap(), store.buckets(&ids, today..=today).await.unwrap());
    assert_eq!((totals.len(), buckets.len()), (2, 2));
    let referrers = [("a.example".to_owned(), 16)];
    for totals in totals.into_values().map(Option::unwrap) {
        assert_eq!((totals.clicks, totals.bot_clicks), (16, 8));
        assert_eq!(totals.lists.top(List::Referrers), referrers);
    }
    for bucket in buckets.into_iter().map(|(_, _, bucket)| bucket.unwrap()) {
        assert_eq!((bucket.totals(), &bucket.visitors[..]), ((16, 8), &[Mark(17)][..]));
        assert_eq!(bucket.top(List::Referrers), referrers);
    }
}

async fn buckets_and_clicked_links_are_found_by_their_days(store: &dyn Store) {
    let (old, new, today) =
        (insert(store, link("old")).await, insert(store, link("new")).await, Day::of(Time::now()));
    for (number, (link, days_ago)) in (1..).zip([(&new, 0), (&old, 5), (&new, 5)]) {
        store
            .add_clicks(
                vec![clicks(link, today.plus(-days_ago))],
                Round { writer: 1, number },
                None,
            )
            .await
            .unwrap();
    }
    for (first, count) in [(-5, 3), (-4, 1), (1, 0)] {
        let (ids, days) = ([old.id, new.id], today.plus(first)..=today.plus(1));
        assert_eq!(store.buckets(&ids, days.clone()).await.unwrap().len(), count);
        assert_eq!(store.count_buckets(&ids, days).await, Ok(count as u64));
    }
    assert_eq!(store.links_clicked_since(today.plus(-4), 1).await, Ok(Some(vec![new])));
    assert_eq!(store.links_clicked_since(today.plus(-5), 1).await, Ok(None));
}

async fn old_detail_is_purged_and_clicks_without_detail_stay(store: &dyn Store) {
    let (link, today) = (link("a"), Day::of(Time::now()));
    let (mut old, bare) = (clicks(&link, today.plus(-9)), Bucket::of_clicks_without_detail((4, 0)));
    old.days.insert(today.plus(-8), bare.clone());
    store.add_clicks(vec![old], Round::IMPORT, "1d".parse().ok()).await.unwrap();
    let kept = async || store.buckets(&[link.id], today.plus(-9)..=today).await.unwrap();
    // As with a retention that was raised since.
    assert_eq!(store.remove_buckets(today.plus(-10), Time::now()).await, Ok(false));
    assert_eq!(kept().await.len(), 2);
    assert_eq!(store.remove_buckets(today.plus(-2), Time::now()).await, Ok(false));
    assert_eq!(kept().await, [(link.id, today.plus(-8), Some(bare))]);
}

async fn all_writers_get_the_first_secret_of_a_day(store: &dyn Store) {
    let (today, proposal) = (Day::of(Time::now()), |n: u8| Digest::of(&[&[n]]));
    let secrets = join_all((0..8).map(|n| store.visitor_secret(today, proposal(n)))).await;
    assert!(secrets.iter().all(|secret| secret.is_ok() && *secret == secrets[0]), "{secrets:?}");
    assert_eq!(store.visitor_secret(today.plus(1), proposal(9)).await, Ok(proposal(9)));
}
