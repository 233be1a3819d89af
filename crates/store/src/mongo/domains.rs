//! Domains in MongoDB. They are all in one document, which also holds the store's format.

use async_trait::async_trait;
use linklet_core::{
    Host,
    domains::{DomainList, DomainReader, DomainStore},
    event::Event,
    store::Result,
};
use mongodb::bson::{Document, doc};
use serde::Deserialize;

use super::{
    connection::Mongo,
    driver::{
        failure::failure,
        query::Query,
        timeouts::{READ_DEADLINE, WRITE_DEADLINE},
        values::decode,
    },
    history::pending::{self, Source},
};
use crate::report::damaged;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    domains_version: i64,
    domains: String,
}

#[async_trait]
impl DomainReader for Mongo {
    async fn domains_after(&self, known: i64) -> Result<Option<DomainList>> {
        let filter = doc! { "_id": "format", "domainsVersion": { "$gt": known } };
        let find = Query::new(&self.db, "meta", filter).on_any_member().first();
        let read = async move {
            let Some(raw) = find.await? else { return Ok(None) };
            let Stored { domains_version, domains } = decode(&raw)?;
            DomainList::from_json(domains_version, &domains).map(Some).map_err(damaged)
        };
        self.feed.run(READ_DEADLINE, read).await
    }
}

#[async_trait]
impl DomainStore for Mongo {
    async fn replace_domains(
        &self,
        domains: &DomainList,
        expected: i64,
        event: Option<Event>,
    ) -> Result<()> {
        let meta = self.db.collection::<Document>("meta");
        let filter = doc! { "_id": "format", "domainsVersion": (expected > 0).then_some(expected) };
        let filter = pending::if_there_is_room(filter, event.as_ref());
        let update = vec![doc! { "$set": {
            "domainsVersion": domains.version,
            "domains": { "$literal": domains.to_json() },
            pending::FIELD: pending::with(event.as_ref()),
        } }];
        let db = self.db.clone();
        let write = async move {
            match meta.update_one(filter, update).await.map_err(failure)?.matched_count {
                0 => Err(pending::refusal(&db, Source::Meta, "format").await),
                _ => Ok(()),
            }
        };
        self.bulk_writes.run(WRITE_DEADLINE, write).await?;
        self.outbox.written(Source::Meta, event.map(|_| "format"));
        Ok(())
    }

    async fn has_links_on(&self, domain: &Host) -> Result<bool> {
        let filter = doc! { "domain": domain.as_str(), "deletedAt": null };
        let find = Query::new(&self.db, "links", filter).index("by_domain").first();
        Ok(self.queries.run(READ_DEADLINE, find).await?.is_some())
    }
}
