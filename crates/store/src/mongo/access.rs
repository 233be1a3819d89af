//! Keys in MongoDB. They are few, so their collection is not sharded.

use async_trait::async_trait;
use linklet_core::{
    Actor, Host, Owner, Rate, Time, Title,
    access::{Allowance, Key, KeyChange, KeyId, KeyStore, Rights, Role},
    event::Event,
    store::Result,
};
use mongodb::{
    bson::{Bson, DateTime, Document, RawDocumentBuf, doc, serialize_to_bson},
    options::UpdateModifications,
};
use serde::{Deserialize, Serialize};

use super::{
    connection::Mongo,
    driver::{
        failure::failure,
        inserts::insert_one,
        query::Query,
        timeouts::{READ_DEADLINE, WRITE_DEADLINE},
        values::{date, decode, encode, time},
    },
    history::pending::{self, Source},
    migrations::keys::unconverted_hash,
};
use crate::report::{damaged, damaged_record};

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
    #[serde(default)]
    role: Role,
    expires_at: Option<DateTime>,
    domains: Option<Vec<Host>>,

    created_by: Option<Actor>,
    last_used_at: Option<DateTime>,
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pending_events: Vec<Document>,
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
impl KeyStore for Mongo {
    async fn insert_key(&self, key: &Key, event: Option<Event>) -> Result<()> {
        let pending_events = event.iter().map(pending::item).collect();
        let document = encode(&KeyDocument { pending_events, ..KeyDocument::of(key) })?;
        let insert = insert_one(self.db.clone(), "keys", document);
        self.bulk_writes.run(WRITE_DEADLINE, insert).await?;
        self.outbox.written(Source::Keys, event.map(|_| key.id()));
        Ok(())
    }

    async fn key(&self, id: &KeyId) -> Result<Option<Key>> {
        self.find_keys(doc! { "_id": id.as_str() }).await?.pop().transpose()
    }

    async fn keys(&self) -> Result<Vec<Key>> {
        let mut keys: Vec<_> = self.find_keys(doc! {}).await?.into_iter().flatten().collect();
        keys.sort_by_key(|key| key.created_at);
        Ok(keys)
    }

    async fn note_key_use(&self, id: &KeyId, at: Time) -> Result<()> {
        let update = doc! { "$max": { "lastUsedAt": date(at) } };
        self.update_key(doc! { "_id": id.as_str() }, update.into()).await.map(drop)
    }

    async fn delete_key(&self, id: &KeyId, event: Option<Event>) -> Result<bool> {
        // It stays until its event is in the log.
        let revoked = doc! { "revoked": true,  pending::FIELD: pending::with(event.as_ref()) };
        let existed = self
            .update_key(doc! { "_id": id.as_str() }, vec![doc! { "$set": revoked }].into())
            .await?;
        self.outbox.written(Source::Keys, Some(id));
        Ok(existed)
    }

    /// `Key::changed`, as a pipeline. Reading and writing back would lose to a key in busy use.
    async fn change_key(&self, id: &KeyId, change: KeyChange, now: Time) -> Result<()> {
        let (mut filter, mut fields) = (doc! { "_id": id.as_str() }, Document::new());
        fields.insert(pending::FIELD, pending::with(change.event.as_ref()));
        if let Some(name) = change.name {
            fields.insert("name", doc! { "$literal": name.as_ref().map(Title::as_str) });
        }
        if let Some(rate) = change.rate {
            fields.insert("rate", rate.map(|rate| rate.to_string()));
        }
        if let Some(rate) = change.allowance {
            fields.insert("allowance", rate.map(|rate| resized(rate, now)).transpose()?);
        }
        if change.anonymizes_issuer {
            fields.insert(
                "createdBy",
                doc! { "$unsetField": { "field": "name", "input": "$createdBy" } },
            );
        }
        if let Some(role) = change.role {
            fields.insert("role", role.as_str());
        }
        if let Some(end) = change.expires_at {
            fields.insert("expiresAt", end.map(date));
        }
        if let Some(hosts) = change.domains {
            fields.insert("domains", serialize_to_bson(&hosts).map_err(damaged)?);
        }
        if let Some(id) = change.id.map(|id| id.to_string()) {
            filter.insert("applied", doc! { "$ne": &id });
            let all = doc! { "$concatArrays": [{ "$ifNull": ["$applied", []] }, [id]] };
            fields.insert("applied", doc! { "$slice": [all, -(KeyChange::REMEMBERED as i32)] });
        }
        let topped_up =
            doc! { "$mergeObjects": ["$allowance", spent(-i64::from(change.top_up), now)] };
        let top_up = doc! { "allowance": { "$cond": ["$allowance", topped_up, null] } };
        let pipeline = [fields, top_up].map(|fields| doc! { "$set": fields });
        self.update_key(filter, pipeline.to_vec().into()).await?;
        self.outbox.written(Source::Keys, change.event.map(|_| id));
        Ok(())
    }

    async fn spend(&self, id: &KeyId, cost: i64, now: Time) -> Result<bool> {
        let spent = spent(cost, now);
        let filter = doc! { "_id": id.as_str(), "$expr": { "$gte": [spent.get("balance"), 0] } };
        let update = doc! { "$set": { "allowance": { "$mergeObjects": ["$allowance", spent] } } };
        self.update_key(filter, vec![update].into()).await
    }
}

/// The fields that `Allowance::spend` changes, as expressions, so that the server does it atomically.
fn spent(cost: i64, now: Time) -> Document {
    let now = doc! { "$max": [date(now), "$allowance.countedAt"] };
    let elapsed = doc! { "$subtract": [&now, "$allowance.countedAt"] };
    let share = doc! { "$divide": [elapsed, "$allowance.periodMs"] };
    let refilled =
        doc! { "$add": ["$allowance.balance", { "$multiply": ["$allowance.count", share] }] };
    let balance =
        doc! { "$max": ["$allowance.balance", { "$min": ["$allowance.count", refilled] }] };
    doc! { "balance": { "$subtract": [balance, cost] }, "countedAt": now }
}

/// `Allowance::resized`, as an expression.
fn resized(rate: Rate, now: Time) -> Result<Document> {
    let full = AllowanceDocument::of(Allowance::full(rate, now));
    let old_per_ms = doc! { "$divide": ["$allowance.count", "$allowance.periodMs"] };
    let is_raised = doc! { "$or": [
        { "$gt": [full.count, "$allowance.count"] },
        { "$gte": [full.count / full.period_ms, old_per_ms] },
    ] };
    let kept = doc! { "$max": [full.count, "$allowance.balance"] };
    let balance = doc! { "balance": { "$cond": [is_raised, kept, full.count] } };
    Ok(doc! { "$mergeObjects": [serialize_to_bson(&full).map_err(damaged)?, balance] })
}

impl Mongo {
    async fn find_keys(&self, mut filter: Document) -> Result<Vec<Result<Key>>> {
        filter.insert("revoked", Bson::Null);
        let find = Query::new(&self.db, "keys", filter).all();
        let read = |raw: RawDocumentBuf| {
            let key = decode(&raw).and_then(|key: KeyDocument| {
                KeyDocument { hash: unconverted_hash(&raw).map_or(key.hash, String::from), ..key }
                    .into_key()
            });
            key.inspect_err(|cause| {
                damaged_record("key", raw.get_str("_id").unwrap_or_default(), cause)
            })
        };
        Ok(self.keys.run(READ_DEADLINE, find).await?.into_iter().map(read).collect())
    }

    async fn update_key(&self, mut filter: Document, update: UpdateModifications) -> Result<bool> {
        filter.insert("revoked", Bson::Null);
        let keys = self.db.collection::<Document>("keys");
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
            role: key.rights.role,
            expires_at: key.rights.expires_at.map(date),
            domains: key.rights.domains.clone(),

            created_by: key.created_by.clone(),
            last_used_at: key.last_used_at.map(date),
            pending_events: Vec::new(),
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
            rights: Rights {
                role: self.role,
                expires_at: self.expires_at.map(time),
                domains: self.domains,
            },
            created_by: self.created_by,
            last_used_at: self.last_used_at.map(time),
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
