//! Large work: nobody gets more than a share of it, and each request comes further.

use std::time::Duration;

use futures_util::{FutureExt, future::join_all};
use linklet_app::{
    Context, Places,
    access::NewKey,
    links::{BulkChange, BulkRun, Selection},
};
use linklet_core::{history::EditId, links::Scope};

use crate::world::{World, code, new_key, new_link, outcome};

async fn holder(world: &World, owner: &str) -> Context {
    world.holder_of(NewKey { owner: owner.parse().unwrap(), ..new_key(None) }).await
}

#[tokio::test(start_paused = true)]
async fn blocking_an_owner_goes_on_where_it_stopped_and_covers_links_made_meanwhile() {
    let world = World::new().await;
    let (cx, links) = (world.holder(None).await, &world.app.links);
    links.create_all(&cx, (0..1600).map(|_| Ok(new_link())).collect(), None, ()).await.unwrap();
    // Each request has time for one batch.
    world.set_list_time(Duration::from_mins(2));
    let mut changed = Vec::new();
    loop {
        let swept = links.block_all_of(&world.admin, "team".parse().unwrap()).await.unwrap();
        changed.push(swept.changed);
        if swept.is_done || changed.len() > 20 {
            break;
        }
        if changed.len() == 2 {
            links.create(&cx, new_link(), None).await.unwrap();
        }
    }
    assert_eq!(changed[..5], [500, 500, 500, 100, 1]);
    assert!(changed.len() <= 10, "{changed:?}");
    let all = world.store.list(&Scope::All, None, 9999).await.unwrap().items;
    assert!(all.len() == 1601 && all.iter().all(|link| link.blocked));
}

#[tokio::test(start_paused = true)]
async fn dry_runs_and_other_owners_take_no_place_from_a_bulk_edit() {
    let world = World::new().await;
    let (ours, same_team, theirs) =
        (holder(&world, "a").await, holder(&world, "a").await, holder(&world, "b").await);
    let edit = |cx, is_dry| {
        let run = BulkRun { id: EditId::new(world.app.now(), 0, &Context::actor(cx)), is_dry };
        let change = BulkChange { delete: true, ..BulkChange::default() };
        world
            .app
            .links
            .edit_many(cx, Selection::Codes(vec![code("none")], 0), change, run)
            .map(outcome)
    };
    let dry_runs = [&ours, &same_team, &ours].map(|cx| edit(cx, true));
    let edits = [&ours, &ours, &same_team, &theirs, &theirs].map(|cx| edit(cx, false));
    assert_eq!(
        join_all(dry_runs.into_iter().chain(edits)).await,
        ["ok", "ok", "rate-limited", "ok", "ok", "rate-limited", "ok", "ok"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_callers_waiting_requests_never_stand_before_anothers() {
    let world = World::new().await;
    let (ours, theirs, places) =
        (holder(&world, "a").await, holder(&world, "b").await, Places::new("reports", 2));
    let take = |cx| Box::pin(places.take(cx, 1, Duration::from_secs(10)));
    let mut many: Vec<_> = (0..9).map(|_| take(&ours)).collect();
    let held: Vec<_> = many.iter_mut().filter_map(|it| it.now_or_never()).collect();
    assert_eq!(held.len(), 2);
    assert!(matches!(take(&theirs).now_or_never(), Some(Ok(_))));
}
