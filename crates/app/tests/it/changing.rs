use std::time::Duration;

use futures_util::future::join_all;
use linklet_app::{
    Principal,
    links::{IfMatch, LinkEdit, NewLink, etag},
};
use linklet_core::{
    Target,
    links::{Expiry, State, options::Options},
};
use serde_json::json;
use tokio::time::advance;

use crate::world::{World, caller, code, new_link, outcome, purge};

fn titled(title: impl ToString) -> LinkEdit {
    let title = json!(title.to_string());
    let options = Options::check(|name| (name == "title").then_some(&title), &str::parse).unwrap();
    LinkEdit { options, ..LinkEdit::default() }
}

fn disabled(disabled: bool) -> LinkEdit {
    LinkEdit { disabled: Some(disabled), ..LinkEdit::default() }
}

#[tokio::test(start_paused = true)]
async fn what_changes_nothing_writes_nothing() {
    let world = World::new().await;
    let team = world.holder(None).await;
    world.create(&team, "a").await.unwrap();
    let link = world.edit(&team, "a", titled("T")).await.unwrap();
    let never = LinkEdit { expiry: Some(Expiry::Never), ..LinkEdit::default() };
    for edit in [LinkEdit::default(), titled(" T "), disabled(false), never] {
        assert_eq!(world.edit(&team, "a", edit).await.unwrap(), link);
    }
    world.restore(&team, "a").await.unwrap();
    assert_eq!(world.delete(&team, "a").await.unwrap(), world.delete(&team, "a").await.unwrap());
    // A version rises by one with each write, since the clock stands still.
    let stored = world.store.link(&code("a")).await.unwrap().unwrap();
    assert_eq!(stored.version, stored.created_at.millis() + 2);
}

#[tokio::test(start_paused = true)]
async fn an_edit_whose_caller_hangs_up_still_happens() {
    let world = World::new().await;
    world.create(&world.admin, "a").await.unwrap();
    world.hang_up(0, world.edit(&world.admin, "a", titled("T"))).await;
    assert_eq!(world.store.link(&code("a")).await.unwrap().unwrap().title, "T".parse().ok());
}

#[tokio::test(start_paused = true)]
async fn a_block_lands_among_hundreds_of_its_holders_edits() {
    let world = World::new().await;
    let team = world.holder(None).await;
    world.create(&team, "a").await.unwrap();
    let flood = join_all((0..256).map(|n| world.edit(&team, "a", titled(n))));
    let block = async {
        while world.store.link(&code("a")).await.unwrap().unwrap().title.is_none() {}
        world.edit(&world.admin, "a", disabled(true)).await
    };
    let (edits, blocked) = tokio::join!(flood, block);
    let blocked = blocked.unwrap();
    assert!(blocked.blocked);
    assert!(edits.into_iter().any(|edit| edit.unwrap().version > blocked.version));
}

#[tokio::test(start_paused = true)]
async fn a_block_holds_the_name_and_the_target_even_of_a_deleted_link() {
    let world = World::new().await;
    let team = world.holder(None).await;
    world.create(&team, "a").await.unwrap();
    world.delete(&team, "a").await.unwrap();
    assert_eq!(outcome(world.edit(&team, "a", disabled(true)).await), "gone");
    assert!(world.edit(&world.admin, "a", disabled(true)).await.unwrap().blocked);
    advance(Duration::from_hours(31 * 24)).await;
    assert_eq!(outcome(world.create(&team, "a").await), "alias-taken");

    assert_eq!(world.restore(&team, "a").await.unwrap().state(world.app.now()), State::Disabled);
    let moved = || LinkEdit {
        target: Some(Target::from_stored("https://example.org/")),
        ..LinkEdit::default()
    };
    assert_eq!(outcome(world.edit(&team, "a", moved()).await), "forbidden");
    assert_eq!(outcome(world.edit(&team, "a", titled("T")).await), "ok");
    assert_eq!(outcome(world.edit(&world.admin, "a", moved()).await), "ok");
}

#[tokio::test(start_paused = true)]
async fn a_manage_token_restores_its_link_as_it_was_until_it_is_purged() {
    let world = World::new().await;
    let new = NewLink { alias: "a".parse().ok(), ..new_link() };
    let made = world.app.links.create(&caller(Principal::Anonymous), new, None).await.unwrap();
    let holder = caller(Principal::Token(made.token.unwrap().hash()));
    world.edit(&holder, "a", disabled(true)).await.unwrap();
    world.delete(&holder, "a").await.unwrap();
    advance(Duration::from_hours(29 * 24)).await;
    assert_eq!(outcome(world.restore(&world.holder(None).await, "a").await), "forbidden");
    let link = world.restore(&holder, "a").await.unwrap();
    assert_eq!((link.id, link.disabled, link.purge_at), (made.link.id, true, None));

    world.delete(&holder, "a").await.unwrap();
    advance(Duration::from_hours(31 * 24)).await;
    purge(&world.app).await;
    assert_eq!(outcome(world.restore(&world.admin, "a").await), "not-found");
}

#[tokio::test(start_paused = true)]
async fn if_match_protects_a_later_version_and_a_later_link() {
    let world = World::new().await;
    let (team, app) = (world.holder(None).await, &world.app);
    let seen = |link| IfMatch(Some(vec![etag(link)]));
    let first = world.create(&team, "a").await.unwrap().link;
    let second = app.links.edit(&team, code("a"), seen(&first), titled("T")).await.unwrap();
    assert!(second.updated_at() > first.updated_at());
    assert_eq!(
        outcome(app.links.edit(&team, code("a"), seen(&first), titled("U")).await),
        "precondition-failed"
    );
    assert_eq!(
        outcome(app.links.delete(&team, code("a"), seen(&first)).await),
        "precondition-failed"
    );
    for _ in 0..2 {
        assert_eq!(outcome(app.links.delete(&team, code("a"), seen(&second)).await), "ok");
    }

    let successor = NewLink { alias: "a".parse().ok(), replace: true, ..new_link() };
    app.links.create(&world.admin, successor, None).await.unwrap();
    for cx in [&team, &world.admin] {
        assert_eq!(
            outcome(app.links.delete(cx, code("a"), seen(&second)).await),
            "precondition-failed"
        );
    }
}
