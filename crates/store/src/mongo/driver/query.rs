//! Finds documents.

use std::time::Duration;

use futures_util::{TryStreamExt, future::BoxFuture};
use linklet_core::store::{PART_BYTES, Part, Result, StoreError};
use mongodb::{
    Collection, Database,
    bson::{Document, RawDocumentBuf, doc},
    options::{FindOneAndUpdateOptions, FindOptions, Hint, ReadPreference, UpdateModifications},
};

use super::{failure::failure, timeouts::READ_MAX_TIME};

pub(crate) struct Query {
    collection: Collection<RawDocumentBuf>,
    filter: Document,
    options: FindOptions,
}

/// More than any query asks for, so that the first reply holds all that fits into one.
const BATCH_SIZE: u32 = 200_000;

impl Query {
    pub(crate) fn new(db: &Database, collection: &str, filter: Document) -> Self {
        let mut options = FindOptions::default();
        (options.max_time, options.batch_size) = (Some(READ_MAX_TIME), Some(BATCH_SIZE));
        Self { collection: db.collection(collection), filter, options }
    }

    /// Those with any of `ids` as their `_id`.
    pub(crate) fn by_ids(
        db: &Database,
        collection: &str,
        ids: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let ids: Vec<_> = ids.into_iter().map(|id| id.to_string()).collect();
        Self::new(db, collection, doc! { "_id": { "$in": ids } })
    }

    pub(crate) fn index(mut self, name: &str) -> Self {
        self.options.hint = Some(Hint::Name(name.into()));
        self
    }

    pub(crate) fn sort(mut self, order: Document) -> Self {
        self.options.sort = Some(order);
        self
    }

    pub(crate) fn limit(mut self, limit: usize) -> Self {
        self.options.limit = Some(limit as i64);
        self
    }

    /// Gives just that field, and `_id`.
    pub(crate) fn only(self, field: &str) -> Self {
        self.only_these(&[field])
    }

    pub(crate) fn only_these(mut self, fields: &[&str]) -> Self {
        self.options.projection = Some(fields.iter().map(|&it| (it.into(), 1.into())).collect());
        self
    }

    pub(crate) fn with(mut self, set: impl FnOnce(&mut FindOptions)) -> Self {
        set(&mut self.options);
        self
    }

    pub(crate) fn max_time(self, time: Duration) -> Self {
        self.with(|options| options.max_time = Some(time))
    }

    /// From a secondary, where there is no primary.
    pub(crate) fn on_any_member(self) -> Self {
        let members = ReadPreference::PrimaryPreferred { options: None };
        self.with(|options| options.selection_criteria = Some(members.into()))
    }

    pub(crate) fn all(self) -> BoxFuture<'static, Result<Vec<RawDocumentBuf>>> {
        Box::pin(async move {
            let found = self.collection.find(self.filter).with_options(self.options).await;
            found.map_err(failure)?.try_collect().await.map_err(failure)
        })
    }

    /// Beside the part it holds one reply, which MongoDB ends at 16 MB.
    pub(crate) async fn part(self) -> Result<Part<RawDocumentBuf>> {
        let limit = self.options.limit;
        let found = self.collection.find(self.filter).with_options(self.options).await;
        let (mut found, mut items, mut bytes) = (found.map_err(failure)?, Vec::new(), 0);
        while let Some(document) = found.try_next().await.map_err(failure)? {
            if bytes >= PART_BYTES {
                return Ok(Part { items, has_more: true });
            }
            bytes += items.push_mut(document).as_bytes().len();
        }
        Ok(Part { has_more: limit == Some(items.len() as i64), items })
    }

    pub(crate) async fn first(self) -> Result<Option<RawDocumentBuf>> {
        Ok(self.limit(1).all().await?.pop())
    }
}

/// Updates one document, and gives it as `options` say.
pub(crate) async fn find_and_update(
    collection: Collection<RawDocumentBuf>,
    filter: Document,
    update: UpdateModifications,
    options: FindOneAndUpdateOptions,
) -> Result<Option<RawDocumentBuf>> {
    let write = async || {
        let write = collection.find_one_and_update(filter.clone(), update.clone());
        write.with_options(options.clone()).await.map_err(failure)
    };
    match write().await {
        // Another writer's upsert has just made the document.
        Err(StoreError::Conflict) => write().await,
        written => written,
    }
}
