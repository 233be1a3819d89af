//! Changes of domains and blocked hosts.

use crate::world::World;

#[tokio::test(start_paused = true)]
async fn a_change_builds_on_the_store_even_before_its_restore_is_noticed() {
    let World { app, store, admin, .. } = &World::new().await;
    let add = async |host: &str| {
        app.domains.add_domain(admin, host.parse().unwrap(), Default::default()).await.unwrap()
    };
    let stored = async || store.domains_after(0).await.unwrap().unwrap();
    app.domains.block_host(admin, "kept.example".into(), None).await.unwrap();
    let backup = stored().await;
    let (again, lost) = (add("again.example").await, add("lost.example").await);
    store.replace_domains(&backup, stored().await.version, None).await.unwrap();

    add("again.example").await;
    let all = stored().await;
    assert!(all.find(&again.host).is_some() && all.find(&lost.host).is_none());
    assert_eq!(all.blocks().len(), 1);
}
