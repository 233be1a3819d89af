//! How clicks from many rounds and many folds add up.

use futures_util::future::join_all;
use linklet_core::{
    Time,
    links::Link,
    stats::{
        Entry, FoldMark, Key, List, Mark, NewClicks, Packer, Quarter, Quarters, Record, Round,
        pack_clicks,
    },
};
use linklet_testkit::{ADMIN_KEY, App, Backend};
use serde_json::json;

use crate::{make, store_of};

in_both_forms!(
    fifty_writers_add_to_one_link_and_each_round_counts_once,
    a_newcomer_reaches_the_top
);

/// Packed quarters.
fn from(referrers: impl IntoIterator<Item = (String, u64)>, visitor: u16) -> Vec<u8> {
    let (now, mut packed) = (Quarter::of(Time::now()), Vec::new());
    for (host, clicks) in referrers {
        let entries = [Entry::People(now.place()), Entry::Named(List::Referrers, &host)];
        pack_clicks(&mut packed, now, &entries, clicks, &[Mark(visitor << 4 | 15)]);
    }
    packed
}

fn folded(link: &Link, fold: u32, packed: &[u8]) -> Vec<NewClicks> {
    let (owner, mut quarters) = (link.route().owner, Quarters::default());
    quarters.add_packed(packed).unwrap();
    vec![NewClicks::folded(
        (link.id, link.code.clone(), owner),
        FoldMark::new(fold, owner),
        quarters,
    )]
}

async fn fifty_writers_add_to_one_link_and_each_round_counts_once(backend: Backend) {
    let app = App::start(backend, &[]).await;
    make(&app, "viral", json!({})).await;
    let store = store_of(&app).await;
    let link = store.link(&"viral".parse().unwrap()).await.unwrap().unwrap();
    let writers = (1..=50).map(async |writer| {
        for number in [1, 1, 2, 3, 2, 3] {
            let hosts = (0..50).map(|n| (format!("{writer}-{number}-{n}.example"), 1));
            let (mut packer, quarters) = (Packer::new(usize::MAX), &from(hosts, writer as u16));
            let key = Key { owner: link.route().owner, link: link.id };
            packer.add(Record { key, code: "viral", clicks: 50, bot_clicks: 0, quarters });
            let name = Round { writer, number, lookups_waited: false }.to_string();
            let round = vec![(name, packer.finish().remove(0).bytes)];
            // As a redirector does.
            let is_written = async || store.add_packs(round.clone()).await.is_ok();
            linklet_testkit::eventually("a write", is_written).await;
        }
    });
    join_all(writers).await;
    let report = app.api().get("/v1/stats?code=viral").key(ADMIN_KEY).await.json;
    let total = app.api().get("/v1/urls/viral/stats").key(ADMIN_KEY).await.json;
    assert_eq!([&report["clicks"], &total["clicks"], &report["visitors"]], [7500, 7500, 50]);
    assert!((1..=30).contains(&report["referrerError"].as_u64().unwrap()), "{report}");
    let whole =
        app.api().get("/v1/stats?code=viral&format=csv&list=referrers").key(ADMIN_KEY).await.text();
    let counts: Vec<u64> =
        whole.lines().skip(1).map(|it| it.rsplit(',').next().unwrap().parse().unwrap()).collect();
    assert!(counts.len() < 5500 && counts.iter().sum::<u64>() == 7500);
}

async fn a_newcomer_reaches_the_top(backend: Backend) {
    let app = App::start(backend, &[]).await;
    make(&app, "k", json!({})).await;
    let store = store_of(&app).await;
    let link = store.link(&"k".parse().unwrap()).await.unwrap().unwrap();
    let established = (0..250).map(|n| (format!("old{n}.example"), 100));
    store.add_clicks(folded(&link, 1, &from(established, 0)), None).await.unwrap();
    for number in 1..=100 {
        let one_offs = (0..60).map(|n| (format!("{number}-{n}.example"), 1));
        let clicks = from(one_offs.chain([("new.example".into(), 20)]), 0);
        store.add_clicks(folded(&link, 1 + number, &clicks), None).await.unwrap();
    }
    for path in ["/v1/stats?code=k", "/v1/urls/k/stats"] {
        let referrers = app.api().get(path).key(ADMIN_KEY).await.json["referrers"].take();
        assert_eq!(referrers[1], json!({ "name": "new.example", "clicks": 2000 }), "{path}");
    }
}
