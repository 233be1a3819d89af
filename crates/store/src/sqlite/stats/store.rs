//! Keeps packs of clicks, adds clicks to a link's totals and days in one transaction, and reads them back.

use std::{
    collections::HashMap,
    ops::{Range, RangeInclusive},
};

use async_trait::async_trait;
use linklet_core::{
    Digest, Lifetime, OwnerHash, Time,
    event::ClickBatch,
    links::{Code, LinkId},
    stats::{
        ClickSink, Day, FoldMark, NewClicks, Quarters, StatsStore, Stored, StoredBucket, Totals,
    },
    store::Result,
};
use rusqlite::{Connection, Row, params};

use super::{buckets, counts};
use crate::sqlite::{
    columns::{parsed, text},
    connections::{REPORT_DEADLINE, Sqlite},
};

/// For a list in JSON.
const IN_LIST: &str = "IN (SELECT value FROM json_each(?))";

#[async_trait]
impl ClickSink for Sqlite {
    async fn add_packs(&self, packs: Vec<(String, Vec<u8>)>) -> Result<()> {
        let add_all = move |db: &Connection| {
            let mut insert = db.prepare_cached("INSERT OR IGNORE INTO packs VALUES (?, ?)")?;
            packs.iter().try_for_each(|(name, bytes)| insert.execute((name, bytes)).map(drop))
        };
        self.writer.write(add_all).await
    }

    async fn pack_names(&self, names: Range<String>, limit: usize) -> Result<Vec<String>> {
        let find = move |db: &Connection| {
            let query = "SELECT name FROM packs WHERE name >= ? AND name < ? ORDER BY name LIMIT ?";
            let range = (names.start, names.end, limit as i64);
            db.prepare_cached(query)?.query_map(range, |row| row.get(0))?.collect()
        };
        self.read(&self.queries, find).await
    }

    async fn packs(&self, names: &[String]) -> Result<HashMap<String, Vec<u8>>> {
        let names = serde_json::json!(names).to_string();
        let find = move |db: &Connection| {
            let query = format!("SELECT name, bytes FROM packs WHERE name {IN_LIST}");
            db.prepare_cached(&query)?.query_map([names], |row| row.try_into())?.collect()
        };
        self.read_within(REPORT_DEADLINE, &self.lists, find).await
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
    async fn remove_packs(&self, names: &[String]) -> Result<()> {
        let names = serde_json::json!(names).to_string();
        let delete = format!("DELETE FROM packs WHERE name {IN_LIST}");
        self.writer.write(move |db| db.execute(&delete, [&names]).map(drop)).await
    }

    async fn add_clicks(&self, mut clicks: Vec<NewClicks>, keep: Option<Lifetime>) -> Result<()> {
        // In the order of the keys, so that a page that has left the cache is not read and written again.
        clicks.sort_by_cached_key(|it| it.id.to_string());
        let add_all = move |db: &Connection| {
            for clicks in &clicks {
                if let Some(added) = counts::add(db, clicks)? {
                    buckets::add(db, clicks, &added.lists, keep)?;
                }
            }
            Ok(())
        };
        self.writer.write(add_all).await
    }

    async fn totals(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, Option<Stored<Totals>>>> {
        let ids = ids.to_vec();
        let find_all = move |db: &Connection| {
            let (_at_one_moment, mut found) = (db.unchecked_transaction()?, HashMap::new());
            for id in ids {
                let Some(counts) = counts::find(db, id)? else { continue };
                let whole = counts.zip(buckets::lists(db, id)?).map(|((tally, _), lists)| Stored {
                    value: Totals { clicks: tally.clicks, bot_clicks: tally.bot_clicks, lists },
                    folded: FoldMark(tally.folded),
                });
                found.insert(id, whole);
            }
            Ok(found)
        };
        self.read(&self.lists, find_all).await
    }

    async fn buckets(
        &self,
        ids: &[LinkId],
        days: RangeInclusive<Day>,
    ) -> Result<Vec<StoredBucket>> {
        let ids = ids.to_vec();
        let find_all = move |db: &Connection| {
            let (_at_one_moment, mut found) = (db.unchecked_transaction()?, Vec::new());
            for id in ids {
                let folded = fold_mark(db, id)?;
                let stored =
                    |(day, it): (_, Option<_>)| (id, day, it.map(|value| Stored { value, folded }));
                found.extend(buckets::read(db, id, &days)?.into_iter().map(stored));
            }
            Ok(found)
        };
        self.read_within(REPORT_DEADLINE, &self.reports, find_all).await
    }

    async fn count_buckets(&self, ids: &[LinkId], days: RangeInclusive<Day>) -> Result<u64> {
        let ids = ids.to_vec();
        self.read_within(REPORT_DEADLINE, &self.reports, move |db| buckets::count(db, &ids, &days))
            .await
    }

    async fn quarters(
        &self,
        ids: &[LinkId],
        days: RangeInclusive<Day>,
    ) -> Result<Vec<(LinkId, Day, Stored<Quarters>)>> {
        let ids = ids.to_vec();
        let find_all = move |db: &Connection| {
            let (_at_one_moment, mut found) = (db.unchecked_transaction()?, Vec::new());
            for id in ids {
                let folded = fold_mark(db, id)?;
                for day in buckets::days(db, id, &days)? {
                    let [own, imported] = buckets::packed_quarters(db, id, day)?;
                    found.push((
                        id,
                        day,
                        Stored { value: Quarters::of_packed([&own[..], &imported]), folded },
                    ));
                }
            }
            Ok(found)
        };
        self.read_within(REPORT_DEADLINE, &self.reports, find_all).await
    }

    async fn clicked_since(
        &self,
        owners: Option<&[OwnerHash]>,
        day: Day,
        limit: usize,
    ) -> Result<Vec<Code>> {
        let query = match owners {
            None => "SELECT code FROM clicked WHERE last_day >= ? LIMIT ?".to_owned(),
            Some(owners) => format!(
                "SELECT code FROM clicked_owners CROSS JOIN clicked USING (id)
                 WHERE owner IN (-1{}) AND clicked_owners.last_day >= ? LIMIT ?",
                owners.iter().map(|it| format!(", {}", it.0)).collect::<String>()
            ),
        };
        let find = move |db: &Connection| {
            let code = |row: &Row| text(row, 0).map(Code::from_stored);
            db.prepare(&query)?.query_map((day.number(), limit as i64), code)?.collect()
        };
        self.read_within(REPORT_DEADLINE, &self.reports, find).await
    }

    async fn remove_counts(&self, ids: &[LinkId]) -> Result<()> {
        let ids =
            serde_json::json!(ids.iter().map(LinkId::to_string).collect::<Vec<_>>()).to_string();
        // Triggers on `stats` remove the buckets and the lists.
        let remove_all = move |db: &Connection| {
            ["stats", "visits"].into_iter().try_for_each(|table| {
                db.execute(&format!("DELETE FROM {table} WHERE id {IN_LIST}"), [&ids]).map(drop)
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

fn fold_mark(db: &Connection, id: LinkId) -> rusqlite::Result<FoldMark> {
    Ok(FoldMark(counts::find(db, id)?.flatten().map_or(0, |it| it.0.folded)))
}
