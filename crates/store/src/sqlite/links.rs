//! Links in SQLite.

use async_trait::async_trait;
use linklet_core::{
    Code, Link, Route, Time,
    store::{Changes, Links, Position, Result, Routes, Shelf, StoreError},
};
use rusqlite::{Connection, OptionalExtension, params, params_from_iter, types::Value};

use super::{
    Sqlite,
    row::{self, COLUMNS, VALUES},
};

#[async_trait]
impl Routes for Sqlite {
    async fn route(&self, code: &Code) -> Result<Option<Route>> {
        let code = code.clone();
        self.read(&self.lookups, move |db| Ok(find(db, &code)?.map(|link| link.route()))).await
    }

    async fn changes(&self, after: &Position, limit: usize) -> Result<Changes> {
        let after = after.clone();
        let query = move |db: &Connection| {
            let mut query = db.prepare_cached(&format!(
                "SELECT {COLUMNS} FROM links WHERE changed_at IS NOT NULL
                 AND (changed_at, code) > (?, ?) ORDER BY changed_at, code LIMIT ?"
            ))?;
            let values = params![after.time.millis(), after.code.as_str(), limit as i64];
            let changes = query.query_map(values, |row| {
                let link = row::read(row)?;
                Ok((
                    Position { time: row::changed_at(row)?, code: link.code.clone() },
                    link.route(),
                ))
            });
            changes?.collect()
        };
        Ok(Changes { items: self.read(&self.queries, query).await?, partial: false })
    }

    async fn clock(&self) -> Result<Time> {
        Ok(Time::now())
    }
}

#[async_trait]
impl Links for Sqlite {
    async fn link(&self, code: &Code) -> Result<Option<Link>> {
        let code = code.clone();
        self.read(&self.queries, move |db| find(db, &code)).await
    }

    async fn insert(&self, links: Vec<Link>) -> Vec<Result<()>> {
        let count = links.len();
        let insert_all = move |db: &Connection| {
            // An import's batch touches most pages of every index, and should find them in memory.
            if count > 1000 {
                db.pragma_update(None, "cache_size", -40 * 1024)?;
            }
            let mut insert = db.prepare_cached(&insertion())?;
            links.iter().map(|link| row::write(&mut insert, link, None).map(or_conflict)).collect()
        };
        self.writer.write(insert_all).await.unwrap_or_else(|error| vec![Err(error); count])
    }

    async fn replace(&self, link: &Link, expected: i64) -> Result<()> {
        let link = link.clone();
        let replace = move |db: &Connection| {
            let Some(old) = find(db, &link.code)?.filter(|old| old.version == expected) else {
                return Ok(false);
            };
            let statement = if old.id == link.id {
                format!("UPDATE links SET ({COLUMNS}) = ({VALUES}) WHERE code = ?1")
            } else {
                db.execute("DELETE FROM links WHERE code = ?", [link.code.as_str()])?;
                insertion()
            };
            row::write(&mut db.prepare_cached(&statement)?, &link, Some(Time::now()))
        };
        or_conflict(self.writer.write(replace).await?)
    }

    async fn list(
        &self,
        shelf: &Shelf,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Vec<Link>> {
        let (query, values) = listing(shelf, before, limit);
        let list = move |db: &Connection| {
            db.prepare_cached(&query)?.query_map(params_from_iter(values), row::read)?.collect()
        };
        self.read(&self.queries, list).await
    }
}

fn find(db: &Connection, code: &Code) -> rusqlite::Result<Option<Link>> {
    let mut query = db.prepare_cached(&format!("SELECT {COLUMNS} FROM links WHERE code = ?"))?;
    query.query_row([code.as_str()], row::read).optional()
}

fn insertion() -> String {
    format!("INSERT INTO links ({COLUMNS}) VALUES ({VALUES}) ON CONFLICT (code) DO NOTHING")
}

pub(super) fn or_conflict(written: bool) -> Result<()> {
    written.then_some(()).ok_or(StoreError::Conflict)
}

fn listing(shelf: &Shelf, before: Option<&Position>, limit: usize) -> (String, Vec<Value>) {
    let text = |text: &str| Value::Text(text.to_owned());
    let (source, mut values) = match shelf {
        Shelf::All => ("links INDEXED BY links_by_age WHERE true", vec![]),
        Shelf::Owner(owner) => {
            ("links INDEXED BY links_by_owner WHERE owner = ?", vec![text(owner.as_str())])
        }
        Shelf::Tag(owner, tag) => (
            "links_by_tag CROSS JOIN links USING (code, owner, created_at)
             WHERE owner = ? AND tag = ?",
            vec![text(owner.as_str()), text(tag.as_str())],
        ),
        Shelf::Target(Some(owner), target) => (
            "links INDEXED BY links_by_target WHERE target_hash = ? AND owner = ?",
            vec![target.hash().into(), text(owner.as_str())],
        ),
        Shelf::Target(None, target) => {
            ("links INDEXED BY links_by_target WHERE target_hash = ?", vec![target.hash().into()])
        }
    };
    let (time, code) = before.map_or((i64::MAX, ""), |at| (at.time.millis(), at.code.as_str()));
    values.extend([time.into(), text(code), (limit as i64).into()]);
    let query = format!(
        "SELECT {COLUMNS} FROM {source} AND (created_at, code) < (?, ?)
         ORDER BY created_at DESC, code DESC LIMIT ?"
    );
    (query, values)
}

#[cfg(test)]
mod tests {
    use linklet_core::{Owner, Tag, Target};

    use super::*;

    #[test]
    fn every_shelf_is_read_in_order_from_an_index() {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(include_str!("schema.sql")).unwrap();
        let target = Target::from_stored("https://example.com/");
        for (shelf, index) in [
            (Shelf::All, "links_by_age ((created_at,code)<"),
            (Shelf::Owner(Owner::admin()), "links_by_owner (owner=? AND (created_at,code)<"),
            (Shelf::Tag(Owner::admin(), Tag::from_stored("t")), "tag=? AND (created_at,code)<"),
            (Shelf::Target(Some(Owner::admin()), target), "target_hash=? AND owner=? AND (created"),
        ] {
            let (query, values) = listing(&shelf, None, 10);
            let mut explain = db.prepare(&format!("EXPLAIN QUERY PLAN {query}")).unwrap();
            let steps = explain.query_map(params_from_iter(values), |row| row.get::<_, String>(3));
            let plan: String = steps.unwrap().map(Result::unwrap).collect();
            assert!(plan.contains(index), "{plan}");
            assert!(!plan.contains("SCAN") && !plan.contains("TEMP B-TREE"), "{plan}");
        }
    }
}
