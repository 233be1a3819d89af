//! Reads records as their types, and is the only code that writes one.

use std::sync::Arc;

use linklet_cache::Shares;
use linklet_core::{
    event::Event,
    store::{Record, RecordStore, Recorded, StoreError},
};

use crate::{
    config::Clock,
    failure::{Failure, Result},
};

pub(crate) struct Records {
    pub(crate) store: Arc<dyn RecordStore>,
    clock: Clock,
    locks: Shares,
}

const MAX_RACES: usize = 50;
const PAGE: usize = 1000;

impl Records {
    pub(crate) fn new(store: Arc<dyn RecordStore>, clock: Clock) -> Self {
        Self { store, clock, locks: Shares::locks() }
    }

    pub(crate) async fn get<T: Recorded>(&self, id: &str) -> Result<Option<T>> {
        let stored = self.store.record(T::KIND, id).await?;
        Ok(stored.as_ref().map(parse).transpose()?.flatten())
    }

    /// In the order of their ids. One that cannot be read is left out.
    pub(crate) async fn all<T: Recorded>(&self, is_wanted: impl Fn(&T) -> bool) -> Result<Vec<T>> {
        let (mut found, mut after) = (Vec::new(), String::new());
        loop {
            let mut page = self.store.records_after(T::KIND, &after, PAGE).await?;
            found.extend(page.iter().filter_map(|it| parse(it).ok().flatten()).filter(&is_wanted));
            match page.pop() {
                Some(last) if page.len() + 1 == PAGE => after = last.id,
                _ => return Ok(found),
            }
        }
    }

    /// The one with the lowest id, with that id.
    pub(crate) async fn first<T: Recorded>(&self) -> Result<Option<(String, T)>> {
        let mut after = String::new();
        while let Some(record) = self.store.records_after(T::KIND, &after, 1).await?.pop() {
            if let Ok(Some(found)) = parse(&record) {
                return Ok(Some((record.id, found)));
            }
            after = record.id;
        }
        Ok(None)
    }

    /// Reads a record, asks `change` what should be there, and writes that by compare-and-swap.
    /// `None` is no record. It gives what is there in the end.
    pub(crate) async fn write<T: Recorded>(
        &self,
        id: &str,
        change: impl Fn(Option<T>) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.write_with_event(id, change, |_, _| None).await
    }

    /// `event` is given the record before and after.
    pub(crate) async fn write_with_event<T: Recorded>(
        &self,
        id: &str,
        change: impl Fn(Option<T>) -> Result<Option<T>>,
        event: impl Fn(Option<&T>, Option<&T>) -> Option<Event>,
    ) -> Result<Option<T>> {
        let _turn = self.locks.lock(format!("{}/{id}", T::KIND)).await;
        for _ in 0..MAX_RACES {
            let stored = self.store.record(T::KIND, id).await?;
            let old = stored.as_ref().map(parse::<T>).transpose()?.flatten();
            let new = change(old.clone())?;
            if new == old {
                return Ok(new);
            }
            let expected = stored.map(|it| it.version);
            let record = Record {
                kind: T::KIND,
                id: id.into(),
                version: (self.clock)().millis().max(expected.unwrap_or(0) + 1),
                json: new.as_ref().map(|it| serde_json::json!(it).to_string()),
            };
            match self.store.put_record(record, expected, event(old.as_ref(), new.as_ref())).await {
                Err(StoreError::Conflict) => {}
                written => return Ok(written.map(|()| new)?),
            }
        }
        Err(Failure::contended())
    }
}

fn parse<T: Recorded>(record: &Record) -> Result<Option<T>> {
    record.json.as_deref().map(serde_json::from_str).transpose().map_err(|cause| {
        tracing::error!(kind = record.kind, id = record.id, %cause, "a record cannot be read");
        StoreError::Internal(cause.to_string()).into()
    })
}
