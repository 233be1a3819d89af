//! A store that cannot be opened yet, and is out of reach until it can.
//!
//! The MongoDB driver looks a `mongodb+srv` address up in DNS before it makes a client at all. A
//! redirector must be able to start, and serve from Redis, while DNS fails.

use std::{
    collections::HashMap,
    ops::{Range, RangeInclusive},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use linklet_core::{
    Digest, Host, Lifetime, Owner, OwnerHash, Tag, Time,
    access::{Key, KeyChange, KeyId, KeyStore},
    domains::{DomainList, DomainReader, DomainStore},
    event::{ClickBatch, Event},
    history::{EventQuery, HistoryStore, Logged},
    links::{
        ChangedRoutes, Code, Link, LinkId, LinkStore, Position, Replacement, Route, Routes, Scope,
        Spending, VisitCount, VisitCounts,
    },
    stats::{ClickSink, Day, NewClicks, Quarters, StatsStore, Stored, StoredBucket, Totals},
    store::{
        Claim, ClaimStore, Finding, Format, Identity, IdentityStore, Migration, Part, Record,
        RecordStore, Result, Store, StoreError, Upkeep,
    },
};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

type Opened = Result<Arc<dyn Store>>;

struct Deferred(watch::Receiver<Opened>);

const FIRST_WAIT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Gives the store itself, or the refusal, if the first attempt ends in either.
pub(crate) async fn open<F: Future<Output = Opened> + Send>(
    attempt: impl Fn() -> F + Send + 'static,
) -> Opened {
    let is_outage = |opened: &Opened| matches!(opened, Err(StoreError::Unavailable(_)));
    let (latest, mut opened) =
        watch::channel(Err(StoreError::Unavailable("DNS does not answer".into())));
    tokio::spawn(async move {
        while latest.send(attempt().await).is_ok() && is_outage(&latest.borrow()) {
            sleep(RETRY_PAUSE).await;
        }
    });
    let _ = timeout(FIRST_WAIT, opened.changed()).await;
    let first = opened.borrow().clone();
    if is_outage(&first) { Ok(Arc::new(Deferred(opened))) } else { first }
}

impl Deferred {
    fn store(&self) -> Opened {
        self.0.borrow().clone()
    }
}

/// Implements a trait by passing each call on to the store.
macro_rules! forward {
    ($trait:ident { $($method:ident($($name:ident: $type:ty),*) -> $output:ty;)* } $($rest:tt)*) => {
        #[async_trait]
        impl $trait for Deferred {
            $(async fn $method(&self, $($name: $type),*) -> Result<$output> {
                self.store()?.$method($($name),*).await
            })*
            $($rest)*
        }
    };
}

forward!(KeyStore {
    insert_key(key: &Key, event: Option<Event>) -> ();
    key(id: &KeyId) -> Option<Key>;
    keys() -> Vec<Key>;
    change_key(id: &KeyId, change: KeyChange, now: Time) -> ();
    note_key_use(id: &KeyId, at: Time) -> ();
    delete_key(id: &KeyId, event: Option<Event>) -> bool;
    spend(id: &KeyId, cost: i64, now: Time) -> bool;
});

forward!(DomainReader {
    domains_after(known: i64) -> Option<DomainList>;
});

forward!(DomainStore {
    replace_domains(domains: &DomainList, expected: i64, event: Option<Event>) -> ();
    has_links_on(domain: &Host) -> bool;
});

forward!(LinkStore {
    link(code: &Code) -> Option<Link>;
    links(codes: &[Code]) -> Part<Link>;
    outlines(codes: &[Code]) -> Vec<Link>;
    links_on(domain: Option<&Host>, after: &Code, limit: usize) -> Part<Link>;
    links_due(after: &Position, now: Time, limit: usize) -> Part<(Position, Link)>;
    remove(links: &[Link]) -> ();
    list(scope: &Scope, before: Option<&Position>, limit: usize) -> Part<Link>;
    outlines_starting_with(prefixes: &[String], domain: Option<&Host>, limit: usize) -> Vec<Link>;
    tag_starting_with(owner: &Owner, prefixes: &[String]) -> Option<Tag>;
    log_events() -> ();
}
    async fn insert(&self, links: Vec<(Link, Option<Event>)>) -> Vec<Result<()>> {
        match self.store() {
            Ok(store) => store.insert(links).await,
            Err(error) => vec![Err(error); links.len()],
        }
    }

    async fn replace(&self, replacements: Vec<Replacement>) -> Vec<Result<()>> {
        match self.store() {
            Ok(store) => store.replace(replacements).await,
            Err(error) => vec![Err(error); replacements.len()],
        }
    }
);

forward!(Routes {
    route(code: &Code) -> Option<Route>;
    routes(codes: &[Code]) -> Vec<(Code, Route)>;
    changes(after: &Position, until: Time, limit: usize) -> ChangedRoutes;
    clock() -> Time;
    committed_until() -> Time;
});

forward!(VisitCounts {
    spend_visits(link: LinkId, spending: Spending) -> VisitCount;
    import_visits(link: LinkId, spent: u32) -> ();
    spent_visits(ids: &[LinkId]) -> HashMap<LinkId, u32>;
});

forward!(ClickSink {
    add_packs(packs: Vec<(String, Vec<u8>)>) -> ();
    pack_names(names: Range<String>, limit: usize) -> Vec<String>;
    packs(names: &[String]) -> HashMap<String, Vec<u8>>;
    visitor_secret(day: Day, proposal: Digest) -> Digest;
    are_clicks_wanted(now: Time) -> bool;
    hand_in_clicks(batch: &ClickBatch) -> ();
});

forward!(StatsStore {
    remove_packs(names: &[String]) -> ();
    add_clicks(clicks: Vec<NewClicks>, keep: Option<Lifetime>) -> ();
    totals(ids: &[LinkId]) -> HashMap<LinkId, Option<Stored<Totals>>>;
    buckets(ids: &[LinkId], days: RangeInclusive<Day>) -> Vec<StoredBucket>;
    count_buckets(ids: &[LinkId], days: RangeInclusive<Day>) -> u64;
    quarters(ids: &[LinkId], days: RangeInclusive<Day>) -> Vec<(LinkId, Day, Stored<Quarters>)>;
    clicked_since(owners: Option<&[OwnerHash]>, day: Day, limit: usize) -> Vec<Code>;
    remove_counts(ids: &[LinkId]) -> ();
    remove_buckets(last: Day, now: Time) -> bool;
});

forward!(HistoryStore {
    events(query: EventQuery) -> Part<Logged>;
    events_of(link: &Link, before: &str, limit: usize) -> Part<Event>;
    last_position() -> i64;
    overwrite(events: Vec<Event>) -> ();
    anonymize_links(actors: &[String], before: Option<&Position>) -> Option<Position>;
    append(events: Vec<Event>) -> usize;
    forget(history: Time, clicks: Time) -> bool;
    want_clicks(until: Time) -> ();
    click_batches(limit: usize) -> Vec<(String, Option<ClickBatch>)>;
    remove_click_batches(ids: Vec<String>) -> ();
});

forward!(ClaimStore {
    claim(claim: Claim) -> Claim;
    is_claimed(name: Digest) -> bool;
    release(claim: &Claim) -> ();
});

forward!(RecordStore {
    record(kind: &'static str, id: &str) -> Option<Record>;
    records_after(kind: &'static str, after: &str, limit: usize) -> Vec<Record>;
    put_record(record: Record, expected: Option<i64>, event: Option<Event>) -> ();
});

forward!(IdentityStore {
    identity() -> Option<Identity>;
    confirmed_identity() -> Option<Identity>;
    step(now: Time) -> ();
});

forward!(Upkeep {
    hold_lease(time: Duration) -> bool;
    recover_events() -> bool;
    scrub() -> bool;
});

forward!(Store {
    format() -> Option<Format>;
    pending_migrations() -> Vec<Migration>;
    prepare() -> ();
    examine() -> Vec<Finding>;
}
    async fn close(&self) {
        if let Ok(store) = self.store() {
            store.close().await;
        }
    }
);

#[cfg(test)]
mod tests {
    use linklet_testkit::eventually;

    use super::*;
    use crate::{IfMissing, sqlite::Sqlite};

    #[tokio::test]
    async fn it_is_out_of_reach_until_an_attempt_succeeds() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("later/db");
        let store = open(move || {
            let opened = Sqlite::open(&path, IfMissing::Create).map(|store| Arc::new(store) as _);
            std::future::ready(opened.map_err(|_| StoreError::Unavailable("not yet".into())))
        });
        let store = store.await.unwrap();
        assert_eq!(store.prepare().await, Err(StoreError::Unavailable("not yet".into())));
        std::fs::create_dir(folder.path().join("later")).unwrap();
        eventually("the store", async || store.prepare().await.is_ok()).await;
    }
}
