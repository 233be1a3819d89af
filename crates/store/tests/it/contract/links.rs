use std::time::Duration;

use futures_util::future::join_all;
use linklet_core::{
    Digest, Owner, Tag, Target, Time,
    links::{
        Admission::{Admitted, Again, Refused},
        Audience, Code, Link, Position, Replacement, Scope, Spending, Ticket,
    },
    stats::Stored,
    store::{PART_BYTES, Part, Store, StoreError},
};

use super::{event, logged, visits};
use crate::{insert, insert_all, link, next, replace};

on_both_stores!(
    due_links_come_in_order_and_go_only_at_their_version,
    every_field_comes_back_and_can_be_cleared,
    a_taken_code_is_left_alone_and_spoils_no_other,
    calls_that_come_together_each_get_their_own_answer,
    one_of_many_concurrent_replacements_wins,
    changes_come_in_order_in_pages,
    every_scope_lists_newest_first_in_pages,
    many_replacements_each_have_their_own_outcome_and_event,
    links_are_found_by_codes_and_by_the_starts_of_names_and_tags,
    links_are_listed_by_their_domain_and_by_their_audience,
    an_acknowledged_write_counts_as_committed,
    large_links_come_in_parts_that_leave_none_out,
    no_more_visits_are_spent_than_the_limit_allows,
    a_ticket_spends_one_visit_for_as_long_as_it_lasts
);

async fn every_field_comes_back_and_can_be_cleared(store: &dyn Store) {
    let (plain, later) = (link("größe/🌵"), Time::now() + Duration::from_secs(3600));
    let full = Link {
        is_alias: true,
        status: 308.try_into().unwrap(),
        forward_query: true,
        title: Some("$target'; DROP TABLE links".parse().unwrap()),
        tags: Tag::list(["$$NOW", "b\""]).unwrap(),
        owner: Some("$owner".parse().unwrap()),
        token: Some(Digest::of(&[b"token"])),
        expires_at: Some(later),
        deleted_at: Some(later),
        purge_at: Some(later),
        disabled: true,
        blocked: true,
        requires: vec!["password".into()],
        baselines: Some("$baselines".into()),
        ..plain.clone()
    };
    assert_eq!(store.route(&plain.code).await, Ok(None));
    let mut stored = insert(store, full.clone()).await;
    for wanted in [plain, full] {
        assert_eq!(store.route(&stored.code).await, Ok(Some(stored.route())));
        let wanted = Link { version: stored.version + 1, ..wanted };
        replace(store, &wanted, stored.version).await.unwrap();
        stored = store.link(&wanted.code).await.unwrap().unwrap();
        assert_eq!(stored, wanted);
    }
}

async fn a_taken_code_is_left_alone_and_spoils_no_other(store: &dyn Store) {
    let first = insert(store, link("taken")).await;
    let outcomes = insert_all(store, ["a", "taken", "Taken", "b"].map(link).into()).await;
    assert_eq!(outcomes, [Ok(()), Err(StoreError::Conflict), Ok(()), Ok(())]);
    assert_eq!(insert_all(store, vec![link("taken")]).await, [Err(StoreError::Conflict)]);
    assert_eq!(store.link(&first.code).await, Ok(Some(first)));
}

async fn calls_that_come_together_each_get_their_own_answer(store: &dyn Store) {
    // Two rivals for each code, and more in all than one command carries.
    let rivals: Vec<_> = (0..500).map(|n| link(&format!("c{}", n / 2))).collect();
    let outcomes = join_all(rivals.iter().map(|link| insert_all(store, vec![link.clone()]))).await;
    let routes = join_all(rivals.iter().map(|link| store.route(&link.code)));
    let unknown = link("unknown");
    let (routes, missing) = tokio::join!(routes, store.route(&unknown.code));

    assert_eq!(missing, Ok(None));
    assert_eq!(outcomes.iter().filter(|outcome| outcome[0].is_ok()).count(), 250);
    for ((link, outcome), route) in rivals.iter().zip(outcomes).zip(routes) {
        let route = route.unwrap().unwrap();
        assert_eq!(route.target, link.target);
        assert_eq!(outcome, [(route.id == link.id).then_some(()).ok_or(StoreError::Conflict)]);
    }
}

async fn one_of_many_concurrent_replacements_wins(store: &dyn Store) {
    let old = insert(store, link("contested")).await;
    let rivals: Vec<_> = (0..10).map(|_| Link { id: link("x").id, ..next(&old) }).collect();
    let outcomes = join_all(rivals.iter().map(|rival| replace(store, rival, old.version))).await;
    assert_eq!(outcomes.iter().filter(|&o| *o == Err(StoreError::Conflict)).count(), 9);
    let winner = outcomes.iter().position(Result::is_ok).unwrap();
    assert_eq!(store.link(&old.code).await.unwrap().as_ref(), Some(&rivals[winner]));
}

async fn changes_come_in_order_in_pages(store: &dyn Store) {
    let links: Vec<_> = (0..30).map(|n| link(&format!("c{n}"))).collect();
    insert_all(store, links.clone()).await;
    let mut after = Position::start_of(store.clock().await.unwrap());
    let edits: Vec<_> = links[..25].iter().map(next).collect();
    join_all(edits.iter().map(|edit| replace(store, edit, edit.version - 1))).await;

    let mut seen = Vec::new();
    while let Some(page) = Some(store.changes(&after, Time::MAX, 4).await.unwrap().changes)
        .filter(|p| !p.items.is_empty())
    {
        after = page.items.last().unwrap().0.clone();
        seen.extend(page.items);
    }
    assert!(seen.is_sorted_by(|a, b| a.0 < b.0));
    assert_eq!(seen.len(), 25);
    let (start, until) = (Position::start_of(Time::from_millis(0)), seen[12].0.time);
    let earlier: Vec<_> = seen.iter().filter(|it| it.0.time < until).cloned().collect();
    assert_eq!(store.changes(&start, until, 99).await.unwrap().changes.items, earlier);
    let codes = [edits[3].code.clone(), link("none").code];
    assert_eq!(store.routes(&codes).await, Ok(vec![(codes[0].clone(), edits[3].route())]));
    assert!(edits.iter().all(|edit| seen.iter().any(|(_, route)| *route == edit.route())));
}

async fn every_scope_lists_newest_first_in_pages(store: &dyn Store) {
    let (ours, tag) = (Owner::from_stored("ours"), Tag::from_stored("even"));
    let shared = link("shared").target;
    let numbered = |n: i64| Link {
        owner: Some(if n < 8 { ours.clone() } else { Owner::admin() }),
        tags: if n % 2 == 0 { vec![tag.clone()] } else { vec![] },
        target: if n % 3 == 0 { shared.clone() } else { link("own").target },
        created_at: Time::from_millis(n / 4),
        ..link(&n.to_string())
    };
    let links: Vec<_> = (0..10).map(numbered).collect();
    insert_all(store, links.clone()).await;
    replace(store, &Link { tags: vec![], ..next(&links[2]) }, links[2].version).await.unwrap();

    for (scope, expected) in [
        (Scope::All, "9876543210"),
        (Scope::Owner(ours.clone()), "76543210"),
        (Scope::Tag(ours.clone(), tag.clone()), "640"),
        (Scope::Target(Some(ours.clone()), shared.clone()), "630"),
        (Scope::Target(None, shared.clone()), "9630"),
    ] {
        let (mut listed, mut before) = (String::new(), None);
        loop {
            let page = store.list(&scope, before.as_ref(), 3).await.unwrap().items;
            let Some(last) = page.last() else { break };
            before = Some(Position::of_creation(last));
            listed.extend(page.iter().map(|link| link.code.as_str()));
        }
        assert_eq!(listed, expected, "{scope:?}");
    }
}

async fn many_replacements_each_have_their_own_outcome_and_event(store: &dyn Store) {
    let mut replacements = Vec::new();
    for (code, is_stale, concerns_visitors) in
        [("seen", false, true), ("stale", true, true), ("unseen", false, false)]
    {
        let old = insert(store, link(code)).await;
        let (link, version) = (next(&old), old.version - i64::from(is_stale));
        replacements.push(Replacement {
            link,
            old: Link { version, ..old },
            concerns_visitors,
            event: Some(event(code)),
        });
    }
    assert_eq!(
        store.replace(replacements.clone()).await,
        [Ok(()), Err(StoreError::Conflict), Ok(())]
    );
    assert_eq!(
        store.link(&replacements[2].link.code).await,
        Ok(Some(replacements[2].link.clone()))
    );
    let mut ids: Vec<_> = logged(store, 2).await.into_iter().map(|it| it.1).collect();
    ids.sort();
    assert_eq!(ids, ["seen", "unseen"]);
    let changes = store
        .changes(&Position::start_of(Time::from_millis(0)), Time::MAX, 10)
        .await
        .unwrap()
        .changes;
    assert_eq!(changes.items.iter().map(|it| it.0.code.as_str()).collect::<Vec<_>>(), ["seen"]);
}

async fn links_are_found_by_codes_and_by_the_starts_of_names_and_tags(store: &dyn Store) {
    let (owner, host) = (Owner::admin(), "brand.example".parse().unwrap());
    let tagged = Link {
        owner: Some(owner.clone()),
        tags: Tag::list(["Print", "web"]).unwrap(),
        ..link("docs/a")
    };
    let elsewhere = Link { code: link("docs/b").code.on(Some(&host)), ..link("b") };
    insert_all(store, vec![tagged.clone(), elsewhere.clone(), link("docs"), link("docs/c")]).await;

    assert_eq!(
        store.links(&[tagged.code.clone(), link("absent").code]).await.unwrap().items,
        [tagged]
    );
    let below = async |host, limit| {
        store.outlines_starting_with(&["docs/".into()], host, limit).await.unwrap()
    };
    assert_eq!((below(None, 9).await.len(), below(None, 1).await.len()), (2, 1));
    assert_eq!(below(Some(&host), 9).await, [elsewhere.into_outline()]);
    let tag =
        async |owner, start: &str| store.tag_starting_with(owner, &[start.into()]).await.unwrap();
    assert_eq!(tag(&owner, "Pr").await, Some(Tag::from_stored("Print")));
    assert_eq!(tag(&owner, "pr").await, None);
    assert_eq!(tag(&Owner::from_stored("other"), "Pr").await, None);
}

async fn an_acknowledged_write_counts_as_committed(store: &dyn Store) {
    let old = insert(store, link("a")).await;
    replace(store, &next(&old), old.version).await.unwrap();
    let changed =
        store.changes(&Position::start_of(Time::from_millis(0)), Time::MAX, 1).await.unwrap();
    assert!(store.committed_until().await.unwrap() >= changed.changes.items[0].0.time);
}

async fn a_ticket_spends_one_visit_for_as_long_as_it_lasts(store: &dyn Store) {
    let (id, first) = (link("a").id, Time::now());
    let spend = async |tickets: &[i64], others, now| {
        let tickets = tickets.iter().copied().map(Ticket).collect();
        let spending = Spending { tickets, others, limit: 5, now };
        let mut count = store.spend_visits(id, spending.clone()).await.unwrap();
        spending.apply(&mut count)
    };
    let spent = async || store.spent_visits(&[id]).await.unwrap()[&id];

    let at_once = join_all((0..5).map(|_| spend(&[i64::MIN], 0, first))).await;
    let count = |wanted| at_once.iter().filter(|it| it.0 == [wanted]).count();
    assert_eq!((count(Admitted(first)), count(Again(first)), spent().await), (1, 4, 1));

    let soon = first + Ticket::LIFETIME / 2;
    assert_eq!(spend(&[2, i64::MIN], 1, soon).await, (vec![Admitted(soon), Again(first)], 1));
    assert_eq!(spent().await, 3);

    let late = first + Ticket::LIFETIME;
    let outcomes = vec![Admitted(late), Again(soon), Admitted(late), Refused];
    assert_eq!(spend(&[i64::MIN, 2, 3, 4], 1, late).await, (outcomes, 0));
    assert_eq!(spend(&[4, 3], 0, late).await, (vec![Refused, Again(late)], 0));
    assert_eq!(spent().await, 5);
}

async fn no_more_visits_are_spent_than_the_limit_allows(store: &dyn Store) {
    let (route, unused) = (link("a").route(), link("b").id);
    let before = join_all((0..10).map(|_| store.spend_visits(route.id, visits(2, 7)))).await;
    let mut before: Vec<_> = before.into_iter().map(|it| it.unwrap().spent).collect();
    before.sort();
    assert_eq!(before, [0, 2, 4, 6, 7, 7, 7, 7, 7, 7]);
    // A lower limit gives no visit back.
    assert_eq!(store.spend_visits(route.id, visits(1, 3)).await.unwrap().spent, 7);
    let spent = store.spent_visits(&[route.id, unused]).await.unwrap();
    assert_eq!((spent[&route.id], spent.get(&unused).copied().unwrap_or(0)), (7, 0));
    assert!(
        store.totals(&[route.id]).await.unwrap().values().all(|it| *it == Some(Stored::default()))
    );
}

async fn due_links_come_in_order_and_go_only_at_their_version(store: &dyn Store) {
    let now = Time::now();
    let at = |code, millis: i64| Link {
        purge_at: Some(Time::from_millis(now.millis() + millis)),
        ..link(code)
    };
    let links = vec![at("c", -9), at("a", 0), at("b", 0), at("later", 1), link("never")];
    insert_all(store, links.clone()).await;
    let first =
        store.links_due(&Position::start_of(Time::from_millis(0)), now, 2).await.unwrap().items;
    let rest = store.links_due(&first[1].0, now, 9).await.unwrap().items;
    assert_eq!(first.into_iter().chain(rest).map(|it| it.1).collect::<Vec<_>>(), links[..3]);

    store.remove(&[links[0].clone(), next(&links[1])]).await.unwrap();
    assert_eq!(
        store.links(&[links[0].code.clone(), links[1].code.clone()]).await.unwrap().items,
        links[1..2]
    );
}

async fn large_links_come_in_parts_that_leave_none_out(store: &dyn Store) {
    const COUNT: usize = 50;
    let (start, now) = (Position::start_of(Time::from_millis(0)), Time::now());
    let large = |n| {
        let mut link = Link { purge_at: Some(now), ..link(&format!("{n:02}")) };
        link.policy.fallback = Some(Target::from_stored(&"x".repeat(PART_BYTES / 10)));
        link
    };
    let links: Vec<_> = (0..COUNT).map(large).collect();
    for link in &links {
        replace(store, &next(&insert(store, link.clone()).await), link.version).await.unwrap();
    }
    let (mut before, mut due, mut changed) = (None, start.clone(), start);
    for is_last in [false, false, false, false, true] {
        let list = store.list(&Scope::All, before.as_ref(), 1000).await.unwrap();
        let dues = store.links_due(&due, now, 1000).await.unwrap();
        let changes = store.changes(&changed, Time::MAX, 1000).await.unwrap().changes;
        assert_eq!([list.items.len(), dues.items.len(), changes.items.len()], [10; 3]);
        assert!(is_last || (list.has_more && dues.has_more && changes.has_more));
        before = Some(Position::of_creation(&list.items[9]));
        (due, changed) = (dues.items[9].0.clone(), changes.items[9].0.clone());
    }
    assert_eq!(store.list(&Scope::All, before.as_ref(), 1000).await, Ok(Part::default()));

    let codes: Vec<_> = links.iter().map(|link| link.code.clone()).collect();
    assert!(
        store.links(&codes).await.unwrap().has_more
            && !store.links(&codes[..10]).await.unwrap().has_more
    );
    assert_eq!(store.routes(&codes).await.unwrap().len(), 10);
    let mut outlines = store.outlines(&codes).await.unwrap();
    outlines.sort_by(|a, b| a.code.cmp(&b.code));
    assert_eq!(outlines, links.iter().map(|link| next(link).into_outline()).collect::<Vec<_>>());
}

async fn links_are_listed_by_their_domain_and_by_their_audience(store: &dyn Store) {
    let host = "go.example".parse().unwrap();
    let on_domain = |name| Link { code: Code::from_stored(name).on(Some(&host)), ..link(name) };
    let internal = |link: Link| link.under_audience(Audience::SignedIn);
    let all = vec![
        internal(on_domain("a")),
        on_domain("b"),
        on_domain("c"),
        link("d"),
        internal(link("e")),
    ];
    assert!(insert_all(store, all.clone()).await.iter().all(Result::is_ok));
    let page = store.links_on(Some(&host), &all[0].code, 1).await.unwrap();
    assert_eq!(page, Part { items: vec![all[1].clone()], has_more: true });
    assert_eq!(store.links_on(Some(&host), &all[1].code, 9).await.unwrap().items, all[2..3]);
    assert_eq!(store.links_on(None, &all[2].code, 9).await.unwrap().items, all[3..]);

    let opened = Link { policy: Default::default(), ..next(&all[0]) };
    replace(store, &opened, all[0].version).await.unwrap();
    replace(store, &internal(next(&all[1])), all[1].version).await.unwrap();
    store.remove(&all[4..]).await.unwrap();
    assert_eq!(
        store.list(&Scope::Internal, None, 9).await.unwrap().items,
        [internal(next(&all[1]))]
    );
}
