//! Keys in MongoDB. They are few, so their collection is not sharded.

use async_trait::async_trait;
use futures_util::TryStreamExt;
use linklet_core::{
    Allowance, Key, KeyEdit, KeyId, Owner, Time, Title,
    store::{Keys, Result},
};
use mongodb::{
    Collection,
    bson::{DateTime, Document, doc, serialize_to_bson},
    options::UpdateModifications,
};
use serde::{Deserialize, Serialize};

use super::{
    Mongo, READ_DEADLINE, READ_MAX_TIME, WRITE_DEADLINE,
    document::{date, time},
    failure,
};
use crate::damaged;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct KeyDocument {
    #[serde(rename = "_id")]
    id: String,
    hash: String,
    owner: String,
    name: Option<String>,
    admin: bool,
    rate: Option<String>,
    allowance: Option<AllowanceDocument>,
    created_at: DateTime,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct AllowanceDocument {
    rate: String,
    /// The rate again, as the numbers that the server needs to spend from it.
    count: f64,
    period_ms: f64,
    balance: f64,
    counted_at: DateTime,
}

#[async_trait]
impl Keys for Mongo {
    async fn insert_key(&self, key: &Key) -> Result<()> {
        let (keys, document) = (self.key_documents(), KeyDocument::of(key));
        let insert = async move { keys.insert_one(document).await.map(drop).map_err(failure) };
        self.batches.run(WRITE_DEADLINE, insert).await
    }

    async fn key(&self, id: &KeyId) -> Result<Option<Key>> {
        Ok(self.find_keys(doc! { "_id": id.as_str() }).await?.pop())
    }

    async fn keys(&self) -> Result<Vec<Key>> {
        let mut keys = self.find_keys(doc! {}).await?;
        keys.sort_by_key(|key| key.created_at);
        Ok(keys)
    }

    async fn edit_key(&self, id: &KeyId, edit: KeyEdit) -> Result<()> {
        let mut fields = Document::new();
        if let Some(name) = edit.name {
            fields.insert("name", name.as_ref().map(Title::as_str));
        }
        if let Some(rate) = edit.rate {
            fields.insert("rate", rate.map(|rate| rate.to_string()));
        }
        if let Some(allowance) = edit.allowance {
            let allowance = serialize_to_bson(&allowance.map(AllowanceDocument::of));
            fields.insert("allowance", allowance.map_err(damaged)?);
        }
        self.update_key(doc! { "_id": id.as_str() }, doc! { "$set": fields }.into()).await.map(drop)
    }

    async fn delete_key(&self, id: &KeyId) -> Result<bool> {
        let (keys, filter) = (self.key_documents(), doc! { "_id": id.as_str() });
        let delete = async move { keys.delete_one(filter).await.map_err(failure) };
        Ok(self.batches.run(WRITE_DEADLINE, delete).await?.deleted_count == 1)
    }

    /// `Allowance::spend`, said again in the server's language so that it is atomic.
    async fn spend(&self, id: &KeyId, cost: i64, now: Time) -> Result<bool> {
        let now = doc! { "$max": [date(now), "$allowance.countedAt"] };
        let elapsed = doc! { "$subtract": [&now, "$allowance.countedAt"] };
        let share = doc! { "$divide": [elapsed, "$allowance.periodMs"] };
        let refilled =
            doc! { "$add": ["$allowance.balance", { "$multiply": ["$allowance.count", share] }] };
        let balance =
            doc! { "$max": ["$allowance.balance", { "$min": ["$allowance.count", refilled] }] };
        let left = doc! { "$subtract": [balance, cost] };
        let filter = doc! { "_id": id.as_str(), "$expr": { "$gte": [&left, 0] } };
        let update = doc! { "$set": { "allowance.balance": left, "allowance.countedAt": now } };
        self.update_key(filter, vec![update].into()).await
    }
}

impl Mongo {
    fn key_documents(&self) -> Collection<KeyDocument> {
        self.db.collection("keys")
    }

    async fn find_keys(&self, filter: Document) -> Result<Vec<Key>> {
        let keys = self.key_documents();
        let find = async move {
            let found = keys.find(filter).max_time(READ_MAX_TIME).await.map_err(failure)?;
            found.try_collect::<Vec<_>>().await.map_err(failure)
        };
        self.keys.run(READ_DEADLINE, find).await?.into_iter().map(KeyDocument::into_key).collect()
    }

    async fn update_key(&self, filter: Document, update: UpdateModifications) -> Result<bool> {
        let keys = self.key_documents();
        let update = async move { keys.update_one(filter, update).await.map_err(failure) };
        Ok(self.keys.run(WRITE_DEADLINE, update).await?.matched_count == 1)
    }
}

impl KeyDocument {
    fn of(key: &Key) -> Self {
        Self {
            id: key.id().to_string(),
            hash: key.hash.to_string(),
            owner: key.owner.to_string(),
            name: key.name.as_ref().map(Title::to_string),
            admin: key.admin,
            rate: key.rate.map(|rate| rate.to_string()),
            allowance: key.allowance.map(AllowanceDocument::of),
            created_at: date(key.created_at),
        }
    }

    fn into_key(self) -> Result<Key> {
        Ok(Key {
            hash: self.hash.parse().map_err(damaged)?,
            owner: Owner::from_stored(&self.owner),
            name: self.name.as_deref().map(Title::from_stored),
            admin: self.admin,
            rate: self.rate.map(|rate| rate.parse()).transpose().map_err(damaged)?,
            allowance: self.allowance.map(AllowanceDocument::into_allowance).transpose()?,
            created_at: time(self.created_at),
        })
    }
}

impl AllowanceDocument {
    fn of(Allowance { rate, balance, counted_at }: Allowance) -> Self {
        Self {
            rate: rate.to_string(),
            count: rate.count().into(),
            period_ms: rate.period().as_millis() as f64,
            balance,
            counted_at: date(counted_at),
        }
    }

    fn into_allowance(self) -> Result<Allowance> {
        let rate = self.rate.parse().map_err(damaged)?;
        Ok(Allowance { rate, balance: self.balance, counted_at: time(self.counted_at) })
    }
}
