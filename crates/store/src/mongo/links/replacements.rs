//! Writes links over their last versions, one or many at a time.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use linklet_core::{
    links::{Link, Replacement},
    store::{Result, StoreError},
};
use mongodb::{
    Database,
    bson::{Document, doc, serialize_to_document},
    options::FindOneAndUpdateOptions,
};

use super::document::{LinkDocument, OPTIONAL_FIELDS};
use crate::{
    mongo::{
        connection::Mongo,
        driver::{
            commands::run_updates,
            query::find_and_update,
            timeouts::{WRITE_DEADLINE, WRITE_MAX_TIME, majority, time_for},
        },
        history::outbox,
    },
    report::damaged,
};

/// Of one command, well below the 16 MB that it may have.
const MAX_COMMAND_BYTES: usize = 8 << 20;
/// The server runs one command's updates one after another. Several commands at once are about
/// twice as fast, since its replication then works in larger batches.
const MAX_COMMAND_UPDATES: usize = 125;
const COMMANDS_AT_ONCE: usize = 4;

impl Mongo {
    pub(crate) async fn replace_one(&self, replacement: &Replacement) -> Result<()> {
        let (filter, update) = statement(replacement)?;
        let options = FindOneAndUpdateOptions::builder().projection(doc! { "_id": 1 });
        let write =
            find_and_update(self.db.collection("links"), filter, update.into(), options.build());
        let written = self.writes.of(&replacement.link.code).run(WRITE_DEADLINE, write).await?;
        written.map(drop).ok_or(StoreError::Conflict)
    }

    pub(crate) async fn replace_many(
        &self,
        replacements: &[Replacement],
    ) -> Result<Vec<Result<()>>> {
        let (mut commands, mut waiting) = (Vec::new(), replacements.iter().peekable());
        while waiting.peek().is_some() {
            let (mut updates, mut bytes) = (Vec::new(), 0);
            while let Some(replacement) = waiting
                .next_if(|_| bytes < MAX_COMMAND_BYTES && updates.len() < MAX_COMMAND_UPDATES)
            {
                let update = statement_of_differences(replacement)?;
                bytes += update.to_vec().map_err(damaged)?.len();
                updates.push(update);
            }
            commands.push(updates);
        }
        let extra_time = time_for(replacements.len());
        let send = |updates: Vec<Document>| async move {
            let count = updates.len();
            let write = update_each(self.db.clone(), updates, WRITE_MAX_TIME + extra_time);
            let written = self.bulk_writes.run(WRITE_DEADLINE + extra_time, write).await;
            written.unwrap_or_else(|error| vec![Err(error); count])
        };
        Ok(stream::iter(commands).map(send).buffered(COMMANDS_AT_ONCE).concat().await)
    }
}

/// The filter and the pipeline that write one link.
fn statement(
    Replacement { link, old, concerns_visitors, event }: &Replacement,
) -> Result<(Document, Vec<Document>)> {
    let fields = serialize_to_document(&LinkDocument::of(link)).map_err(damaged)?;
    let unknown_fields = doc! { "$cond": [{ "$eq": ["$id", link.id.to_string()] }, "$$ROOT", {}] };
    let events = doc! { outbox::FIELD: outbox::with(event.as_ref()) };
    let stamp = if *concerns_visitors {
        doc! { "changedAt": "$$NOW" }
    } else {
        doc! {}
    };
    // Without `$literal`, a title that starts with `$` would be read as an expression.
    let parts = [unknown_fields, doc! { "$literal": fields }, events, stamp];
    let update = vec![
        doc! { "$unset": OPTIONAL_FIELDS.as_slice() },
        doc! { "$replaceWith": { "$mergeObjects": parts.as_slice() } },
    ];
    Ok((filter(old), update))
}

fn filter(old: &Link) -> Document {
    let version = match old.version {
        // As which a damaged version is read.
        0 => doc! { "$not": { "$type": ["long", "int"], "$ne": 0 } },
        version => doc! { "$eq": version },
    };
    outbox::if_there_is_room(doc! { "_id": old.code.as_str(), "version": version })
}

/// The same for a link that keeps its id. It names only the fields that differ, which costs the
/// server far less than a pipeline.
fn statement_of_differences(
    Replacement { link, old, concerns_visitors, event }: &Replacement,
) -> Result<Document> {
    let document = |link| serialize_to_document(&LinkDocument::of(link)).map_err(damaged);
    let (before, mut after) = (document(old)?, document(link)?);
    let cleared = OPTIONAL_FIELDS
        .iter()
        .filter(|name| before.contains_key(name) && !after.contains_key(name));
    let cleared: Document = cleared.map(|&name| (name.into(), 1.into())).collect();
    after.remove("_id");
    let (same, changed): (Vec<_>, Vec<_>) =
        after.into_iter().partition(|(name, value)| before.get(name) == Some(value));
    let pushed =
        Document::from_iter(event.iter().map(|it| (outbox::FIELD.into(), outbox::item(it).into())));

    let operators = [
        ("$set", Document::from_iter(changed)),
        ("$unset", cleared),
        ("$push", pushed),
        (
            "$currentDate",
            if *concerns_visitors {
                doc! { "changedAt": true }
            } else {
                doc! {}
            },
        ),
        ("$setOnInsert", Document::from_iter(same)),
    ];
    let used = operators.into_iter().filter(|(_, fields)| !fields.is_empty());
    let update: Document = used.map(|(name, fields)| (name.into(), fields.into())).collect();
    // A reply does not say which statement matched nothing. As an upsert, that one finds its code
    // taken, and is named among the errors. Only a record that was removed this moment is written anew.
    Ok(doc! { "q": filter(old), "u": update, "upsert": true })
}

async fn update_each(
    db: Database,
    updates: Vec<Document>,
    max_wait: Duration,
) -> Result<Vec<Result<()>>> {
    let count = updates.len();
    let majority = serialize_to_document(&majority(max_wait)).map_err(damaged)?;
    let command =
        doc! { "update": "links", "updates": updates, "ordered": false, "writeConcern": majority };
    run_updates(db, command, count).await
}
