use std::time::Duration;

use futures_util::future::join_all;
use linklet_core::{
    Digest, Seed, Time,
    store::{Claim, Finding, Format, Record, Store, StoreError},
};
use linklet_testkit::eventually;

use super::{event, logged};

on_both_stores!(
    the_identity_stays_and_its_steps_rise,
    concurrent_claims_agree_until_released,
    a_record_is_written_only_over_the_version_that_was_read,
    a_prepared_store_is_current_and_sound,
    a_lone_process_keeps_the_lease_and_finds_nothing_to_recover
);

async fn concurrent_claims_agree_until_released(store: &dyn Store) {
    let name = Digest::of(&[b"name"]);
    let claim =
        || Claim { name, request: name, seed: Seed::new(&mut rand::rng()), made_at: Time::now() };
    let holders = join_all((0..10).map(|_| store.claim(claim()))).await;
    let holder = holders[0].clone().unwrap();
    assert!(holders.iter().all(|other| *other == Ok(holder)));

    let later = claim();
    store.release(&later).await.unwrap();
    assert_eq!(store.claim(later).await, Ok(holder));
    assert_eq!(store.is_claimed(name).await, Ok(true));
    store.release(&holder).await.unwrap();
    assert_eq!(store.is_claimed(name).await, Ok(false));
    assert_eq!(store.claim(later).await, Ok(later));
}

async fn a_record_is_written_only_over_the_version_that_was_read(store: &dyn Store) {
    let put = async |kind, id: &str, version, json: Option<&str>, expected| {
        let record = Record { kind, id: id.into(), version, json: json.map(String::from) };
        store.put_record(record, expected, Some(event(&format!("{kind}-{id}-{version}")))).await
    };
    for (kind, id) in [("team", "b/ü"), ("team", "a"), ("teams", "c")] {
        assert_eq!(put(kind, id, 1, Some("$first"), None).await, Ok(()));
    }
    for (id, expected) in [("a", None), ("a", Some(7)), ("absent", Some(1))] {
        assert_eq!(put("team", id, 8, Some("late"), expected).await, Err(StoreError::Conflict));
    }
    let after = async |id| {
        store
            .records_after("team", id, 9)
            .await
            .unwrap()
            .into_iter()
            .map(|it| it.id)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (after("").await, after("a").await),
        (vec!["a".into(), "b/ü".into()], vec!["b/ü".into()])
    );
    assert_eq!(store.record("team", "a").await.unwrap().unwrap().json.unwrap(), "$first");
    assert_eq!(put("team", "a", 2, None, Some(1)).await, Ok(()));
    eventually("the record to go", async || store.record("team", "a").await.unwrap().is_none())
        .await;
    assert_eq!(logged(store, 4).await.len(), 4);
}

async fn a_prepared_store_is_current_and_sound(store: &dyn Store) {
    assert_eq!(store.prepare().await, Ok(()));
    assert_eq!(store.pending_migrations().await, Ok(Vec::new()));
    assert_eq!(store.format().await, Ok(Some(Format::CURRENT)));
    let findings = store.examine().await.unwrap();
    assert!(
        !findings.is_empty() && !findings.iter().any(|it| matches!(it, Finding::Problem(_))),
        "{findings:?}"
    );
}

async fn the_identity_stays_and_its_steps_rise(store: &dyn Store) {
    let first = store.identity().await.unwrap().unwrap();
    store.prepare().await.unwrap();
    assert!(join_all((0..5).map(|_| store.step(Time::now()))).await.iter().all(Result::is_ok));
    let later = store.confirmed_identity().await.unwrap().unwrap();
    assert_eq!((&later.id, later.steps), (&first.id, 5));
    assert!(later.follows(&first) && !first.follows(&later));
}

async fn a_lone_process_keeps_the_lease_and_finds_nothing_to_recover(store: &dyn Store) {
    for _ in 0..2 {
        assert_eq!(store.hold_lease(Duration::from_secs(60)).await, Ok(true));
    }
    assert_eq!(store.recover_events().await, Ok(false));
}
