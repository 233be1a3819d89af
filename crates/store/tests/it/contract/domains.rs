use linklet_core::{
    Time,
    domains::{Domain, DomainList},
    links::Link,
    store::{Store, StoreError},
};

use super::{event, logged};
use crate::{insert_all, link};

on_both_stores!(
    domains_are_written_only_over_the_version_that_was_read,
    only_live_links_keep_a_domain
);

async fn domains_are_written_only_over_the_version_that_was_read(store: &dyn Store) {
    let mut domains =
        DomainList::default().with(Domain::new("brand.example".parse().unwrap())).unwrap();
    assert!(store.domains_after(0).await.unwrap().is_none());
    for (version, expected, outcome) in
        [(5, 0, Ok(())), (6, 0, Err(StoreError::Conflict)), (7, 5, Ok(()))]
    {
        domains.version = version;
        assert_eq!(
            store.replace_domains(&domains, expected, Some(event(&version.to_string()))).await,
            outcome
        );
    }
    let stored = store.domains_after(6).await.unwrap().unwrap();
    assert_eq!((stored.version, stored.to_json()), (7, domains.to_json()));
    assert!(store.domains_after(7).await.unwrap().is_none());
    assert_eq!(logged(store, 2).await, [(1, "5".into()), (2, "7".into())]);
}

async fn only_live_links_keep_a_domain(store: &dyn Store) {
    let (host, now) = ("brand.example".parse().unwrap(), Time::now());
    let on_it = |name| Link { code: link(name).code.on(Some(&host)), ..link(name) };
    insert_all(
        store,
        vec![link("default"), on_it("deleted").deleted(now), on_it("held").purged(now)],
    )
    .await;
    assert_eq!(store.has_links_on(&host).await, Ok(false));
    insert_all(store, vec![on_it("live")]).await;
    assert_eq!(store.has_links_on(&host).await, Ok(true));
}
