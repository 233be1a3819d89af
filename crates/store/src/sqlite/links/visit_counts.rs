//! How many of a link's limited visits are spent.

use std::collections::HashMap;

use async_trait::async_trait;
use linklet_core::{
    links::{LinkId, Spending, VisitCount, VisitCounts},
    store::Result,
};
use rusqlite::{Connection, OptionalExtension, params};

use crate::sqlite::{columns::time, connections::Sqlite};

#[async_trait]
impl VisitCounts for Sqlite {
    async fn spend_visits(&self, id: LinkId, spending: Spending) -> Result<VisitCount> {
        let spend = move |db: &Connection| {
            let mut before = VisitCount { spent: spent(db, id)?.unwrap_or(0), tickets: Vec::new() };
            let id = id.to_string();
            let mut find =
                db.prepare_cached("SELECT used_at FROM tickets WHERE id = ? AND ticket = ?")?;
            for &ticket in &spending.tickets {
                let used_at =
                    find.query_row(params![id, ticket.0], |row| time(row, 0)).optional()?;
                before.tickets.extend(used_at.map(|at| (ticket, at)));
            }
            let mut after = before.clone();
            spending.apply(&mut after);
            let mut keep = db.prepare_cached("INSERT OR REPLACE INTO tickets VALUES (?, ?, ?)")?;
            for (ticket, used_at) in after.tickets {
                keep.execute(params![id, ticket.0, used_at.millis()])?;
            }
            let mut write = db.prepare_cached("INSERT OR REPLACE INTO visits VALUES (?, ?)")?;
            write.execute(params![id, after.spent]).map(|_| before)
        };
        self.writer.write(spend).await
    }

    async fn import_visits(&self, id: LinkId, spent: u32) -> Result<()> {
        let raise = move |db: &Connection| {
            let mut add = db.prepare_cached(
                "INSERT INTO visits
                 VALUES (?1, max(0, ?2 - ifnull((SELECT spent FROM imported_visits WHERE id = ?1), 0)))
                 ON CONFLICT DO UPDATE SET spent = spent + excluded.spent",
            )?;
            let mut note = db.prepare_cached(
                "INSERT INTO imported_visits VALUES (?1, ?2)
                 ON CONFLICT DO UPDATE SET spent = max(spent, ?2)",
            )?;
            let values = params![id.to_string(), spent];
            add.execute(values).and_then(|_| note.execute(values)).map(drop)
        };
        self.writer.write(raise).await
    }

    async fn spent_visits(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, u32>> {
        let ids = ids.to_vec();
        let find_all = move |db: &Connection| {
            ids.into_iter().map(|id| Ok((id, spent(db, id)?.unwrap_or(0)))).collect()
        };
        self.read(&self.queries, find_all).await
    }
}

fn spent(db: &Connection, id: LinkId) -> rusqlite::Result<Option<u32>> {
    let mut query = db.prepare_cached("SELECT spent FROM visits WHERE id = ?")?;
    query.query_row([id.to_string()], |row| row.get(0)).optional()
}
