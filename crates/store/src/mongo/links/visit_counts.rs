//! How many of a link's limited visits are spent. The count is a field of its statistics, so it is
//! removed with them and a redirector needs no further right.

use std::collections::HashMap;

use async_trait::async_trait;
use linklet_core::{
    links::{LinkId, VisitCounts},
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
}

#[async_trait]
impl VisitCounts for Mongo {
    /// One write with majority concern. If the driver sends it again after a failover, MongoDB answers
    /// as it did the first time.
    async fn spend_visits(&self, link: LinkId, wanted: u32, limit: u32) -> Result<u32> {
        let before = or_zero("$visitsSpent");
        let raised = doc! { "$min": [i64::from(limit), { "$add": [&before, i64::from(wanted)] }] };
        self.set_visits(link, doc! { "visitsSpent": { "$max": [before, raised] } }).await
    }

    async fn import_visits(&self, link: LinkId, spent: u32) -> Result<()> {
        let brought = or_zero("$visitsImported");
        let imported = doc! { "$max": [&brought, i64::from(spent)] };
        let raised =
            doc! { "$add": [or_zero("$visitsSpent"), { "$subtract": [&imported, brought] }] };
        self.set_visits(link, doc! { "visitsSpent": raised, "visitsImported": imported })
            .await
            .map(drop)
    }

    async fn spent_visits(&self, ids: &[LinkId]) -> Result<HashMap<LinkId, u32>> {
        let find = Query::by_ids(&self.db, "stats", ids).only("visitsSpent").all();
        let read = |raw: &RawDocumentBuf| {
            let Count { id, visits_spent } = decode(raw)?;
            Ok((id.parse().map_err(damaged)?, visits_spent))
        };
        self.visits.run(READ_DEADLINE, find).await?.iter().map(read).collect()
    }
}

impl Mongo {
    /// Gives the count as it was before.
    async fn set_visits(&self, link: LinkId, fields: Document) -> Result<u32> {
        let mut if_new = new_totals();
        if_new.insert("tally", doc! { "$literal": {} });
        let update = vec![
            doc! { "$replaceWith": { "$mergeObjects": [if_new, "$$ROOT"] } },
            doc! { "$set": fields },
        ];
        let options =
            FindOneAndUpdateOptions::builder().upsert(true).projection(doc! { "visitsSpent": 1 });
        let filter = doc! { "_id": link.to_string() };
        let write =
            find_and_update(self.db.collection("stats"), filter, update.into(), options.build());
        let before = self.visits.run(WRITE_DEADLINE, write).await?;
        before.map_or(Ok(0), |raw| Ok(decode::<Count>(&raw)?.visits_spent))
    }
}

fn or_zero(field: &str) -> Document {
    doc! { "$ifNull": [field, 0i64] }
}
