//! How many of a link's limited visits are spent. The count is a field of its statistics, so it is
//! removed with them and a redirector needs no further right.

use std::collections::HashMap;

use async_trait::async_trait;
use linklet_core::{
    Time,
    links::{LinkId, Spending, Ticket, VisitCount, VisitCounts},
    store::Result,
};
use mongodb::{
    bson::{Document, RawDocumentBuf, doc},
    options::FindOneAndUpdateOptions,
};
use serde::Deserialize;

use crate::{
    mongo::{
        connection::Mongo,
        driver::{
            query::{Query, find_and_update},
            timeouts::{READ_DEADLINE, WRITE_DEADLINE},
            values::decode,
        },
        stats::document::new_totals,
    },
    report::damaged,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Count {
    #[serde(rename = "_id")]
    id: String,
    #[serde(default)]
    visits_spent: u32,
    #[serde(default)]
    tickets: Vec<UsedTicket>,
}

#[derive(Deserialize)]
struct UsedTicket {
    id: i64,
    /// In milliseconds.
    at: i64,
}

#[async_trait]
impl VisitCounts for Mongo {
    /// One write with majority concern. If the driver sends it again after a failover, MongoDB answers
    /// as it did the first time.
    async fn spend_visits(&self, link: LinkId, spending: Spending) -> Result<VisitCount> {
        let (before, limit) = (or_zero("$visitsSpent"), i64::from(spending.limit));
        let is_recent = doc! { "$gt": ["$$this.at", spending.tickets_end().millis()] };
        let recent =
            doc! { "$filter": { "input": { "$ifNull": ["$tickets", []] }, "cond": is_recent } };

        let ticket = |it: &Ticket| doc! { "id": it.0, "at": spending.now.millis() };
        let given: Vec<_> = spending.tickets.iter().map(ticket).collect();
        let is_new = doc! { "$not": [{ "$in": ["$$this.id", "$tickets.id"] }] };
        let new = doc! { "$filter": { "input": given, "cond": is_new } };
        let admitted =
            doc! { "$slice": [&new, { "$max": [0, { "$subtract": [limit, &before] }] }] };
        let wanted = doc! { "$add": [&before, { "$size": new }, i64::from(spending.others)] };
        let spent = doc! {
            "visitsSpent": { "$max": [before, { "$min": [limit, wanted] }] },
            "tickets": { "$slice": [{ "$concatArrays": ["$tickets", admitted] }, -(Ticket::KEPT as i64)] },
        };
        self.set_visits(link, [doc! { "tickets": recent }, spent]).await
    }

    async fn import_visits(&self, link: LinkId, spent: u32) -> Result<()> {
        let brought = or_zero("$visitsImported");
        let imported = doc! { "$max": [&brought, i64::from(spent)] };
        let raised =
            doc! { "$add": [or_zero("$visitsSpent"), { "$subtract": [&imported, brought] }] };
        self.set_visits(link, [doc! { "visitsSpent": raised, "visitsImported": imported }])
            .await
            .map(drop)
    }

    async fn spent_visits(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, u32>> {
        let find = Query::by_ids(&self.db, "stats", ids).only("visitsSpent").all();
        let read = |raw: &RawDocumentBuf| {
            let Count { id, visits_spent, .. } = decode(raw)?;
            Ok((id.parse().map_err(damaged)?, visits_spent))
        };
        self.visits.run(READ_DEADLINE, find).await?.iter().map(read).collect()
    }
}

impl Mongo {
    /// Sets each of `steps` in turn, in one write, and gives the count as it was before.
    async fn set_visits(
        &self,
        link: LinkId,
        steps: impl IntoIterator<Item = Document>,
    ) -> Result<VisitCount> {
        let mut if_new = new_totals();
        if_new.insert("tally", doc! { "$literal": {} });
        let mut update = vec![doc! { "$replaceWith": { "$mergeObjects": [if_new, "$$ROOT"] } }];
        update.extend(steps.into_iter().map(|fields| doc! { "$set": fields }));
        let options = FindOneAndUpdateOptions::builder()
            .upsert(true)
            .projection(doc! { "visitsSpent": 1, "tickets": 1 });
        let filter = doc! { "_id": link.to_string() };
        let write =
            find_and_update(self.db.collection("stats"), filter, update.into(), options.build());
        let Some(before) = self.visits.run(WRITE_DEADLINE, write).await? else {
            return Ok(VisitCount::default());
        };
        let Count { visits_spent, tickets, .. } = decode(&before)?;
        let tickets = tickets.iter().map(|it| (Ticket(it.id), Time::from_millis(it.at)));
        Ok(VisitCount { spent: visits_spent, tickets: tickets.collect() })
    }
}

fn or_zero(field: &str) -> Document {
    doc! { "$ifNull": [field, 0i64] }
}
