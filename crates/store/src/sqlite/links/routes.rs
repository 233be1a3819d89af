//! What a redirector reads from SQLite: single routes, and the changes.

use async_trait::async_trait;
use linklet_core::{
    Time,
    links::{ChangedRoutes, Code, Position, Route, Routes},
    store::Result,
};
use rusqlite::{Connection, params};

use super::row::{self, COLUMNS};
use crate::{report::route_of, sqlite::connections::Sqlite};

#[async_trait]
impl Routes for Sqlite {
    async fn route(&self, code: &Code) -> Result<Option<Route>> {
        let code = code.clone();
        self.read(&self.lookups, move |db| row::find(db, &code, row::read_for_visit))
            .await?
            .as_ref()
            .map(route_of)
            .transpose()
    }

    async fn changes(&self, after: &Position, limit: usize) -> Result<ChangedRoutes> {
        let after = after.clone();
        let query = move |db: &Connection| {
            let mut query = db.prepare_cached(&format!(
                "SELECT {COLUMNS} FROM links WHERE changed_at IS NOT NULL
                 AND (changed_at, code) > (?, ?) ORDER BY changed_at, code LIMIT ?"
            ))?;
            let values = params![after.time.millis(), after.code.as_str(), limit as i64];
            let changes = query.query_map(values, |row| {
                let link = row::read_for_visit(db, row)?;
                Ok((
                    Position { time: row::changed_at(row)?, code: link.code.clone() },
                    link.route(),
                ))
            });
            changes?.collect()
        };
        Ok(ChangedRoutes { items: self.read(&self.queries, query).await?, partial: false })
    }

    async fn clock(&self) -> Result<Time> {
        Ok(Time::now())
    }

    async fn committed_until(&self) -> Result<Time> {
        Ok(Time::now())
    }
}
