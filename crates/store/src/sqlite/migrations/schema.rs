//! The numbered steps from an empty file to today's store.
//!
//! Each is one transaction that also records it, so it happens whole and once. Other processes
//! cannot write meanwhile, so a step must not read or rewrite the links. A released step never
//! changes.

use linklet_core::{
    Time,
    store::{Format, Migration, Result, StoreError},
};
use rusqlite::Connection;

use crate::sqlite::failure::failure;

const STEPS: [(Migration, &str); 11] = [
    (Migration { number: 1, summary: "make the tables and indexes" }, include_str!("1.sql")),
    (
        Migration {
            number: 2,
            summary: "add the tables for domains, and a column that makes a key's top-up safe to repeat",
        },
        include_str!("2.sql"),
    ),
    (
        Migration {
            number: 3,
            summary: "add the tables for links with rules, for visit limits and for clicks in detail",
        },
        include_str!("3.sql"),
    ),
    (
        Migration {
            number: 4,
            summary: "add the tables for people, teams, webhooks and the history, and the rights of keys",
        },
        include_str!("4.sql"),
    ),
    (
        Migration {
            number: 5,
            summary: "convert the statistics and the keys that earlier formats kept otherwise; with such statistics, this reads every link once",
        },
        include_str!("5.sql"),
    ),
    (
        Migration {
            number: 6,
            summary: "give the store an identity, keep counts for as long as their links, and note what was revoked; this reads the history once",
        },
        include_str!("6.sql"),
    ),
    (
        Migration {
            number: 7,
            summary: "add the tables for packed clicks, and index the clicked links by owner",
        },
        include_str!("7.sql"),
    ),
    (
        Migration { number: 8, summary: "add the tables for what imports have brought" },
        include_str!("8.sql"),
    ),
    (
        Migration {
            number: 9,
            summary: "add the tables for renamed links, and for imported clicks by the quarter of an hour",
        },
        include_str!("9.sql"),
    ),
    (
        Migration { number: 10, summary: "add the table for links that are not public" },
        include_str!("10.sql"),
    ),
    (
        Migration {
            number: 11,
            summary: "add the table by which a form that is sent twice spends one visit",
        },
        include_str!("11.sql"),
    ),
];

/// `None` for an empty file. Another program's database is refused.
pub(crate) fn format(db: &Connection) -> Result<Option<Format>> {
    let census = "SELECT count(*) > 0, total(name = 'linklet_format') > 0 FROM sqlite_schema";
    match db.query_one(census, [], |row| row.try_into()).map_err(failure)? {
        (false, _) => Ok(None),
        (true, false) => Err(StoreError::Refused("the file is another program's database".into())),
        (true, true) => {
            let query = "SELECT format, oldest_reader FROM linklet_format";
            let (format, oldest_reader) =
                db.query_one(query, [], |row| row.try_into()).map_err(failure)?;
            Ok(Some(Format { format, oldest_reader }))
        }
    }
}

pub(crate) fn pending(db: &Connection) -> rusqlite::Result<Vec<Migration>> {
    let applied = last_applied(db)?;
    Ok(STEPS.iter().map(|step| step.0).filter(|step| step.number > applied).collect())
}

/// Does nothing if another process got there first.
pub(crate) fn apply(db: &Connection, migration: Migration) -> rusqlite::Result<()> {
    let applied = last_applied(db)?;
    for (_, sql) in STEPS.iter().filter(|step| step.0 == migration && step.0.number > applied) {
        db.execute_batch(sql)?;
        if migration.number > 1 {
            let record = [migration.number, Time::now().millis()];
            db.execute("INSERT INTO linklet_migrations VALUES (?, ?)", record)?;
        }
    }
    Ok(())
}

/// The tables, indexes and triggers that the applied steps made and the file lacks, with their SQL.
pub(crate) fn missing(db: &Connection) -> rusqlite::Result<Vec<(String, String)>> {
    let (model, applied) = (Connection::open_in_memory()?, last_applied(db)?);
    STEPS
        .iter()
        .filter(|step| step.0.number <= applied)
        .try_for_each(|step| apply(&model, step.0))?;
    let schema = |db: &Connection| -> rusqlite::Result<Vec<(String, String)>> {
        let mut query = db.prepare("SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL")?;
        query.query_map([], |row| row.try_into())?.collect()
    };
    let present = schema(db)?;
    Ok(schema(&model)?
        .into_iter()
        .filter(|wanted| present.iter().all(|it| it.0 != wanted.0))
        .collect())
}

fn last_applied(db: &Connection) -> rusqlite::Result<i64> {
    let has = |table| db.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([table]);
    if has("linklet_migrations")? {
        db.query_one("SELECT max(number) FROM linklet_migrations", [], |row| row.get(0))
    } else {
        has("linklet_format").map(i64::from)
    }
}
