//! The lease on background work, which is a document in `meta`.

use std::time::Duration;

use async_trait::async_trait;
use linklet_core::{
    Time,
    store::{Result, StoreError, Upkeep},
};
use mongodb::bson::{Document, doc};

use super::{
    connection::Mongo,
    driver::{failure::failure, timeouts::WRITE_DEADLINE, values::date},
};

const ID: &str = "jobs";

#[async_trait]
impl Upkeep for Mongo {
    /// Where another holds it, the upsert finds the id taken.
    async fn hold_lease(&self, time: Duration) -> Result<bool> {
        let (now, holder) = (Time::now(), *self.lease_holder.get_or_init(rand::random));
        let filter =
            doc! { "_id": ID, "$or": [{ "holder": holder }, { "until": { "$lt": date(now) } }] };
        let update = doc! { "$set": { "holder": holder, "until": date(now + time) } };
        let meta = self.db.collection::<Document>("meta");
        let write =
            async move { meta.update_one(filter, update).upsert(true).await.map_err(failure) };
        match self.keys.run(WRITE_DEADLINE, write).await {
            Err(StoreError::Conflict) => Ok(false),
            written => written.map(|_| true),
        }
    }

    async fn recover_events(&self) -> Result<bool> {
        self.outbox.recover().await
    }

    /// MongoDB reuses its oplog and its free space in its own time.
    async fn scrub(&self) -> Result<bool> {
        Ok(true)
    }
}

impl Mongo {
    /// So that another process need not wait for it to run out.
    pub(super) fn give_up_lease(&self) {
        let Some(&holder) = self.lease_holder.get() else { return };
        let (meta, filter) =
            (self.db.collection::<Document>("meta"), doc! { "_id": ID, "holder": holder });
        let update = doc! { "$set": { "until": date(Time::from_millis(0)) } };
        self.tasks.spawn(async move { meta.update_one(filter, update).await });
    }
}
