//! Events that follow each other in the log, as one document. Its `_id` is the position of the first.

use std::collections::BTreeSet;

use linklet_core::{
    Time,
    event::{Event, LINK_CLICKED, LINK_ERASED},
    history::Logged,
};
use mongodb::bson::{DateTime, Document, RawDocument, doc};

use crate::{mongo::driver::values::time, report::read_event};

/// An event, with what the log's indexes need of it.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) id: String,
    pub(crate) kind: String,
    pub(crate) owners: Vec<String>,
    pub(crate) json: String,
}

pub(crate) const MAX_EVENTS: usize = 100;
const FULL_BYTES: usize = 128 << 10;

impl Entry {
    pub(crate) fn of(event: &Event) -> Self {
        let owners = event.owner.iter().chain(&event.former_owner).map(ToString::to_string);
        Self {
            id: event.id.clone(),
            kind: event.kind.clone(),
            owners: owners.collect(),
            json: event.to_json(),
        }
    }

    /// What an erased link may keep of it.
    pub(crate) fn erased(self) -> Option<Self> {
        if self.kind == LINK_ERASED {
            Some(self)
        } else {
            Some(Self::of(&read_event(&self.json)?.voided()))
        }
    }
}

/// Those that go into the next document. Clicks are forgotten sooner, so they share none with the rest.
pub(crate) fn first_of(entries: &[Entry]) -> &[Entry] {
    let (is_click, mut bytes) = (|entry: &Entry| entry.kind == LINK_CLICKED, 0);
    let fit = entries.iter().take(MAX_EVENTS).take_while(|entry| {
        bytes += entry.json.len();
        bytes - entry.json.len() < FULL_BYTES && is_click(entry) == is_click(&entries[0])
    });
    &entries[..fit.count()]
}

pub(crate) fn document(first: i64, entries: &[Entry], logged_at: DateTime) -> Document {
    let kinds: BTreeSet<_> = entries.iter().map(|it| &it.kind).collect();
    let owners: BTreeSet<_> = entries.iter().flat_map(|it| &it.owners).collect();
    doc! {
        "_id": first,
        "last": first + entries.len() as i64 - 1,
        "ids": entries.iter().map(|it| &it.id).collect::<Vec<_>>(),
        "types": Vec::from_iter(kinds),
        "owners": Vec::from_iter(owners),
        "loggedAt": logged_at,
        "events": entries.iter().map(|it| &it.json).collect::<Vec<_>>(),
    }
}

pub(crate) fn ids(batch: &RawDocument) -> impl Iterator<Item = &str> {
    texts(batch, "ids")
}

/// Only those are parsed whose position and id are wanted.
pub(crate) fn events(batch: &RawDocument, is_wanted: impl Fn(i64, &str) -> bool) -> Vec<Logged> {
    let logged_at = batch.get_datetime("loggedAt").map_or(Time::from_millis(0), time);
    let all =
        (batch.get_i64("_id").unwrap_or_default()..).zip(ids(batch)).zip(texts(batch, "events"));
    let wanted = all.filter(|((position, id), _)| is_wanted(*position, id));
    wanted
        .map(|((position, _), json)| Logged { position, logged_at, event: read_event(json) })
        .collect()
}

/// An item of another type keeps its place, as an empty text.
pub(crate) fn texts<'a>(document: &'a RawDocument, field: &str) -> impl Iterator<Item = &'a str> {
    let items = document.get_array(field).into_iter().flatten().flatten();
    items.map(|item| item.as_str().unwrap_or_default())
}
