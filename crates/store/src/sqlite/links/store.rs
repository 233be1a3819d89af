//! What a shortener reads and writes of links in SQLite.

use async_trait::async_trait;
use linklet_core::{
    Host, Owner, Tag, Time,
    event::Event,
    links::{Code, Link, LinkStore, Position, Replacement, Scope},
    store::{Part, Result},
};
use rusqlite::{Connection, OptionalExtension, Row, params, params_from_iter, types::Value};

use super::row::{self, COLUMNS, VALUES};
use crate::sqlite::{connections::Sqlite, failure::or_conflict, history::log_if};

#[async_trait]
impl LinkStore for Sqlite {
    async fn link(&self, code: &Code) -> Result<Option<Link>> {
        let code = code.clone();
        self.read(&self.queries, move |db| row::find(db, &code, row::read)).await
    }

    async fn links(&self, codes: &[Code]) -> Result<Part<Link>> {
        let (readers, codes) =
            (if codes.len() > 1 { &self.lists } else { &self.queries }, codes.to_vec());
        self.read(readers, move |db| {
            Part::read(
                codes.iter().filter_map(|code| row::find(db, code, row::read).transpose()),
                usize::MAX,
            )
        })
        .await
    }

    async fn outlines(&self, codes: &[Code]) -> Result<Vec<Link>> {
        let codes = codes.to_vec();
        self.read(&self.queries, move |db| {
            codes
                .iter()
                .filter_map(|code| row::find(db, code, row::read_outline).transpose())
                .collect()
        })
        .await
    }

    async fn insert(&self, links: Vec<(Link, Option<Event>)>) -> Vec<Result<()>> {
        let count = links.len();
        let insert_all = move |db: &Connection| {
            make_room(db, count)?;
            let mut insert = db.prepare_cached(&insertion())?;
            links
                .iter()
                .map(|(link, event)| {
                    log_if(row::write(db, &mut insert, link, None)?, db, event).map(or_conflict)
                })
                .collect()
        };
        self.writer.write(insert_all).await.unwrap_or_else(|error| vec![Err(error); count])
    }

    async fn replace(&self, replacements: Vec<Replacement>) -> Vec<Result<()>> {
        let count = replacements.len();
        let replace_all = move |db: &Connection| {
            make_room(db, count)?;
            replacements.iter().map(|it| replace(db, it).map(or_conflict)).collect()
        };
        self.writer.write(replace_all).await.unwrap_or_else(|error| vec![Err(error); count])
    }

    async fn links_due(
        &self,
        after: &Position,
        now: Time,
        limit: usize,
    ) -> Result<Part<(Position, Link)>> {
        let after = after.clone();
        let find = move |db: &Connection| {
            let mut query = db.prepare_cached(&format!(
                "SELECT {COLUMNS} FROM links INDEXED BY links_by_purge
                 WHERE purge_at BETWEEN ?1 AND ?3 AND (purge_at, code) > (?1, ?2)
                 ORDER BY purge_at, code LIMIT ?4"
            ))?;
            let values =
                params![after.time.millis(), after.code.as_str(), now.millis(), limit as i64];
            let due = query.query_map(values, |it| {
                let link = row::read(db, it)?;
                Ok((Position { time: row::purge_at(it)?, code: link.code.clone() }, link))
            });
            Part::read(due?, limit)
        };
        self.read(&self.lists, find).await
    }

    async fn remove(&self, links: &[Link]) -> Result<()> {
        let links: Vec<_> =
            links.iter().map(|link| (link.code.to_string(), link.version)).collect();
        let remove_all = move |db: &Connection| {
            let mut delete =
                db.prepare_cached("DELETE FROM links WHERE code = ? AND version = ?")?;
            links
                .iter()
                .try_for_each(|(code, version)| delete.execute(params![code, version]).map(drop))
        };
        self.writer.write(remove_all).await
    }

    async fn list(
        &self,
        scope: &Scope,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Part<Link>> {
        let (query, values) = listing(scope, before, limit);
        let list = move |db: &Connection| {
            let mut query = db.prepare_cached(&query)?;
            Part::read(query.query_map(params_from_iter(values), |it| row::read(db, it))?, limit)
        };
        self.read(&self.lists, list).await
    }

    async fn links_on(
        &self,
        domain: Option<&Host>,
        after: &Code,
        limit: usize,
    ) -> Result<Part<Link>> {
        let (domain, after) = (domain.map(Host::to_string), after.to_string());
        let source = match domain {
            Some(_) => "links_by_domain CROSS JOIN links USING (code) WHERE domain = ?",
            None => "links WHERE ? IS NULL",
        };
        let list = move |db: &Connection| {
            let mut query = db.prepare_cached(&format!(
                "SELECT {COLUMNS} FROM {source} AND code > ? ORDER BY code LIMIT ?"
            ))?;
            Part::read(
                query.query_map(params![domain, after, limit as i64], |it| row::read(db, it))?,
                limit,
            )
        };
        self.read(&self.lists, list).await
    }

    async fn outlines_starting_with(
        &self,
        prefixes: &[String],
        domain: Option<&Host>,
        limit: usize,
    ) -> Result<Vec<Link>> {
        let prefixes = serde_json::json!(prefixes).to_string();
        let domain = domain.map(Host::to_string).unwrap_or_default();
        let find = move |db: &Connection| {
            let mut query = db.prepare_cached(&format!(
                "SELECT {COLUMNS} FROM (SELECT value AS prefix FROM json_each(?)) CROSS JOIN links
                 WHERE code >= prefix AND code < prefix || char(0x10FFFF)
                 AND substr(code, instr(code || '@', '@') + 1) = ? LIMIT ?"
            ))?;
            query
                .query_map(params![prefixes, domain, limit as i64], |it| row::read_outline(db, it))?
                .collect()
        };
        self.read(&self.queries, find).await
    }

    /// An event is logged in the transaction of its change.
    async fn log_events(&self) -> Result<()> {
        Ok(())
    }

    async fn tag_starting_with(&self, owner: &Owner, prefixes: &[String]) -> Result<Option<Tag>> {
        let (owner, prefixes) = (owner.to_string(), serde_json::json!(prefixes).to_string());
        let find = move |db: &Connection| {
            let mut query = db.prepare_cached(
                "SELECT tag FROM json_each(?) CROSS JOIN links_by_tag
                 WHERE owner = ? AND tag >= value AND tag < value || char(0x10FFFF) LIMIT 1",
            )?;
            query.query_row([prefixes, owner], |row| row.get::<_, String>(0)).optional()
        };
        Ok(self.read(&self.queries, find).await?.as_deref().map(Tag::from_stored))
    }
}

/// Each link of a batch touches several pages of indexes. Those that do not fit into the cache would be
/// written before the commit, and perhaps read and written again.
fn make_room(db: &Connection, links: usize) -> rusqlite::Result<()> {
    if links >= 100 { db.pragma_update(None, "cache_size", -40 * 1024) } else { Ok(()) }
}

/// Whether the expected version was there to be replaced.
fn replace(db: &Connection, replacement: &Replacement) -> rusqlite::Result<bool> {
    let Replacement { link, old: expected, concerns_visitors, event } = replacement;
    let read =
        |db: &Connection, it: &Row| Ok((row::read_for_visit(db, it)?, row::changed_at(it).ok()));
    let found = row::find(db, &link.code, read)?.filter(|(old, _)| old.version == expected.version);
    let Some((old, changed_at)) = found else { return Ok(false) };
    if !old.all_requirements().is_empty() {
        db.execute("DELETE FROM policies WHERE code = ?", [link.code.as_str()])?;
    }
    let statement = if (old.id, old.created_at) == (link.id, link.created_at) {
        let key = params![old.created_at.millis(), old.code.as_str()];
        if link.created_by.is_none() && expected.created_by.is_some() {
            db.execute("DELETE FROM creators WHERE created_at = ? AND code = ?", key)?;
        }
        if link.names.is_empty() && !expected.names.is_empty() {
            db.execute("DELETE FROM names WHERE created_at = ? AND code = ?", key)?;
        }
        if link.baselines.is_none() {
            db.prepare_cached("DELETE FROM baselines WHERE created_at = ? AND code = ?")?
                .execute(key)?;
        }
        // Without the code, since SQLite rewrites the index entries of every column that is set.
        let (columns, values) =
            (COLUMNS.trim_start_matches("code, "), VALUES.trim_start_matches("?1, "));
        format!("UPDATE links SET ({columns}) = ({values}) WHERE code = ?1")
    } else {
        db.execute("DELETE FROM links WHERE code = ?", [link.code.as_str()])?;
        insertion()
    };
    let changed_at = if *concerns_visitors { Some(Time::now()) } else { changed_at };
    log_if(row::write(db, &mut db.prepare_cached(&statement)?, link, changed_at)?, db, event)
}

fn insertion() -> String {
    format!("INSERT INTO links ({COLUMNS}) VALUES ({VALUES}) ON CONFLICT (code) DO NOTHING")
}

fn listing(scope: &Scope, before: Option<&Position>, limit: usize) -> (String, Vec<Value>) {
    let text = |text: &str| Value::Text(text.to_owned());
    let (source, mut values) = match scope {
        Scope::All => ("links INDEXED BY links_by_age WHERE true", vec![]),
        Scope::Internal => {
            ("internal_links CROSS JOIN links USING (code, created_at) WHERE true", vec![])
        }
        Scope::Owner(owner) => {
            ("links INDEXED BY links_by_owner WHERE owner = ?", vec![text(owner.as_str())])
        }
        Scope::Tag(owner, tag) => (
            "links_by_tag CROSS JOIN links USING (code, owner, created_at)
             WHERE owner = ? AND tag = ?",
            vec![text(owner.as_str()), text(tag.as_str())],
        ),
        Scope::Target(Some(owner), target) => (
            "links INDEXED BY links_by_target WHERE target_hash = ? AND owner = ?",
            vec![target.hash().into(), text(owner.as_str())],
        ),
        Scope::Target(None, target) => {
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
    use linklet_core::Target;

    use super::*;

    #[test]
    fn every_scope_is_read_in_order_from_an_index() {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(include_str!("../migrations/1.sql")).unwrap();
        db.execute_batch(include_str!("../migrations/10.sql")).unwrap();
        let target = Target::from_stored("https://example.com/");
        for (scope, index) in [
            (Scope::All, "links_by_age ((created_at,code)<"),
            (Scope::Internal, "internal_links USING PRIMARY KEY ((created_at,code)<"),
            (Scope::Owner(Owner::admin()), "links_by_owner (owner=? AND (created_at,code)<"),
            (Scope::Tag(Owner::admin(), Tag::from_stored("t")), "tag=? AND (created_at,code)<"),
            (Scope::Target(Some(Owner::admin()), target), "target_hash=? AND owner=? AND (created"),
        ] {
            let (query, values) = listing(&scope, None, 10);
            let mut explain = db.prepare(&format!("EXPLAIN QUERY PLAN {query}")).unwrap();
            let steps = explain.query_map(params_from_iter(values), |row| row.get::<_, String>(3));
            let plan: String = steps.unwrap().map(Result::unwrap).collect();
            assert!(plan.contains(index), "{plan}");
            assert!(!plan.contains("SCAN") && !plan.contains("TEMP B-TREE"), "{plan}");
        }
    }
}
