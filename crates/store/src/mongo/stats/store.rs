//! Adds clicks to a link's totals and buckets, and reads them back.

use std::{collections::HashMap, ops::RangeInclusive, time::Duration};

use async_trait::async_trait;
use linklet_core::{
    Digest, Lifetime, Time,
    event::ClickBatch,
    links::{Link, LinkId},
    stats::{ClickSink, Day, NewClicks, Round, StatsStore, StoredBucket, Totals},
    store::Result,
};
use mongodb::{
    bson::{Document, RawDocument, RawDocumentBuf, doc},
    options::{FindOneAndUpdateOptions, ReturnDocument::After},
};

use super::{
    document::{read_bucket, read_totals},
    writes,
};
use crate::{
    mongo::{
        connection::Mongo,
        driver::{
            failure::failure,
            query::{Query, find_and_update},
            timeouts::{READ_DEADLINE, REPORT_DEADLINE, REPORT_MAX_TIME, WRITE_DEADLINE},
            values::date,
        },
        history::click_batches,
        links::document::read,
    },
    report::{damaged, damaged_record},
};

/// This many of the largest updates still fit in one command.
const UPDATES_PER_COMMAND: usize = 100;
const LINKS_PER_QUERY: usize = 10_000;
/// For reading up to 100,000 links.
const LONG_REPORT_DEADLINE: Duration = Duration::from_secs(60);

#[async_trait]
impl ClickSink for Mongo {
    async fn add_clicks(
        &self,
        clicks: Vec<NewClicks>,
        round: Round,
        keep: Option<Lifetime>,
    ) -> Result<()> {
        let updates: Vec<_> =
            clicks.iter().flat_map(|it| writes::updates(it, round, keep)).collect();
        for updates in updates.chunks(UPDATES_PER_COMMAND) {
            let apply = writes::apply(self.db.clone(), updates.to_vec(), round);
            self.clicks.run(WRITE_DEADLINE, apply).await?;
        }
        Ok(())
    }

    async fn visitor_secret(&self, day: Day, proposal: Digest) -> Result<Digest> {
        let if_new =
            doc! { "secret": proposal.to_string(), "purgeAt": date(day.secret_purge_time()) };
        let (filter, update) =
            (doc! { "_id": format!("secret:{day}") }, doc! { "$setOnInsert": if_new });
        let options =
            FindOneAndUpdateOptions::builder().upsert(true).return_document(After).build();
        let write = find_and_update(self.db.collection("stats"), filter, update.into(), options);
        let held = self.clicks.run(WRITE_DEADLINE, write).await?.unwrap_or_default();
        held.get_str("secret").map_err(damaged)?.parse().map_err(damaged)
    }

    async fn are_clicks_wanted(&self, now: Time) -> Result<bool> {
        self.clicks.run(READ_DEADLINE, click_batches::are_wanted(self.db.clone(), now)).await
    }

    async fn hand_in_clicks(&self, batch: &ClickBatch) -> Result<()> {
        self.clicks.run(WRITE_DEADLINE, click_batches::insert(self.db.clone(), batch.clone())).await
    }
}

#[async_trait]
impl StatsStore for Mongo {
    async fn totals(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, Option<Totals>>> {
        let found =
            self.queries.run(READ_DEADLINE, Query::by_ids(&self.db, "stats", ids).all()).await?;
        let read = |raw: &RawDocumentBuf| {
            Some((raw.get_str("_id").ok()?.parse().ok()?, reported(raw, read_totals(raw))))
        };
        Ok(found.iter().filter_map(read).collect())
    }

    async fn buckets(
        &self,
        ids: &[LinkId],
        days: RangeInclusive<Day>,
    ) -> Result<Vec<StoredBucket>> {
        let find = Query::new(&self.db, "stats", in_range(ids, &days)).max_time(REPORT_MAX_TIME);
        let read = |raw: &RawDocumentBuf| {
            let (id, day) = (raw.get_str("link").ok()?.parse().ok()?, raw.get_i32("day").ok()?);
            Some((id, Day::from_number(day), reported(raw, read_bucket(raw))))
        };
        Ok(self.reports.run(REPORT_DEADLINE, find.all()).await?.iter().filter_map(read).collect())
    }

    async fn count_buckets(&self, ids: &[LinkId], days: RangeInclusive<Day>) -> Result<u64> {
        let (stats, filter) = (self.db.collection::<Document>("stats"), in_range(ids, &days));
        let count = async move {
            stats.count_documents(filter).max_time(REPORT_MAX_TIME).await.map_err(failure)
        };
        self.reports.run(REPORT_DEADLINE, count).await
    }

    async fn links_clicked_since(&self, day: Day, limit: usize) -> Result<Option<Vec<Link>>> {
        let db = self.db.clone();
        let find = async move {
            let clicked = Query::new(&db, "stats", doc! { "lastDay": { "$gte": day.number() } });
            let clicked =
                clicked.only("code").limit(limit + 1).max_time(REPORT_MAX_TIME).all().await?;
            if clicked.len() > limit {
                return Ok(None);
            }
            let mut links = Vec::new();
            for some in clicked.chunks(LINKS_PER_QUERY) {
                let query =
                    Query::by_ids(&db, "links", some.iter().flat_map(|it| it.get_str("code")));
                links
                    .extend(query.max_time(REPORT_MAX_TIME).all().await?.iter().map(|it| read(it)));
            }
            Ok(Some(links))
        };
        self.reports.run(LONG_REPORT_DEADLINE, find).await
    }

    async fn remove_counts(&self, ids: &[LinkId]) -> Result<()> {
        let ids: Vec<_> = ids.iter().map(LinkId::to_string).collect();
        let filter = doc! { "$or": [{ "_id": { "$in": &ids } }, { "link": { "$in": &ids } }] };
        self.remove_matching("stats", filter, ids.len()).await
    }

    async fn remove_buckets(&self, last: Day, now: Time) -> Result<bool> {
        const BATCH: usize = 500;
        let is_due = doc! { "purgeAt": { "$lte": date(now) }, "day": { "$lte": last.number(), "$exists": true } };
        let find = Query::new(&self.db, "stats", is_due).index("buckets_by_purge").only("_id");
        let due = self
            .reports
            .run(REPORT_DEADLINE, find.limit(BATCH).max_time(REPORT_MAX_TIME).all())
            .await?;
        let ids: Vec<_> = due.iter().flat_map(|it| it.get_str("_id")).collect();
        self.remove_matching("stats", doc! { "_id": { "$in": &ids } }, ids.len()).await?;
        Ok(ids.len() == BATCH)
    }
}

fn in_range(ids: &[LinkId], days: &RangeInclusive<Day>) -> Document {
    doc! {
        "link": { "$in": ids.iter().map(LinkId::to_string).collect::<Vec<_>>() },
        "day": { "$gte": days.start().number(), "$lte": days.end().number() },
    }
}

fn reported<T>(raw: &RawDocument, read: Option<T>) -> Option<T> {
    if read.is_none() {
        damaged_record(
            "stats",
            raw.get_str("_id").unwrap_or_default(),
            "its counts are not numbers",
        );
    }
    read
}
