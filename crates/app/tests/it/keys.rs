use std::{sync::Arc, time::Duration};

use futures_util::future::{join_all, try_join_all};
use linklet_app::{Failure, Principal};
use linklet_core::access::KeyChange;
use tokio::time::advance;

use crate::world::{World, new_key, outcome, retry};

#[tokio::test(start_paused = true)]
async fn a_change_to_a_key_is_whole_and_happens_once_wherever_its_caller_hangs_up() {
    for calls in 0..5 {
        let world = World::new().await;
        let team = world.holder(Some("10/100y")).await;
        let change =
            KeyChange { name: Some("N".parse().ok()), top_up: 500, ..KeyChange::default() };
        let send = || {
            world.app.access.change_key(
                &world.admin,
                team.key().unwrap().id(),
                change.clone(),
                retry(),
            )
        };
        world.hang_up(calls, send()).await;
        assert_eq!(world.balance(&team).await, 510);
        assert_eq!(send().await.unwrap().name, "N".parse().ok());
        assert_eq!(world.balance(&team).await, 510);
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeated_request_gives_the_same_key_and_never_a_revoked_one() {
    let world = World::new().await;
    let issue =
        || world.app.access.issue_key(&world.admin, new_key(None), Default::default(), retry());
    let (first, second) = tokio::try_join!(issue(), issue()).unwrap();
    assert_eq!(first.1.reveal(), second.1.reveal());
    assert_eq!(issue().await.unwrap().0.hash, first.0.hash);

    world.app.access.revoke_key(&world.admin, first.0.id()).await.unwrap();
    assert_eq!(outcome(issue().await), "gone");
    assert!(world.store.keys().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_flood_with_one_key_shares_one_read_of_it_and_meets_its_revocation() {
    let world = World::new().await;
    let team = world.holder(None).await;
    let Principal::Key(bearer, secret) = &team.principal else { unreachable!() };
    let identify = || world.app.access.identify(Some(secret.clone()), team.address);
    let flood = || (0..20).map(|_| identify());
    identify().await.unwrap();

    advance(Duration::from_secs(2)).await;
    let read = |principal| match principal {
        Principal::Key(bearer, _) => bearer,
        _ => unreachable!(),
    };
    let reads: Vec<_> = try_join_all(flood()).await.unwrap().into_iter().map(read).collect();
    assert!(reads.iter().all(|it| Arc::ptr_eq(it, &reads[0])));

    world.store.delete_key(&bearer.key.id(), None).await.unwrap();
    advance(Duration::from_secs(2)).await;
    let outcomes: Vec<_> = join_all(flood()).await.into_iter().map(outcome).collect();
    assert_eq!(outcomes, [Failure::InvalidKey.name(); 20]);
}
