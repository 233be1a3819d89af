//! Adds clicks to a link's totals and buckets in one transaction, and reads them back.

use std::{collections::HashMap, ops::RangeInclusive, time::Duration};

use async_trait::async_trait;
use linklet_core::{
    Digest, Lifetime, Time,
    event::ClickBatch,
    links::{Code, Link, LinkId},
    stats::{ClickSink, Day, NewClicks, Round, StatsStore, StoredBucket, Totals},
    store::Result,
};
use rusqlite::{Connection, params};

use super::{buckets, counts};
use crate::sqlite::{
    columns::{parsed, text},
    connections::{REPORT_DEADLINE, Sqlite},
    links::row,
};

#[async_trait]
impl ClickSink for Sqlite {
    async fn add_clicks(
        &self,
        clicks: Vec<NewClicks>,
        round: Round,
        keep: Option<Lifetime>,
    ) -> Result<()> {
        let add_all = move |db: &Connection| {
            for clicks in &clicks {
                if counts::add(db, clicks, round)? {
                    buckets::add(db, clicks, keep)?;
                }
            }
            Ok(())
        };
        self.writer.write(add_all).await
    }

    async fn visitor_secret(&self, day: Day, proposal: Digest) -> Result<Digest> {
        let agree = move |db: &Connection| {
            let values =
                params![day.number(), proposal.to_string(), day.secret_purge_time().millis()];
            db.execute("INSERT OR IGNORE INTO visitor_secrets VALUES (?, ?, ?)", values)?;
            let query = "SELECT secret FROM visitor_secrets WHERE day = ?";
            db.query_one(query, [day.number()], |row| parsed(text(row, 0)?))
        };
        self.writer.write(agree).await
    }

    async fn are_clicks_wanted(&self, now: Time) -> Result<bool> {
        let query = "SELECT 1 FROM clicks_wanted WHERE until > ?";
        self.read(&self.queries, move |db| db.prepare_cached(query)?.exists([now.millis()])).await
    }

    async fn hand_in_clicks(&self, batch: &ClickBatch) -> Result<()> {
        let row = [batch.id.clone(), serde_json::json!(batch).to_string()];
        self.writer
            .write(move |db| {
                db.execute("INSERT OR IGNORE INTO click_batches VALUES (?, ?)", row.clone())
                    .map(drop)
            })
            .await
    }
}

#[async_trait]
impl StatsStore for Sqlite {
    async fn totals(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, Option<Totals>>> {
        let ids = ids.to_vec();
        let find_all =
            move |db: &Connection| {
                let mut found = HashMap::new();
                for id in ids {
                    let Some(counts) = counts::find(db, id)? else { continue };
                    let whole = counts.zip(buckets::lists(db, id)?).map(|((it, _), lists)| {
                        Totals { clicks: it.clicks, bot_clicks: it.bot_clicks, lists }
                    });
                    found.insert(id, whole);
                }
                Ok(found)
            };
        self.read(&self.queries, find_all).await
    }

    async fn buckets(
        &self,
        ids: &[LinkId],
        days: RangeInclusive<Day>,
    ) -> Result<Vec<StoredBucket>> {
        let ids = ids.to_vec();
        self.read_within(REPORT_DEADLINE, &self.reports, move |db| buckets::read(db, &ids, &days))
            .await
    }

    async fn count_buckets(&self, ids: &[LinkId], days: RangeInclusive<Day>) -> Result<u64> {
        let ids = ids.to_vec();
        self.read_within(REPORT_DEADLINE, &self.reports, move |db| buckets::count(db, &ids, &days))
            .await
    }

    async fn links_clicked_since(&self, day: Day, limit: usize) -> Result<Option<Vec<Link>>> {
        let find = move |db: &Connection| {
            let mut query =
                db.prepare_cached("SELECT code FROM clicked WHERE last_day >= ? LIMIT ?")?;
            let codes = query.query_map(params![day.number(), limit as i64 + 1], |row| {
                text(row, 0).map(Code::from_stored)
            })?;
            let codes: Vec<_> = codes.collect::<rusqlite::Result<_>>()?;
            let links = codes.iter().filter_map(|code| row::find(db, code, row::read).transpose());
            (codes.len() <= limit).then(|| links.collect()).transpose()
        };
        self.read_within(LONG_REPORT_DEADLINE, &self.reports, find).await
    }

    async fn remove_counts(&self, ids: &[LinkId]) -> Result<()> {
        let ids =
            serde_json::json!(ids.iter().map(LinkId::to_string).collect::<Vec<_>>()).to_string();
        // Triggers on `stats` remove the buckets and the lists.
        let remove_all = move |db: &Connection| {
            ["stats", "visits"].into_iter().try_for_each(|table| {
                let delete =
                    format!("DELETE FROM {table} WHERE id IN (SELECT value FROM json_each(?))");
                db.execute(&delete, [&ids]).map(drop)
            })
        };
        self.writer.write(remove_all).await
    }

    async fn remove_buckets(&self, last: Day, now: Time) -> Result<bool> {
        const BATCH: u32 = 1000;
        let delete = "DELETE FROM buckets WHERE (id, day) IN (SELECT id, day FROM buckets
             INDEXED BY buckets_by_purge WHERE purge_at <= ? AND day <= ? LIMIT ?)";
        let remove =
            move |db: &Connection| db.execute(delete, params![now.millis(), last.number(), BATCH]);
        Ok(self.writer.write(remove).await? == BATCH as usize)
    }
}

/// For reading up to 100,000 links.
const LONG_REPORT_DEADLINE: Duration = Duration::from_secs(60);
