//! Records in MongoDB. They are few, so their collection is not sharded.

use async_trait::async_trait;
use linklet_core::{
    event::Event,
    store::{Record, RecordStore, Result},
};
use mongodb::bson::{Document, RawDocumentBuf, doc};

use super::{
    connection::Mongo,
    driver::{
        failure::failure,
        query::Query,
        timeouts::{READ_DEADLINE, WRITE_DEADLINE},
    },
    history::pending::{self, Source},
};

#[async_trait]
impl RecordStore for Mongo {
    async fn record(&self, kind: &'static str, id: &str) -> Result<Option<Record>> {
        Ok(self.find_records(kind, doc! { "_id": format!("{kind}/{id}") }, 1).await?.pop())
    }

    async fn records_after(
        &self,
        kind: &'static str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Record>> {
        // `0` follows `/`.
        let range = doc! { "$gt": format!("{kind}/{after}"), "$lt": format!("{kind}0") };
        self.find_records(kind, doc! { "_id": range }, limit).await
    }

    async fn put_record(
        &self,
        record: Record,
        expected: Option<i64>,
        event: Option<Event>,
    ) -> Result<()> {
        let Record { kind, id, version, json } = record;
        let (records, id) = (self.db.collection::<Document>("records"), format!("{kind}/{id}"));
        let needs_tidying = event.is_some() || json.is_none();
        // A record that should not be there matches no filter, so its upsert finds the id taken.
        let wanted = expected.map_or(doc! { "$exists": false }, |version| doc! { "$eq": version });
        let filter =
            pending::if_there_is_room(doc! { "_id": &id, "version": wanted }, event.as_ref());
        let mut update = doc! { "$set": { "version": version, "json": json } };
        update.extend(
            event.map(|event| {
                ("$push".into(), doc! { pending::FIELD: pending::item(&event) }.into())
            }),
        );
        let (db, written) = (self.db.clone(), id.clone());
        let put = async move {
            let put = records.update_one(filter, update).upsert(expected.is_none());
            match put.await.map_err(failure)? {
                it if it.matched_count == 1 || it.upserted_id.is_some() => Ok(()),
                _ => Err(pending::refusal(&db, Source::Records, &id).await),
            }
        };
        self.keys.run(WRITE_DEADLINE, put).await?;
        self.outbox.written(Source::Records, needs_tidying.then_some(written));
        Ok(())
    }
}

impl Mongo {
    async fn find_records(
        &self,
        kind: &'static str,
        filter: Document,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let find =
            Query::new(&self.db, "records", filter).sort(doc! { "_id": 1 }).limit(limit).all();
        let read = |raw: RawDocumentBuf| Record {
            kind,
            id: raw.get_str("_id").unwrap_or_default()[kind.len() + 1..].into(),
            version: raw.get_i64("version").unwrap_or_default(),
            json: raw.get_str("json").ok().map(String::from),
        };
        Ok(self.keys.run(READ_DEADLINE, find).await?.into_iter().map(read).collect())
    }
}
