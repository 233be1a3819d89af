use linklet_core::{
    Actor, ActorKind, Time,
    access::{Key, KeyChange, Secret},
    event::Event,
    history::EventQuery,
    links::{Link, Replacement},
    store::Store,
};

use super::{event, logged};
use crate::{insert_all, link, next};

on_both_stores!(
    events_are_found_by_a_text_and_overwritten_in_their_places,
    a_name_goes_from_every_link_and_no_edit_brings_it_back,
    a_key_loses_the_name_of_its_issuer_alone
);

fn person(id: &str, name: Option<&str>) -> Option<Actor> {
    Some(Actor::named(ActorKind::Person, id, name))
}

async fn events_are_found_by_a_text_and_overwritten_in_their_places(store: &dyn Store) {
    let subjects = ["a.c", "abc", "größe (1+1) \\ $", "other"];
    let about =
        |(id, subject): (u8, &str)| Event { subject: subject.into(), ..event(&id.to_string()) };
    store.append((0..).zip(subjects).map(about).collect()).await.unwrap();
    let mentions = vec!["a.c".into(), r"größe (1+1) \\ $".into()];
    let query = EventQuery {
        owner: None,
        kinds: vec!["link.updated".into()],
        mentions,
        positions: 1..9,
        newest_first: false,
        limit: 9,
    };
    let found = store.events(query).await.unwrap().items;
    assert_eq!(found.iter().map(|it| it.position).collect::<Vec<_>>(), [1, 3]);

    let found: Vec<_> = found.into_iter().flat_map(|it| it.event).collect();
    let voids = found.iter().cloned().chain([event("absent")]).map(Event::voided);
    store.overwrite(voids.collect()).await.unwrap();
    assert_eq!(store.append(found).await, Ok(0));
    assert_eq!(logged(store, 4).await.iter().map(|it| it.0).collect::<Vec<_>>(), [2, 4]);
    assert_eq!(store.scrub().await, Ok(true));
}

async fn a_name_goes_from_every_link_and_no_edit_brings_it_back(store: &dyn Store) {
    let made = |number: usize| Link {
        created_by: person(
            if number.is_multiple_of(1000) { "gone" } else { "stays" },
            Some("Name"),
        ),
        ..link(&number.to_string())
    };
    let all: Vec<_> = (0..6000).map(made).collect();
    for some in all.chunks(1000) {
        assert!(insert_all(store, some.into()).await.iter().all(Result::is_ok));
    }
    let (actors, mut steps) = (["gone".to_owned()], 1);
    let mut before = store.anonymize_links(&actors, None).await.unwrap();
    while before.is_some() {
        (before, steps) =
            (store.anonymize_links(&actors, before.as_ref()).await.unwrap(), steps + 1);
    }
    assert!(steps > 1);
    let stale = Replacement {
        link: next(&all[0]),
        old: all[0].clone(),
        concerns_visitors: false,
        event: None,
    };
    assert_eq!(store.replace(vec![stale]).await, [Ok(())]);
    for number in (0..6000).step_by(1000) {
        assert_eq!(
            store.link(&all[number].code).await.unwrap().unwrap().created_by,
            person("gone", None)
        );
        assert_eq!(
            store.link(&all[number + 1].code).await.unwrap().as_ref(),
            Some(&all[number + 1])
        );
    }
}

async fn a_key_loses_the_name_of_its_issuer_alone(store: &dyn Store) {
    let key = Key {
        created_by: person("gone", Some("Name")),
        ..Key::new(&Secret::from("key"), "team".parse().unwrap(), Time::now())
    };
    store.insert_key(&key, None).await.unwrap();
    store
        .change_key(
            &key.id(),
            KeyChange { anonymizes_issuer: true, ..KeyChange::default() },
            Time::now(),
        )
        .await
        .unwrap();
    assert_eq!(
        store.key(&key.id()).await,
        Ok(Some(Key { created_by: person("gone", None), ..key }))
    );
}
