use futures_util::future::join_all;
use linklet_core::{
    Digest, OwnerHash, Time,
    links::Link,
    stats::{
        Bucket, Day, Detail, Entry, FoldMark, List, Mark, NewClicks, Quarter, Quarters, Source,
        Stored, names_below, pack_clicks,
    },
    store::Store,
};
use linklet_testkit::eventually;

use super::visits;
use crate::link;

on_both_stores!(
    packs_are_kept_once_and_listed_in_order,
    counts_are_removed_on_request,
    folds_and_an_import_add_up_and_a_repeat_counts_once,
    a_later_import_adds_only_what_has_come_since,
    buckets_and_clicked_links_are_found_by_their_days_and_owners,
    old_detail_is_purged_and_clicks_without_detail_stay,
    all_writers_get_the_first_secret_of_a_day
);

async fn packs_are_kept_once_and_listed_in_order(store: &dyn Store) {
    let names = ["a-2", "a-1", "b-1", "a-3"].map(String::from);
    store
        .add_packs(names.iter().map(|it| (it.clone(), it.clone().into())).collect())
        .await
        .unwrap();
    store.add_packs(vec![("a-1".into(), vec![0]), ("a-4".into(), vec![255])]).await.unwrap();
    assert_eq!(store.pack_names(names_below("a-"), 2).await.unwrap(), ["a-1", "a-2"]);
    store.remove_packs(&names[..1]).await.unwrap();
    assert_eq!(store.pack_names(names_below("a-"), 9).await.unwrap(), ["a-1", "a-3", "a-4"]);
    assert_eq!(store.packs(&names[..2]).await, Ok([("a-1".into(), b"a-1".into())].into()));
}

/// Two clicks of a person and one of a bot.
fn quarters(day: Day) -> Quarters {
    let (mut packed, mut quarters) = (Vec::new(), Quarters::default());
    let person = [
        Entry::People(3),
        Entry::Named(List::Referrers, "a.example"),
        Entry::Named(List::Campaigns, "$ä, 1.5"),
    ];
    pack_clicks(&mut packed, Quarter::on(day, 3), &person, 2, &[Mark(17)]);
    pack_clicks(&mut packed, Quarter::on(day, 95), &[Entry::Bots(95)], 1, &[]);
    quarters.add_packed(&packed).unwrap();
    quarters
}

fn times(count: u32, day: Day) -> Quarters {
    let mut all = Quarters::default();
    (0..count).for_each(|_| all.add_day_of(&quarters(day), day));
    all
}

fn clicks(link: &Link, day: Day, fold: u32, owner: u32) -> NewClicks {
    let mark = FoldMark::new(fold, OwnerHash(owner));
    NewClicks::folded((link.id, link.code.clone(), OwnerHash(owner)), mark, quarters(day))
}

async fn counts_are_removed_on_request(store: &dyn Store) {
    let (links, today) = ([link("gone"), link("kept")], Day::of(Time::now()));
    let ids = links.each_ref().map(|link| link.id);
    store.add_clicks(links.iter().map(|it| clicks(it, today, 1, 0)).collect(), None).await.unwrap();
    for id in ids {
        store.spend_visits(id, visits(1, 5)).await.unwrap();
    }
    store.remove_counts(&ids[..1]).await.unwrap();
    assert_eq!(store.totals(&ids).await.unwrap().into_keys().collect::<Vec<_>>(), ids[1..]);
    assert_eq!(store.count_buckets(&ids, today..=today).await, Ok(1));
    assert_eq!(store.quarters(&ids[..1], today..=today).await, Ok(Vec::new()));
    assert_eq!(store.clicked_since(Some(&[OwnerHash(0)]), today, 9).await.unwrap().len(), 1);
    let spent = store.spent_visits(&ids).await.unwrap();
    assert_eq!(ids.map(|id| spent.get(&id).copied().unwrap_or(0)), [0, 1]);
}

async fn folds_and_an_import_add_up_and_a_repeat_counts_once(store: &dyn Store) {
    let (links, today) = (["a", "b"].map(link), Day::of(Time::now()));
    // As if several shorteners believed that they held the lease.
    join_all((0..4).map(async |_| {
        for fold in [1, 1, 0, 2, 1, 0] {
            let both = links.iter().map(|link| match clicks(link, today, fold, 7) {
                it if fold == 0 => NewClicks::imported(
                    link,
                    it.totals,
                    Detail { days: it.days, quarters: it.quarters },
                ),
                it => it,
            });
            let add = async || store.add_clicks(both.clone().collect(), None).await.is_ok();
            eventually("a write", add).await;
        }
    }))
    .await;

    let (ids, mark) =
        ([links[0].id, links[1].id, link("never").id], FoldMark::new(2, OwnerHash(7)));
    let (totals, buckets) =
        (store.totals(&ids).await.unwrap(), store.buckets(&ids, today..=today).await.unwrap());
    assert_eq!((totals.len(), buckets.len()), (2, 2));
    let referrers = [("a.example".to_owned(), 6)];
    for Stored { value, folded } in totals.into_values().map(Option::unwrap) {
        assert_eq!((value.clicks, value.bot_clicks, folded), (6, 3, mark));
        assert_eq!(value.lists.top(List::Referrers), referrers);
    }
    for Stored { value, folded } in buckets.into_iter().map(|(_, _, bucket)| bucket.unwrap()) {
        assert_eq!((value.totals(), &value.visitors[..], folded), ((6, 3), &[Mark(17)][..], mark));
        assert_eq!(value.top(List::Referrers), referrers);
        assert_eq!(value.top(List::Campaigns), [("$ä, 1.5".to_owned(), 6)]);
    }
    let thrice = Stored { value: times(3, today), folded: mark };
    assert_eq!(store.quarters(&ids[..1], today..=today).await, Ok(vec![(ids[0], today, thrice)]));
}

async fn buckets_and_clicked_links_are_found_by_their_days_and_owners(store: &dyn Store) {
    let (old, new, today) = (link("old"), link("new"), Day::of(Time::now()));
    for (fold, (link, days_ago, owner)) in (1..).zip([(&new, 0, 1), (&old, 5, 1), (&new, 5, 2)]) {
        let clicks = clicks(link, today.plus(-days_ago), fold, owner);
        store.add_clicks(vec![clicks], None).await.unwrap();
    }
    for (first, count) in [(-5, 3), (-4, 1), (1, 0)] {
        let (ids, days) = ([old.id, new.id], today.plus(first)..=today.plus(1));
        assert_eq!(store.buckets(&ids, days.clone()).await.unwrap().len(), count);
        assert_eq!(store.count_buckets(&ids, days).await, Ok(count as u64));
    }
    assert_eq!(store.clicked_since(None, today.plus(-4), 9).await, Ok(vec![new.code.clone()]));
    assert_eq!(store.clicked_since(None, today.plus(-5), 1).await.unwrap().len(), 1);
    for (owner, days_ago, found) in [(1, 5, Some(&old)), (1, 4, None), (2, 5, Some(&new))] {
        let codes = store.clicked_since(Some(&[OwnerHash(owner)]), today.plus(-days_ago), 9).await;
        assert_eq!(codes, Ok(Vec::from_iter(found.map(|link| link.code.clone()))));
    }
}

async fn old_detail_is_purged_and_clicks_without_detail_stay(store: &dyn Store) {
    let (link, today) = (link("a"), Day::of(Time::now()));
    let (mut old, bare) =
        (clicks(&link, today.plus(-9), 0, 0), Bucket::of_clicks_without_detail((4, 0)));
    old.days.insert(today.plus(-8), bare.clone());
    old.source = Source::Import;
    store.add_clicks(vec![old], "1d".parse().ok()).await.unwrap();
    let kept = async || store.buckets(&[link.id], today.plus(-9)..=today).await.unwrap();
    // As with a retention that was raised since.
    assert_eq!(store.remove_buckets(today.plus(-10), Time::now()).await, Ok(false));
    assert_eq!(kept().await.len(), 2);
    assert_eq!(store.remove_buckets(today.plus(-2), Time::now()).await, Ok(false));
    let bare = Stored { value: bare, folded: FoldMark::default() };
    assert_eq!(kept().await, [(link.id, today.plus(-8), Some(bare))]);
    let quarters = store.quarters(&[link.id], today.plus(-9)..=today).await.unwrap();
    assert!(quarters.iter().all(|it| it.2.value.buckets().is_empty()));
}

async fn all_writers_get_the_first_secret_of_a_day(store: &dyn Store) {
    let (today, proposal) = (Day::of(Time::now()), |n: u8| Digest::of(&[&[n]]));
    let secrets = join_all((0..8).map(|n| store.visitor_secret(today, proposal(n)))).await;
    assert!(secrets.iter().all(|secret| secret.is_ok() && *secret == secrets[0]), "{secrets:?}");
    assert_eq!(store.visitor_secret(today.plus(1), proposal(9)).await, Ok(proposal(9)));
}

async fn a_later_import_adds_only_what_has_come_since(store: &dyn Store) {
    let (link, today) = (link("a"), Day::of(Time::now()));
    let import = async |count: u32| {
        let quarters = times(count, today);
        let (totals, detail) = (quarters.totals(), Detail { days: quarters.days(), quarters });
        store.add_clicks(vec![NewClicks::imported(&link, totals, detail)], None).await.unwrap();
        store.import_visits(link.id, 2 * count).await.unwrap();
    };
    import(1).await;
    store.add_clicks(vec![clicks(&link, today, 1, 0)], None).await.unwrap();
    store.spend_visits(link.id, visits(2, 100)).await.unwrap();
    for count in [3, 3, 2] {
        import(count).await;
        assert_eq!(
            store.quarters(&[link.id], today..=today).await.unwrap()[0].2.value,
            times(4, today)
        );
        let totals =
            store.totals(&[link.id]).await.unwrap().remove(&link.id).flatten().unwrap().value;
        let day =
            store.buckets(&[link.id], today..=today).await.unwrap().remove(0).2.unwrap().value;
        assert_eq!([(totals.clicks, totals.bot_clicks), day.totals()], [(8, 4); 2]);
        assert!(
            [totals.lists, day]
                .iter()
                .all(|it| it.top(List::Referrers) == [("a.example".into(), 8)])
        );
        assert_eq!(store.spent_visits(&[link.id]).await.unwrap()[&link.id], 8);
    }
    store.remove_counts(&[link.id]).await.unwrap();
    import(1).await;
    assert_eq!(store.spent_visits(&[link.id]).await.unwrap()[&link.id], 2);
}
