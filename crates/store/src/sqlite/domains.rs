//! Domains in SQLite.

use async_trait::async_trait;
use linklet_core::{
    Host,
    domains::{DomainList, DomainReader, DomainStore},
    event::Event,
    store::Result,
};
use rusqlite::{Connection, OptionalExtension, params};

use super::{connections::Sqlite, failure::or_conflict, history::log_if};
use crate::report::damaged;

#[async_trait]
impl DomainReader for Sqlite {
    async fn domains_after(&self, known: i64) -> Result<Option<DomainList>> {
        let read = move |db: &Connection| -> rusqlite::Result<Option<(i64, String)>> {
            let mut query =
                db.prepare_cached("SELECT version, list FROM domains WHERE version > ?")?;
            query.query_row([known], |row| row.try_into()).optional()
        };
        let found = self.read(&self.queries, read).await?;
        found
            .map(|(version, json)| DomainList::from_json(version, &json).map_err(damaged))
            .transpose()
    }
}

#[async_trait]
impl DomainStore for Sqlite {
    async fn replace_domains(
        &self,
        domains: &DomainList,
        expected: i64,
        event: Option<Event>,
    ) -> Result<()> {
        let (version, json) = (domains.version, domains.to_json());
        let write = move |db: &Connection| {
            let update = "UPDATE domains SET version = ?, list = ? WHERE version = ?";
            log_if(db.execute(update, params![version, json, expected])? > 0, db, &event)
        };
        or_conflict(self.writer.write(write).await?)
    }

    async fn has_links_on(&self, domain: &Host) -> Result<bool> {
        let domain = domain.to_string();
        let find = move |db: &Connection| {
            let mut query = db.prepare_cached(
                "SELECT 1 FROM links_by_domain CROSS JOIN links USING (code)
                 WHERE domain = ? AND deleted_at IS NULL",
            )?;
            query.exists([domain])
        };
        self.read(&self.queries, find).await
    }
}
