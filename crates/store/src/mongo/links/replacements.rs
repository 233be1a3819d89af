//! Writes links over their last versions, one or many at a time.
//!
//! Each document is read first. An update then names only the fields that differ, which costs the server
//! far less than a pipeline, and drops the events that have reached the log.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use linklet_core::{
    links::{Link, Replacement},
    store::{Result, StoreError},
};
use mongodb::{
    bson::{Document, RawDocument, doc, serialize_to_document},
    options::FindOneAndUpdateOptions,
};

use super::document::{LinkDocument, OPTIONAL_FIELDS, read};
use crate::{
    mongo::{
        connection::Mongo,
        driver::{
            commands::update_each,
            query::{Query, find_and_update},
            timeouts::{READ_DEADLINE, WRITE_DEADLINE, WRITE_MAX_TIME, time_for},
        },
        history::{batch::Entry, link_events, pending},
    },
    report::damaged,
};

struct Update {
    filter: Document,
    change: Document,
    /// The link's other fields.
    unchanged: Document,
    /// All that the document will hold, if the write brings one.
    events: Vec<Entry>,
}

/// Of one command, well below the 16 MB that it may have.
const MAX_COMMAND_BYTES: usize = 8 << 20;
/// The server runs one command's updates one after another. Several commands at once are about
/// twice as fast, since its replication then works in larger batches.
const MAX_COMMAND_UPDATES: usize = 125;
const COMMANDS_AT_ONCE: usize = 4;

impl Mongo {
    pub(super) async fn replace_all(
        &self,
        replacements: &[Replacement],
    ) -> Result<Vec<Result<()>>> {
        let planned = self.plan(replacements).await?;
        let updates: Vec<_> = planned.iter().flatten().collect();
        let mut outcomes = match (replacements, &updates[..]) {
            ([one], [update]) => vec![self.update_one(&one.link, update).await],
            _ => self.update_many(&updates).await?,
        }
        .into_iter();
        let mut events = Vec::new();
        let finish = |update: Result<Update>| {
            let update = update?;
            outcomes
                .next()
                .unwrap_or(Err(StoreError::Conflict))
                .map(|()| events.push(update.events))
        };
        let outcomes = planned.into_iter().map(finish).collect();
        self.outbox.links_written(events);
        Ok(outcomes)
    }

    async fn plan(&self, replacements: &[Replacement]) -> Result<Vec<Result<Update>>> {
        let find =
            Query::by_ids(&self.db, "links", replacements.iter().map(|it| &it.old.code)).all();
        let bulkhead =
            if let [one] = replacements { self.reads.of(&one.old.code) } else { &self.queries };
        let documents = bulkhead.run(READ_DEADLINE, find).await?;
        let links: Vec<_> = documents.iter().map(|it| read(it)).collect();
        let stored: Vec<_> = documents.iter().map(|it| &**it).zip(&links).collect();
        let events = self.outbox.to_keep(&stored).await;
        let mut stored: HashMap<_, _> =
            stored.into_iter().zip(events).map(|it| (&it.0.1.code, it)).collect();
        let plan = |replacement: &Replacement| match stored.remove(&replacement.old.code) {
            Some(((document, link), events)) if link.version == replacement.old.version => {
                Update::of(replacement, document, events?)
            }
            _ => Err(StoreError::Conflict),
        };
        Ok(replacements.iter().map(plan).collect())
    }

    /// The driver sends this one again after a failover.
    async fn update_one(&self, link: &Link, update: &Update) -> Result<()> {
        let options = FindOneAndUpdateOptions::builder().projection(doc! { "_id": 1 }).build();
        let (filter, change) = (update.filter.clone(), update.change.clone());
        let write = find_and_update(self.db.collection("links"), filter, change.into(), options);
        let written = self.writes.of(&link.code).run(WRITE_DEADLINE, write).await?;
        written.map(drop).ok_or(StoreError::Conflict)
    }

    async fn update_many(&self, updates: &[&Update]) -> Result<Vec<Result<()>>> {
        let (mut commands, mut waiting) = (Vec::new(), updates.iter().peekable());
        while waiting.peek().is_some() {
            let (mut statements, mut bytes) = (Vec::new(), 0);
            while let Some(update) = waiting
                .next_if(|_| bytes < MAX_COMMAND_BYTES && statements.len() < MAX_COMMAND_UPDATES)
            {
                bytes += statements.push_mut(update.as_upsert()).to_vec().map_err(damaged)?.len();
            }
            commands.push(statements);
        }
        let extra_time = time_for(updates.len());
        let send = |statements: Vec<Document>| async move {
            let count = statements.len();
            let write =
                update_each(self.db.clone(), "links", statements, WRITE_MAX_TIME + extra_time);
            let written = self.bulk_writes.run(WRITE_DEADLINE + extra_time, write).await;
            written.unwrap_or_else(|error| vec![Err(error); count])
        };
        Ok(stream::iter(commands).map(send).buffered(COMMANDS_AT_ONCE).concat().await)
    }
}

impl Update {
    /// `events` are those of `stored` that must stay.
    fn of(
        Replacement { link, old, concerns_visitors, event }: &Replacement,
        stored: &RawDocument,
        mut events: Vec<Entry>,
    ) -> Result<Self> {
        let before = Document::try_from(stored).map_err(damaged)?;
        let mut after = serialize_to_document(&LinkDocument::of(link)).map_err(damaged)?;
        if link.is_erased() {
            events = events.into_iter().filter_map(Entry::erased).collect();
        }
        events.extend(event.as_ref().map(Entry::of));
        if !events.is_empty() {
            after.insert(link_events::FIELD, events.iter().map(|it| &it.json).collect::<Vec<_>>());
        }
        let mut stamps =
            Document::from_iter(concerns_visitors.then(|| ("changedAt".into(), true.into())));
        if event.is_some() {
            stamps.insert(link_events::STAMP, doc! { "$type": "timestamp" });
        } else {
            events.clear();
        }
        // Fields from a newer release stay, unless this is another link.
        let is_same_link = before.get("id") == after.get("id");
        // The creator's name may have been erased since the link was read, which changes no version.
        let creator =
            |document: &Document| document.get_document("createdBy").ok()?.get("id").cloned();
        if is_same_link && creator(&before) == creator(&after) {
            after.extend(before.get("createdBy").map(|it| ("createdBy".into(), it.clone())));
        }
        let is_cleared = |name: &&String| match name.as_str() {
            name if after.contains_key(name) => false,
            "changedAt" | link_events::STAMP | pending::FIELD => false,
            name => !is_same_link || name == link_events::FIELD || OPTIONAL_FIELDS.contains(&name),
        };
        let cleared =
            before.keys().filter(is_cleared).map(|name| (name.clone(), 1.into())).collect();
        after.remove("_id");
        let (unchanged, changed): (Vec<_>, Vec<_>) = after
            .into_iter()
            .partition(|(name, value)| name != "version" && before.get(name) == Some(value));
        let operators =
            [("$set", Document::from_iter(changed)), ("$unset", cleared), ("$currentDate", stamps)];
        let used = operators.into_iter().filter(|(_, fields)| !fields.is_empty());
        Ok(Self {
            filter: filter(old),
            change: used.map(|(name, fields)| (name.into(), fields.into())).collect(),
            unchanged: Document::from_iter(unchanged),
            events,
        })
    }

    /// A reply does not say which statement matched nothing. As an upsert, that one finds its code
    /// taken, and is named among the errors. Only a record that was removed this moment is written anew.
    fn as_upsert(&self) -> Document {
        let mut change = self.change.clone();
        change.insert("$setOnInsert", &self.unchanged);
        doc! { "q": &self.filter, "u": change, "upsert": true }
    }
}

fn filter(old: &Link) -> Document {
    let version = match old.version {
        // As which a damaged version is read.
        0 => doc! { "$not": { "$type": ["long", "int"], "$ne": 0 } },
        version => doc! { "$eq": version },
    };
    doc! { "_id": old.code.as_str(), "version": version }
}
