use std::path::Path;

use futures_util::future::join_all;
use linklet_core::store::StoreError;
use linklet_store::IfMissing;
use rusqlite::Connection;

use crate::{insert, link, next, prepared, replace};

fn url(path: &Path) -> String {
    format!("sqlite:{}", path.display())
}

async fn refusal(path: &Path, if_missing: IfMissing) -> String {
    match linklet_store::open(&url(path).parse().unwrap(), if_missing).await {
        Err(StoreError::Refused(why)) => why,
        other => panic!("not refused: {:?}", other.err()),
    }
}

#[tokio::test]
async fn a_newer_format_opens_only_if_it_allows_this_reader() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    prepared(&url(&path)).await.close().await;
    let db = Connection::open(&path).unwrap();
    db.execute("UPDATE linklet_format SET format = 99", []).unwrap();
    assert_eq!(prepared(&url(&path)).await.is_prepared().await, Ok(true));
    db.execute("UPDATE linklet_format SET oldest_reader = 99", []).unwrap();
    assert!(refusal(&path, IfMissing::Create).await.contains("upgrade Linklet"));
}

#[tokio::test]
async fn a_file_that_is_not_a_store_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    assert!(refusal(&path, IfMissing::Refuse).await.contains("no such file"));
    Connection::open(&path).unwrap().execute("CREATE TABLE theirs (a)", []).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    assert!(refusal(&path, IfMissing::Create).await.contains("another program"));
    assert_eq!(std::fs::read(&path).unwrap(), bytes);
}

#[tokio::test]
async fn an_edit_keeps_unknown_columns_and_a_new_link_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let store = prepared(&url(&path)).await;
    let old = insert(&*store, link("a")).await;
    let db = Connection::open(&path).unwrap();
    db.execute_batch("ALTER TABLE links ADD future TEXT; UPDATE links SET future = 'x'").unwrap();
    let future = || db.query_one("SELECT future FROM links", [], |row| row.get(0)).unwrap();

    replace(&*store, &next(&old), old.version).await.unwrap();
    assert_eq!(Some("x".to_owned()), future());
    replace(&*store, &link("a"), old.version + 1).await.unwrap();
    assert_eq!(None, future());
}

#[tokio::test]
async fn a_migration_that_fails_halfway_leaves_nothing_and_is_applied_once_by_many() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let db = Connection::open(&path).unwrap();
    db.execute_batch(include_str!("../../src/sqlite/migrations/1.sql")).unwrap();
    // The second statement of migration 2 then fails, after the first has run.
    db.execute_batch("ALTER TABLE keys ADD applied TEXT").unwrap();
    let url = url(&path);
    let store = linklet_store::open(&url.parse().unwrap(), IfMissing::Refuse).await.unwrap();
    assert!(store.prepare().await.is_err());
    assert_eq!(store.pending_migrations().await.unwrap()[0].number, 2);

    db.execute_batch("ALTER TABLE keys DROP applied").unwrap();
    join_all((0..8).map(|_| prepared(&url))).await;
    assert_eq!(store.pending_migrations().await, Ok(Vec::new()));
}
