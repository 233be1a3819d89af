//! The numbered steps from an empty database to today's store.
//!
//! Every step may be repeated, and is recorded in `meta` once it is done. So processes may race,
//! and the next start finishes what a killed one began. A released step never changes.

use linklet_core::store::{Format, Migration, Result, StoreError};
use mongodb::{
    Database, IndexModel,
    bson::{Bson, DateTime, Document, doc},
    error::ErrorKind,
};
use serde::Deserialize;

use super::{
    indexes::{
        audience_indexes, clicked_by_owner_index, collections, event_indexes, event_stamp_index,
        log_indexes, pending_events_index, purge_index, second_indexes, stats_purge_indexes,
        third_indexes,
    },
    keys::convert_keys,
    old_log::OldLog,
    revocations, statistics,
};
use crate::mongo::{
    driver::{
        commands::Hello,
        failure::failure,
        inserts::insert_one,
        query::Query,
        values::{decode, encode},
    },
    history::log,
    identity,
};

/// Each with the rights that it needs, which a refusal names.
const STEPS: [(Migration, &str); 8] = [
    (
        Migration { number: 1, summary: "shard and index the collections" },
        "createIndex and enableSharding on links, stats and claims",
    ),
    (
        Migration {
            number: 2,
            summary: "index links by domain, and those whose statistics await a purge time; this reads every link once",
        },
        "createIndex on links",
    ),
    (
        Migration {
            number: 3,
            summary: "index statistics by link and by day; this reads all statistics once",
        },
        "createIndex on stats",
    ),
    (
        Migration {
            number: 4,
            summary: "index the history, and the links whose events are on their way to it; this reads every link once",
        },
        "createIndex on events and links",
    ),
    (
        Migration {
            number: 5,
            summary: "convert the statistics and the keys that earlier formats kept otherwise; this reads all statistics, and with such ones every link, once",
        },
        "update on meta and keys, and insert and update on stats",
    ),
    (
        Migration {
            number: 6,
            summary: "give the store an identity, keep counts for as long as their links, and note what was revoked; this reads every link, all statistics and the history once",
        },
        "createIndex and dropIndex on links and stats, find on events, and insert and update on records and meta",
    ),
    (
        Migration {
            number: 7,
            summary: "copy the history into a log that can be sharded, and index links by their last event and clicked links by owner; this reads every link, all statistics and the history once",
        },
        "find, insert, createIndex and enableSharding on history, createIndex on links and stats, and update on meta",
    ),
    (
        Migration {
            number: 8,
            summary: "index the links that are not public, and each domain's by their codes; this reads every link once",
        },
        "createIndex on links",
    ),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FormatDocument {
    format: i64,
    oldest_reader: i64,
}

pub(crate) async fn format(db: Database) -> Result<Option<Format>> {
    let query = Query::new(&db, "meta", doc! { "_id": "format" }).on_any_member();
    let found =
        query.with(|options| options.projection = Some(doc! { "domains": 0 })).first().await?;
    let found = found.as_deref().map(decode).transpose()?;
    Ok(found.map(|FormatDocument { format, oldest_reader }| Format { format, oldest_reader }))
}

pub(crate) async fn pending(db: Database) -> Result<Vec<Migration>> {
    let records = Query::new(&db, "meta", doc! {}).only("_id").on_any_member().all().await?;
    let is_done =
        |step| records.iter().any(|it| it.get_str("_id").ok() == record(step).get_str("_id").ok());
    Ok(STEPS.iter().map(|step| step.0).filter(|&step| !is_done(step)).collect())
}

pub(crate) async fn apply(db: Database, migration: Migration) -> Result<()> {
    let applied = async {
        match migration.number {
            1 => make_collections(&db).await?,
            2 => add_indexes(&db, "links", second_indexes()).await?,
            3 => add_indexes(&db, "stats", third_indexes()).await?,
            4 => {
                add_indexes(&db, "events", event_indexes()).await?;
                add_indexes(&db, "links", vec![pending_events_index()]).await?;
            }
            5 => {
                // First, since a release of format 1 would take a converted key for one with all rights.
                raise_format(&db).await?;
                convert_keys(&db).await?;
                statistics::convert(&db).await?;
            }
            6 => {
                drop_expiry(&db, "links").await?;
                drop_expiry(&db, "stats").await?;
                add_indexes(&db, "links", vec![purge_index()]).await?;
                add_indexes(&db, "stats", stats_purge_indexes()).await?;
                revocations::note(&db).await?;
                identity::draw(&db).await?;
            }
            7 => {
                shard(&db, log::COLLECTION, 1.into()).await?;
                add_indexes(&db, log::COLLECTION, log_indexes()).await?;
                add_indexes(&db, "links", vec![event_stamp_index()]).await?;
                add_indexes(&db, "stats", vec![clicked_by_owner_index()]).await?;
                OldLog::new(&db).convert().await?;
            }
            _ => add_indexes(&db, "links", audience_indexes()).await?,
        }
        insert_one(db.clone(), "meta", encode(&record(migration))?).await
    };
    match applied.await {
        Ok(()) | Err(StoreError::Conflict) => Ok(()),
        Err(StoreError::Refused(why)) => {
            let (number, rights) = (migration.number, STEPS[migration.number as usize - 1].1);
            Err(StoreError::Refused(format!(
                "migration {number} needs the rights {rights}, and insert on meta ({why})"
            )))
        }
        Err(error) => Err(error),
    }
}

/// The document in `meta` which says that a step is done.
fn record(migration: Migration) -> Document {
    match migration.number {
        1 => doc! { "_id": "format", "format": 1i64, "oldestReader": 1i64 },
        number => doc! { "_id": format!("migration-{number}"), "appliedAt": DateTime::now() },
    }
}

async fn raise_format(db: &Database) -> Result<()> {
    let (meta, update) = (
        db.collection::<Document>("meta"),
        doc! { "$max": { "format": 3i64, "oldestReader": 2i64 } },
    );
    meta.update_one(doc! { "_id": "format" }, update).await.map(drop).map_err(failure)
}

async fn make_collections(db: &Database) -> Result<()> {
    for (collection, indexes) in collections() {
        shard(db, collection, "hashed".into()).await?;
        if !indexes.is_empty() {
            add_indexes(db, collection, indexes).await?;
        }
    }
    Ok(())
}

/// On its `_id`, if this is a sharded cluster.
async fn shard(db: &Database, collection: &str, how: Bson) -> Result<()> {
    let admin = db.client().database("admin");
    if Hello::of(admin.clone()).await?.is_from_mongos() {
        let name = format!("{}.{collection}", db.name());
        let shard = doc! { "shardCollection": name, "key": { "_id": how } };
        admin.run_command(shard).await.map_err(failure)?;
    }
    Ok(())
}

/// Earlier formats had MongoDB remove links and their counts, each by a time of its own.
async fn drop_expiry(db: &Database, collection: &str) -> Result<()> {
    const INDEX_NOT_FOUND: i32 = 27;
    match db.collection::<Document>(collection).drop_index("expiry").await {
        Err(error) if matches!(&*error.kind, ErrorKind::Command(it) if it.code == INDEX_NOT_FOUND) => {
            Ok(())
        }
        dropped => dropped.map_err(failure),
    }
}

/// MongoDB builds them in one pass while it serves, and goes on building if this process dies.
async fn add_indexes(db: &Database, collection: &str, indexes: Vec<IndexModel>) -> Result<()> {
    db.collection::<Document>(collection).create_indexes(indexes).await.map(drop).map_err(failure)
}
