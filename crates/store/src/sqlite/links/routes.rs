//! What a redirector reads from SQLite: single routes, and the changes.

use async_trait::async_trait;
use linklet_core::{
    Time,
    links::{ChangedRoutes, Code, Position, Route, Routes},
    store::{Part, Result},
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

    async fn routes(&self, codes: &[Code]) -> Result<Vec<(Code, Route)>> {
        let codes = codes.to_vec();
        let find_all = move |db: &Connection| {
            let find = |code| row::find(db, code, row::read_for_visit).transpose();
            Part::read(codes.iter().filter_map(find), usize::MAX)
        };
        let links = self.read(&self.queries, find_all).await?.items;
        Ok(links
            .into_iter()
            .filter_map(|link| Some((link.code.clone(), route_of(&link).ok()?)))
            .collect())
    }

    async fn changes(&self, after: &Position, until: Time, limit: usize) -> Result<ChangedRoutes> {
        let after = after.clone();
        let query = move |db: &Connection| {
            let mut query = db.prepare_cached(&format!(
                "SELECT {COLUMNS} FROM links WHERE changed_at IS NOT NULL
                 AND (changed_at, code) > (?, ?) AND changed_at < ? ORDER BY changed_at, code LIMIT ?"
            ))?;
            let values =
                params![after.time.millis(), after.code.as_str(), until.millis(), limit as i64];
            let changes = query.query_map(values, |row| {
                let link = row::read_for_visit(db, row)?;
                Ok((
                    Position { time: row::changed_at(row)?, code: link.code.clone() },
                    link.route(),
                ))
            });
            Part::read(changes?, limit)
        };
        let changes = self.read(&self.queries, query).await?;
        // A change gets its time while it holds the one lock for writing.
        Ok(ChangedRoutes { changes, partial: false, in_order: true })
    }

    async fn clock(&self) -> Result<Time> {
        Ok(Time::now())
    }

    async fn committed_until(&self) -> Result<Time> {
        Ok(Time::now())
    }
}
