//! Clicks on their way from rounds to their links' counts. At every moment each counts exactly once.

use std::{collections::HashMap, time::Duration};

use linklet_app::{
    Context,
    access::NewKey,
    links::NewLink,
    stats::{Folder, Period, PeriodText, Subject},
};
use linklet_core::{
    OwnerHash,
    links::{Link, LinkId},
    stats::{Entry, Key, List, Packer, Quarter, Record, Round, pack_clicks},
};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tokio::time::advance;

use crate::world::{World, cut_off, new_key, new_link};

/// Stands in for redirectors, and knows how many clicks each link must have.
struct Clicks<'a> {
    world: &'a World,
    /// As they were made, so their owners may be former ones.
    links: Vec<Link>,
    expected: HashMap<LinkId, u64>,
    written: Vec<(String, Vec<u8>)>,
}

impl<'a> Clicks<'a> {
    async fn on_new_links(world: &'a World, owners: [&Context; 2], each: usize) -> Self {
        let mut links = Vec::new();
        for owner in owners {
            let new: Vec<Result<NewLink, _>> = (0..each).map(|_| Ok(new_link())).collect();
            let made = world.app.links.create_all(owner, new, None, ()).await.unwrap();
            links.extend(made.into_iter().map(|it| it.unwrap().link));
        }
        Self { world, links, expected: HashMap::new(), written: Vec::new() }
    }

    /// One click on each of these links, from a referrer with a long name.
    async fn write(&mut self, mut links: Vec<Link>, at: Quarter, lookups_waited: bool) {
        let key = |link: &Link| Key { owner: OwnerHash::of(link.owner.as_ref()), link: link.id };
        links.sort_by_key(key);
        let (mut packer, mut quarters) = (Packer::new(usize::MAX), Vec::new());
        let referrer = format!("{:090}.example", self.written.len() % 3);
        let entries = [Entry::People(at.place()), Entry::Named(List::Referrers, &referrer)];
        pack_clicks(&mut quarters, at, &entries, 1, &[]);
        for link in &links {
            let code = link.code.as_str();
            packer.add(Record {
                key: key(link),
                code,
                clicks: 1,
                bot_clicks: 0,
                quarters: &quarters,
            });
            *self.expected.entry(link.id).or_default() += 1;
        }
        let number = self.written.len() as u64 + 1;
        let round = Round { writer: number % 2, number, lookups_waited };
        let pack = (round.to_string(), packer.finish().remove(0).bytes);
        self.world.store.add_packs(vec![self.written.push_mut(pack).clone()]).await.unwrap();
    }

    async fn now(&self) -> Vec<Link> {
        let codes: Vec<_> = self.links.iter().map(|link| link.code.clone()).collect();
        self.world.store.links(&codes).await.unwrap().items
    }

    async fn are_shown(&self, sample: &Link) {
        let (World { app, admin, .. }, links) = (self.world, self.now().await);
        let expected = |link: &Link| self.expected.get(&link.id).copied().unwrap_or(0);
        let shown = app.stats.all_clicks_of(&links).await.unwrap();
        assert_eq!(shown, links.iter().map(expected).collect::<Vec<_>>());
        let period = Period::new(PeriodText::default(), app.now()).unwrap();
        let report = app.stats.report(admin, Subject::One(sample.code.clone()), &period).await;
        let report = report.unwrap();
        let listed: u64 = report.lists[List::Referrers as usize].iter().map(|it| it.1).sum();
        assert_eq!([report.clicks, listed], [expected(sample); 2]);
    }

    async fn folded(&self) -> HashMap<LinkId, u64> {
        let ids: Vec<_> = self.links.iter().map(|link| link.id).collect();
        let totals = self.world.store.totals(&ids).await.unwrap();
        totals.into_iter().map(|(id, it)| (id, it.unwrap().value.clicks)).collect()
    }
}

async fn fold_all(world: &World) {
    advance(Duration::from_mins(1)).await;
    let Some(mut folder) = world.app.stats.take_lease().await.unwrap() else { return };
    while let Some(pause) = folder.step().await.unwrap() {
        advance(pause).await;
    }
}

#[tokio::test(start_paused = true)]
async fn folders_that_are_killed_or_outlive_their_lease_count_nothing_twice_and_lose_nothing() {
    for seed in 0..4 {
        let (world, mut rng) = (World::new().await, StdRng::seed_from_u64(seed));
        let team = world.holder(None).await;
        let other =
            world.holder_of(NewKey { owner: "other".parse().unwrap(), ..new_key(None) }).await;
        let mut clicks = Clicks::on_new_links(&world, [&team, &other], 100).await;
        let mut folders: Vec<Folder> = Vec::new();
        for nth in 0..300 {
            let long_pause = rng.random_bool(0.03);
            advance(Duration::from_secs(if long_pause { 40 } else { rng.random_range(0..4) }))
                .await;
            if rng.random_bool(0.3) {
                let all = if rng.random() { clicks.now().await } else { clicks.links.clone() };
                let count = rng.random_range(1..100);
                let some = all.sample(&mut rng, count).cloned().collect();
                let at = Quarter(Quarter::of(world.app.now()).0 - rng.random_range(0..100));
                clicks.write(some, at, false).await;
            }
            if let Some(repeat) = clicks.written.choose(&mut rng).filter(|_| nth % 10 == 0) {
                world.store.add_packs(vec![repeat.clone()]).await.unwrap();
            }
            if nth % 70 == 69 {
                let mut owners = [&team, &other].map(|cx| cx.owner().unwrap().clone());
                owners.rotate_left(nth / 70 % 2);
                let [from, to] = owners;
                world.app.links.transfer(&world.admin, from, to).await.unwrap();
            }
            folders.extend(world.app.stats.take_lease().await.unwrap());
            if !folders.is_empty() {
                let mut folder = folders.swap_remove(rng.random_range(0..folders.len()));
                let waits = if rng.random_bool(0.1) { rng.random_range(0..12) } else { usize::MAX };
                if let Some(Ok(Some(_))) = cut_off(waits, folder.step()).await {
                    folders.push(folder);
                }
            }
            if nth % 5 == 0 {
                clicks.are_shown(clicks.links.choose(&mut rng).unwrap()).await;
            }
        }
        assert!(!clicks.folded().await.is_empty(), "no fold ran among the faults");
        fold_all(&world).await;
        assert_eq!(clicks.folded().await, clicks.expected, "seed {seed}");
        let left = world.store.pack_names(String::new().."~".into(), 9).await.unwrap();
        assert!(left.iter().all(|name| name.starts_with("visited-")), "{left:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn folding_waits_while_lookups_do_but_not_for_ever() {
    let world = World::new().await;
    let mut clicks = Clicks::on_new_links(&world, [&world.admin; 2], 1).await;
    let now = Quarter::of(world.app.now());
    clicks.write(clicks.links.clone(), now, true).await;
    let mut folder = world.app.stats.take_lease().await.unwrap().unwrap();
    for second in 0..130 {
        clicks.write(clicks.links.clone(), now, true).await;
        folder.step().await.unwrap();
        assert_eq!(clicks.folded().await.is_empty(), second < 120, "after {second} s");
        advance(Duration::from_secs(1)).await;
    }
    clicks.are_shown(&clicks.links[0]).await;
}

#[tokio::test(start_paused = true)]
async fn a_link_that_was_replaced_meanwhile_gets_no_counts() {
    let world = World::new().await;
    let mut clicks = Clicks::on_new_links(&world, [&world.admin; 2], 0).await;
    clicks.links.push(world.create(&world.admin, "old").await.unwrap().link);
    clicks.write(clicks.links.clone(), Quarter::of(world.app.now()), false).await;
    world.delete(&world.admin, "old").await.unwrap();
    assert!(world.create(&world.admin, "old").await.is_err(), "it has a click");
    let replacement = NewLink { alias: "old".parse().ok(), replace: true, ..new_link() };
    world.app.links.create(&world.admin, replacement, None).await.unwrap();
    fold_all(&world).await;
    assert!(clicks.folded().await.is_empty());
}
