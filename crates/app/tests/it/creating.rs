use std::time::Duration;

use futures_util::future::join_all;
use linklet_app::{
    Principal, Retry,
    links::{End, LinkEdit, NewLink},
};
use linklet_core::{
    Digest,
    access::KeyChange,
    links::{Expiry, State},
};
use tokio::time::advance;

use crate::{
    lossy::Inserts,
    world::{World, caller, code, new_link, outcome, retry},
};

#[tokio::test(start_paused = true)]
async fn a_caller_that_hangs_up_at_any_point_pays_for_exactly_the_links_that_exist() {
    let world = World::new().await;
    let team = world.holder(Some("100000/100y")).await;
    world.create(&team, "taken").await.unwrap();
    for calls in 0..6 {
        let taken = NewLink { alias: "taken".parse().ok(), ..new_link() };
        let items = (1..1000).map(|_| new_link()).chain([taken]).map(Ok).collect();
        world.hang_up(calls, world.app.links.create_all(&team, items, None, ())).await;
        assert_eq!(world.links().await, 1 + 999 * (calls + 1));
        assert_eq!(world.balance(&team).await, 100_000 - world.links().await as u64);
    }
}

#[tokio::test(start_paused = true)]
async fn an_insert_without_a_reply_is_charged_only_if_it_happened() {
    for reuse in [false, true] {
        let world = World::new().await;
        let team = world.holder(Some("10/100y")).await;
        for (inserts, answer, links) in
            [(Inserts::Fail, "unavailable", 0), (Inserts::LoseTheirReply, "ok", 1)]
        {
            world.set_inserts(inserts);
            assert_eq!(
                outcome(world.app.links.create(&team, NewLink { reuse, ..new_link() }, None).await),
                answer
            );
            assert_eq!(
                (world.links().await, world.balance(&team).await),
                (links, 10 - links as u64)
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_lifetime_counts_from_the_attempt_that_makes_the_link() {
    for first_answer in ["allowance-spent", "unavailable"] {
        let world = World::new().await;
        let team = world.holder(Some("1/100y")).await;
        let brief =
            || NewLink { end: End::Exactly(Expiry::In("4s".parse().unwrap())), ..new_link() };
        if first_answer == "unavailable" {
            world.set_inserts(Inserts::Fail);
        } else {
            world.create(&team, "spent").await.unwrap();
        }
        assert_eq!(outcome(world.app.links.create(&team, brief(), retry()).await), first_answer);

        world.set_inserts(Inserts::Work);
        let (id, top_up) =
            (team.key().unwrap().id(), KeyChange { top_up: 1, ..KeyChange::default() });
        world.app.access.change_key(&world.admin, id, top_up, None).await.unwrap();
        advance(Duration::from_secs(5)).await;
        let link = world.app.links.create(&team, brief(), retry()).await.unwrap().link;
        assert_eq!(link.state(world.app.now()), State::Active);
        assert_eq!(link.expires_at, Some(link.created_at + Duration::from_secs(4)));

        let balance = world.balance(&team).await;
        advance(Duration::from_secs(5)).await;
        assert_eq!(world.app.links.create(&team, brief(), retry()).await.unwrap().link, link);
        assert_eq!(world.balance(&team).await, balance);
    }
}

#[tokio::test(start_paused = true)]
async fn a_replay_gives_the_first_result_after_its_expiry_time_has_passed() {
    let world = World::new().await;
    let (team, end) = (world.holder(None).await, world.app.now() + Duration::from_secs(60));
    let send = || {
        world.app.links.create(
            &team,
            NewLink { end: End::Exactly(Expiry::At(end)), ..new_link() },
            retry(),
        )
    };
    let first = send().await.unwrap().link;
    advance(Duration::from_secs(61)).await;
    assert_eq!(send().await.unwrap().link, first);
}

#[tokio::test(start_paused = true)]
async fn refusals_have_a_limit_of_their_own_and_use_up_no_links() {
    let (world, visitor) = (World::new().await, caller(Principal::Anonymous));
    world.create(&world.admin, "taken").await.unwrap();
    for _ in 0..3 {
        assert_eq!(outcome(world.create(&visitor, "taken").await), "alias-taken");
    }
    assert_eq!(outcome(world.create(&visitor, "free").await), "ok");

    for _ in 3..15 {
        assert_eq!(outcome(world.create(&visitor, "taken").await), "alias-taken");
    }
    for _ in 0..20 {
        assert_eq!(outcome(world.create(&visitor, "taken").await), "rate-limited");
    }
    for (alias, answer) in [("second", "ok"), ("third", "ok"), ("fourth", "rate-limited")] {
        assert_eq!(outcome(world.create(&visitor, alias).await), answer);
    }
}

#[tokio::test(start_paused = true)]
async fn replays_changes_and_keyless_reads_are_each_metered() {
    let world = World::new().await;
    let (team, visitor) = (world.holder(None).await, caller(Principal::Anonymous));
    let (id, slow) = (
        team.key().unwrap().id(),
        KeyChange { rate: Some("2/day".parse().ok()), ..KeyChange::default() },
    );
    let key = world.app.access.change_key(&world.admin, id, slow, None).await.unwrap();
    let team = caller(Principal::Key(std::sync::Arc::new(key.into()), "secret".into()));
    world.create(&team, "mine").await.unwrap();
    world.app.links.create(&team, new_link(), retry()).await.unwrap();

    let mine = code("mine");
    for n in 0..20 {
        let expected = |limit| if n < limit { "ok" } else { "rate-limited" };
        assert_eq!(outcome(world.app.links.create(&team, new_link(), retry()).await), expected(10));
        assert_eq!(outcome(world.edit(&team, "mine", Default::default()).await), expected(10));
        assert_eq!(outcome(world.app.links.look_up(&visitor, &mine).await), expected(15));
    }
    assert_eq!(outcome(world.delete(&team, "mine").await), "rate-limited");
    advance(Duration::from_hours(3)).await;
    assert_eq!(outcome(world.delete(&team, "mine").await), "ok");
}

#[tokio::test]
async fn passwords_are_metered_even_where_the_request_comes_to_nothing() {
    let world = World::new().await;
    let visitor = caller(Principal::Anonymous);
    let retry = || Some(Retry { key: [b'k'; 40].into(), request: Digest::of(&[]) });
    world.app.links.create(&visitor, new_link(), retry()).await.unwrap();
    // More than the caller's rate for links, which a known key waives.
    let locked = |n| Ok(NewLink { password: format!("password {n}").parse().ok(), ..new_link() });
    for expected in ["idempotency-key-reused", "rate-limited"] {
        let items = (0..40).map(locked).collect();
        assert_eq!(
            outcome(world.app.links.create_all(&visitor, items, retry(), ()).await),
            expected
        );
    }
    assert_eq!(outcome(world.app.links.create(&visitor, new_link(), None).await), "ok");

    let slow = KeyChange { rate: Some("1/day".parse().ok()), ..KeyChange::default() };
    let id = world.holder(None).await.key().unwrap().id();
    let key = world.app.access.change_key(&world.admin, id, slow, None).await.unwrap();
    let team = caller(Principal::Key(std::sync::Arc::new(key.into()), "secret".into()));
    let lock = || LinkEdit { password: Some("password".parse().ok()), ..LinkEdit::default() };
    for _ in 0..5 {
        assert_eq!(outcome(world.edit(&team, "none", lock()).await), "not-found");
    }
    assert_eq!(
        outcome(world.app.links.create(&team, locked(0).unwrap(), None).await),
        "rate-limited"
    );
}

#[tokio::test(start_paused = true)]
async fn creates_that_come_together_share_an_allowance_to_its_last_link() {
    let world = World::new().await;
    let team = world.holder(Some("70/100y")).await;
    for (made, balance) in [(50, 20), (20, 0), (0, 0)] {
        let creates =
            join_all((0..50).map(|_| world.app.links.create(&team, new_link(), None))).await;
        let refused: Vec<_> = creates.into_iter().map(outcome).filter(|it| *it != "ok").collect();
        assert_eq!(refused, vec!["allowance-spent"; 50 - made]);
        assert_eq!(world.balance(&team).await, balance);
    }
    assert_eq!(world.links().await, 70);
}
