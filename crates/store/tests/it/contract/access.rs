use std::time::Duration;

use futures_util::future::join_all;
use linklet_core::{
    Digest, Owner, Rate, Time,
    access::{Allowance, Key, KeyChange, Rights, Role, Secret},
    store::{Store, StoreError},
};

on_both_stores!(
    keys_are_kept_edited_and_deleted,
    an_allowance_is_never_overspent,
    a_change_to_a_key_follows_the_pure_rule_and_is_applied_once
);

fn key() -> Key {
    Key::new(&Secret::new_key(&mut rand::rng()), Owner::admin(), Time::now())
}

async fn keys_are_kept_edited_and_deleted(store: &dyn Store) {
    let key = Key { name: Some("ci".parse().unwrap()), rate: Some(Rate::per_minute(5)), ..key() };
    store.insert_key(&key, None).await.unwrap();
    assert_eq!(store.insert_key(&key, None).await, Err(StoreError::Conflict));

    let allowance = Some(Allowance::full(Rate::per_minute(9), key.created_at));
    let change = KeyChange {
        rate: Some(None),
        allowance: Some(Some(Rate::per_minute(9))),
        role: Some(Role::Viewer),
        ..KeyChange::default()
    };
    store.change_key(&key.id(), change, key.created_at).await.unwrap();
    store.change_key(&key.id(), KeyChange::default(), key.created_at).await.unwrap();
    let used_at = key.created_at + Duration::from_secs(60);
    for at in [used_at, key.created_at] {
        store.note_key_use(&key.id(), at).await.unwrap();
    }
    let rights = Rights { role: Role::Viewer, ..Rights::default() };
    assert_eq!(
        store.keys().await,
        Ok(vec![Key { rate: None, allowance, rights, last_used_at: Some(used_at), ..key.clone() }])
    );

    assert_eq!(store.delete_key(&key.id(), None).await, Ok(true));
    assert_eq!(store.delete_key(&key.id(), None).await, Ok(false));
    assert_eq!(store.key(&key.id()).await, Ok(None));
}

async fn an_allowance_is_never_overspent(store: &dyn Store) {
    let now = Time::now();
    let mut expected = Allowance::full(Rate::per_minute(12), now);
    let (limited, unlimited) = (Key { allowance: Some(expected), ..key() }, key());
    store.insert_key(&limited, None).await.unwrap();
    store.insert_key(&unlimited, None).await.unwrap();
    assert_eq!(store.spend(&unlimited.id(), -1, now).await, Ok(false));

    let id = limited.id();
    let spent = join_all((0..20).map(|_| store.spend(&id, 1, now))).await;
    assert_eq!(spent.iter().filter(|&spent| *spent == Ok(true)).count(), 12);

    expected.balance = 0.0;
    for (cost, seconds) in [(4, 15), (3, 15), (-50, 30), (1, 10), (56, 900), (55, 900), (1, 2000)] {
        let at = now + Duration::from_secs(seconds);
        assert_eq!(store.spend(&id, cost, at).await, Ok(expected.spend(cost, at).is_some()));
        expected = expected.spend(cost, at).unwrap_or(expected);
        assert_eq!(store.key(&id).await.unwrap().unwrap().allowance, Some(expected));
    }
}

async fn a_change_to_a_key_follows_the_pure_rule_and_is_applied_once(store: &dyn Store) {
    let (mut expected, now) = (key(), Time::now());
    store.insert_key(&expected, None).await.unwrap();
    let allowance =
        |rate: &str| KeyChange { allowance: Some(rate.parse().ok()), ..KeyChange::default() };
    let renamed = KeyChange { name: Some("$name".parse().ok()), ..KeyChange::default() };
    let steps = [
        (KeyChange { top_up: 5, ..renamed }, None),
        (KeyChange { top_up: 500, ..allowance("10/day") }, Some(510.0)),
        (allowance("20/day"), Some(510.0)),
        (allowance("1/hour"), Some(510.0)),
        (allowance("900/year"), Some(900.0)),
        (allowance("5/year"), Some(5.0)),
        (KeyChange { top_up: 7, ..KeyChange::default() }, Some(12.0)),
        (allowance("none"), None),
    ];
    for ((change, balance), n) in steps.into_iter().zip(0u8..) {
        let (change, id) = (KeyChange { id: Some(Digest::of(&[&[n]])), ..change }, expected.id());
        let repeats = join_all((0..3).map(|_| store.change_key(&id, change.clone(), now))).await;
        assert_eq!(repeats, [Ok(()), Ok(()), Ok(())]);
        expected = expected.changed(change, now);
        assert_eq!(expected.allowance.map(|allowance| allowance.balance), balance);
        assert_eq!(store.key(&id).await, Ok(Some(expected.clone())));
    }
}
