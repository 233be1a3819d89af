//! What becomes of dead links as time passes.

use std::time::Duration;

use linklet_app::{
    Context,
    links::{End, NewLink},
};
use linklet_core::{
    links::{Expiry, Lifetimes, Link, Retention},
    stats::{NewClicks, Totals},
};
use tokio::time::advance;

use crate::world::{World, code, new_link, outcome, purge, retry};

const DAY: Duration = Duration::from_hours(24);

/// It has one click, and expires after a day.
async fn campaign(world: &World, cx: &Context, alias: &str) -> Link {
    let end = End::Exactly(Expiry::In("1d".parse().unwrap()));
    let new = NewLink { alias: alias.parse().ok(), end, ..new_link() };
    let link = world.app.links.create(cx, new, None).await.unwrap().link;
    let click =
        NewClicks::imported(&link, Totals { clicks: 1, ..Totals::default() }, Default::default());
    world.store.add_clicks(vec![click], None).await.unwrap();
    link
}

async fn has_clicks(world: &World, link: &Link) -> bool {
    !world.store.totals(&[link.id]).await.unwrap().is_empty()
}

async fn pass(world: &World, time: Duration) {
    advance(time).await;
    purge(&world.app).await;
}

#[tokio::test(start_paused = true)]
async fn an_expired_link_keeps_its_report_and_a_deleted_one_leaves_only_its_name() {
    let world = World::new().await;
    let team = world.holder(None).await;
    let (expired, deleted) =
        (campaign(&world, &team, "spring").await, campaign(&world, &team, "gone").await);
    world.delete(&team, "gone").await.unwrap();
    pass(&world, DAY * 400).await;
    assert!(world.store.link(&deleted.code).await.unwrap().unwrap().is_remnant());
    assert!(has_clicks(&world, &deleted).await, "redirectors may still hold some");
    pass(&world, DAY).await;
    assert!(!has_clicks(&world, &deleted).await);
    assert_eq!(world.app.stats.totals(&team, &expired.code).await.unwrap().clicks, 1);

    world.app.links.release(&team, code("gone"), Default::default()).await.unwrap();
    pass(&world, DAY * 31).await;
    assert_eq!(world.links().await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_raised_retention_saves_what_is_still_there() {
    let for_days = |days: &str| Lifetimes {
        retention: Retention::For(days.parse().unwrap()),
        ..Lifetimes::default()
    };
    let world = World::with(for_days("2d")).await;
    let link = campaign(&world, &world.holder(None).await, "spring").await;
    let raised = world.restarted(for_days("9d"));
    advance(DAY * 5).await;
    purge(&raised).await;
    assert_eq!(
        world.store.link(&link.code).await,
        Ok(Some(Link { purge_at: Some(link.created_at + DAY * 10), ..link.clone() }))
    );
    advance(DAY * 5).await;
    purge(&raised).await;
    assert!(world.store.link(&link.code).await.unwrap().unwrap().is_remnant());
}

#[tokio::test(start_paused = true)]
async fn a_retention_that_is_set_later_applies_to_links_that_were_kept() {
    let world = World::new().await;
    let link = campaign(&world, &world.holder(None).await, "spring").await;
    pass(&world, DAY * 400).await;
    let retention = Retention::For("1y".parse().unwrap());
    purge(&world.restarted(Lifetimes { retention, ..Lifetimes::default() })).await;
    assert!(world.store.link(&link.code).await.unwrap().unwrap().is_remnant());
}

#[tokio::test(start_paused = true)]
async fn the_clicks_of_a_replaced_link_go_and_those_of_its_successor_stay() {
    let world = World::new().await;
    let team = world.holder(None).await;
    let old = campaign(&world, &team, "name").await;
    world.delete(&team, "name").await.unwrap();
    let new = NewLink { alias: "name".parse().ok(), replace: true, ..new_link() };
    let new = world.app.links.create(&team, new, None).await.unwrap().link;
    world
        .store
        .spend_visits(new.id, linklet_core::links::Spending::without_tickets(1, 1, new.created_at))
        .await
        .unwrap();
    pass(&world, DAY).await;
    assert!(!has_clicks(&world, &old).await);
    assert_eq!(world.store.spent_visits(&[new.id]).await.unwrap()[&new.id], 1);
}

#[tokio::test(start_paused = true)]
async fn neither_a_retry_nor_reuse_brings_a_released_link_back() {
    let world = World::new().await;
    let (team, links) = (world.holder(None).await, &world.app.links);
    for reuse in [false, true] {
        let create = async || {
            links.create(&team, NewLink { reuse, ..new_link() }, retry().filter(|_| !reuse)).await
        };
        let first = create().await.unwrap().link;
        world.delete(&team, first.code.as_str()).await.unwrap();
        links.release(&team, first.code.clone(), Default::default()).await.unwrap();
        assert_eq!(outcome(create().await), if reuse { "ok" } else { "gone" });
        assert!(world.store.link(&first.code).await.unwrap().unwrap().is_free());
    }
}
