//! The events of keys, records and domains. Those documents are few and may be deleted, so each holds an
//! event only until it is in the log.

use linklet_core::{
    Time,
    event::Event,
    store::{Result, StoreError},
};
use mongodb::{
    Database,
    bson::{Bson, Document, RawDocumentBuf, doc},
    options::WriteConcern,
};

use crate::mongo::driver::{failure::failure, query::Query, values::date};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Keys,
    Records,
    Meta,
    /// Only a shortener of format 2 puts a link's events here.
    Links,
}

pub(crate) const FIELD: &str = "pendingEvents";
pub(crate) const INDEX: &str = "pending_events";
/// So many pile up only while the log is out of reach. The document then takes no more changes.
pub(crate) const MAX_EVENTS: usize = 200;

impl Source {
    pub(super) const ALL: [Self; 4] = [Self::Keys, Self::Records, Self::Meta, Self::Links];

    fn name(self) -> &'static str {
        match self {
            Self::Keys => "keys",
            Self::Records => "records",
            Self::Meta => "meta",
            Self::Links => "links",
        }
    }

    /// What marks a document that is deleted, and stays only to hold its last events.
    fn tombstone(self) -> Option<Document> {
        match self {
            Self::Keys => Some(doc! { "revoked": true }),
            Self::Records => Some(doc! { "json": null }),
            Self::Links | Self::Meta => None,
        }
    }

    /// Finds the documents that have held an event since before `time`.
    pub(super) fn holding(self, db: &Database, time: Time) -> Query {
        let filter = doc! { format!("{FIELD}.at"): { "$lt": date(time) } };
        let query = Query::new(db, self.name(), filter).only("_id");
        if self == Self::Links { query.index(INDEX) } else { query }
    }

    /// Each document's items come in their order.
    pub(super) async fn items(self, db: Database, ids: Vec<String>) -> Result<Vec<RawDocumentBuf>> {
        let found = Query::by_ids(&db, self.name(), ids).only(FIELD).all().await?;
        let mut lists: Vec<_> = found.iter().filter_map(|it| it.get_array(FIELD).ok()).collect();
        // Times order the documents. Within one, no clock overrules the order of the writes.
        lists.sort_by_key(|list| list.get_document(0).ok()?.get_datetime("at").ok());
        let items = lists.into_iter().flatten().flatten();
        Ok(items.filter_map(|it| Some(it.as_document()?.to_owned())).collect())
    }

    /// Takes the events whose ids are `logged` out of these documents.
    pub(super) async fn remove(
        self,
        db: Database,
        ids: Vec<String>,
        logged: Vec<String>,
    ) -> Result<()> {
        let collection = db.collection::<Document>(self.name());
        let all = doc! { "_id": { "$in": &ids } };
        let mut emptied = all.clone();
        emptied.insert(FIELD, doc! { "$not": { "$elemMatch": { "id": { "$nin": &logged } } } });
        if let Some(mut tombstones) = self.tombstone() {
            tombstones.extend(emptied.clone());
            collection.delete_many(tombstones).await.map_err(failure)?;
        }
        // If a failover undoes these, the log refuses the events when they come again.
        let update = async |filter, update: Document| {
            let update = collection.update_many(filter, update);
            update.write_concern(WriteConcern::nodes(1)).await.map_err(failure)
        };
        if update(emptied, doc! { "$unset": { FIELD: 1 } }).await?.matched_count < ids.len() as u64
        {
            update(all, doc! { "$pull": { FIELD: { "id": { "$in": &logged } } } }).await?;
        }
        Ok(())
    }
}

/// An event as an item of [`FIELD`].
pub(crate) fn item(event: &Event) -> Document {
    doc! { "id": &event.id, "at": date(Time::now()), "json": event.to_json() }
}

/// For a pipeline: the value of [`FIELD`] with `event` added.
pub(crate) fn with(event: Option<&Event>) -> Bson {
    let earlier = format!("${FIELD}");
    let Some(event) = event else { return earlier.into() };
    let earlier = doc! { "$cond": [{ "$isArray": [&earlier] }, earlier, []] };
    doc! { "$concatArrays": [earlier, [{ "$literal": item(event) }]] }.into()
}

/// Adds to a write's filter that there is room for its event.
pub(crate) fn if_there_is_room(mut filter: Document, event: Option<&Event>) -> Document {
    filter.extend(event.map(|_| (last_place(), doc! { "$exists": false }.into())));
    filter
}

/// Why a write under [`if_there_is_room`] matched nothing. After a `Conflict` its caller tries again at
/// once, which would be in vain while the document is full.
pub(crate) async fn refusal(db: &Database, source: Source, id: &str) -> StoreError {
    let filter = doc! { "_id": id, last_place(): { "$exists": true } };
    match Query::new(db, source.name(), filter).only("_id").first().await {
        Ok(None) => StoreError::Conflict,
        Ok(Some(_)) => full(),
        Err(error) => error,
    }
}

pub(super) fn full() -> StoreError {
    StoreError::Unavailable("earlier changes have yet to reach the history".into())
}

fn last_place() -> String {
    format!("{FIELD}.{}", MAX_EVENTS - 1)
}
