//! Adds clicks to documents without reading them, so that any number of redirectors can write to one link.
//!
//! A document notes each writer's last round, and an update matches only if its round is later. It
//! also counts the names that were written to it, and an update matches only while those are few. An
//! upsert that does not match is a duplicate key. Only then is the document read: either the round is
//! there already, or the document is cut to size and the update is sent again.

use std::{cmp::Reverse, collections::HashMap};

use linklet_core::{
    Lifetime,
    stats::{Bucket, Day, Entry, List, NewClicks, Round, Totals},
    store::{Result, StoreError},
};
use mongodb::{
    Database,
    bson::{Document, RawDocument, doc},
};

use super::document::{
    by_field, count_in, increments, new_totals, number, read_bucket, visitor_bits,
};
use crate::{
    mongo::driver::{
        commands::run_updates, failure::failure, query::Query, timeouts::WRITE_MAX_TIME,
        values::date,
    },
    report::damaged_record,
};

#[derive(Clone)]
pub(crate) struct Update {
    id: String,
    change: Document,
}

#[derive(PartialEq)]
pub(crate) enum Updated {
    Done,
    DuplicateKey,
    /// Sent again it would be refused again, and hold up every other link.
    Damaged,
}

/// After this many writes and referrers, a document is cut before it takes more.
const MAX_WRITTEN: i32 = 5000;
/// The writers whose last rounds a cut keeps. A round's number is its time.
const MAX_WRITERS: usize = 256;
const MAX_TRIES: usize = 8;

/// One for the link's totals, and one for each day.
pub(crate) fn updates(clicks: &NewClicks, round: Round, keep: Option<Lifetime>) -> Vec<Update> {
    let (id, Totals { clicks: people, bot_clicks, lists }) =
        (clicks.id.to_string(), &clicks.totals);
    let mut sums = doc! { "tally.clicks": *people as i64, "tally.botClicks": *bot_clicks as i64 };
    sums.extend(additions(lists));
    let totals = doc! {
        "$inc": sums,
        "$set": { "code": clicks.code.as_str(), writer(round): i64::from(round.number) },
        "$max": { "lastDay": clicks.last_day().number() },
        "$setOnInsert": new_totals(),
    };
    let days = clicks.days.iter().map(|(day, bucket)| {
        let (mut always, mut if_new) = (
            doc! { writer(round): i64::from(round.number) },
            doc! { "link": &id, "day": day.number() },
        );
        let has_no_end = bucket.without_detail() != (0, 0);
        let fields = if has_no_end { &mut always } else { &mut if_new };
        fields.insert("purgeAt", bucket.purge_time(*day, keep).map(date));
        let mut change = doc! { "$inc": additions(bucket), "$set": always, "$setOnInsert": if_new };
        if !bucket.visitors.is_empty() {
            change.insert("$bit", visitor_bits(bucket));
        }
        Update { id: bucket_id(&id, *day), change }
    });
    days.chain([Update { id: id.clone(), change: totals }]).collect()
}

pub(crate) async fn apply(db: Database, mut left: Vec<Update>, round: Round) -> Result<()> {
    for _ in 0..MAX_TRIES {
        let statement = |Update { id, change }: &Update| {
            let is_new = doc! { "$not": { "$gte": i64::from(round.number) } };
            let filter = doc! { "_id": id, writer(round): is_new, "written": { "$not": { "$gte": MAX_WRITTEN } } };
            (id.clone(), doc! { "q": filter, "u": change, "upsert": true })
        };
        let mut outcomes =
            update_each(&db, left.iter().map(statement).collect()).await?.into_iter();
        left.retain(|_| outcomes.next() == Some(Updated::DuplicateKey));
        if !left.is_empty() {
            left = make_room(&db, left, round).await?;
        }
        if left.is_empty() {
            return Ok(());
        }
    }
    Err(StoreError::Unavailable("too many writers at one link's statistics".into()))
}

/// Gives those that are still to be applied.
async fn make_room(db: &Database, mut updates: Vec<Update>, round: Round) -> Result<Vec<Update>> {
    let stats = db.collection::<Document>("stats");
    for raw in Query::by_ids(db, "stats", updates.iter().map(|update| &update.id)).all().await? {
        let (id, writers) = (raw.get_str("_id").unwrap_or_default(), writers_of(&raw));
        let count = |name| raw.get(name).ok().flatten().and_then(count_in).unwrap_or(0);
        let is_applied =
            writers.get(&round.writer.to_string()).is_some_and(|&last| last >= round.number.into());
        if is_applied {
            updates.retain(|update| update.id != id);
        } else if count("written") >= MAX_WRITTEN as u64 {
            let Some(bucket) = read_bucket(&raw) else {
                damaged_record("stats", id, "its counts are not numbers");
                updates.retain(|update| update.id != id);
                continue;
            };
            // Nothing is added to a full document, so this needs to guard only against another cut.
            let filter = doc! { "_id": id, "cuts": { "$not": { "$gt": number(count("cuts")) } } };
            stats.update_one(filter, cut(bucket, writers)).await.map_err(failure)?;
        }
    }
    Ok(updates)
}

fn cut(mut bucket: Bucket, writers: HashMap<String, u64>) -> Document {
    bucket.cut();
    let mut writers: Vec<_> = writers.into_iter().collect();
    // An import may be run again at any time, so its mark stays.
    writers.sort_by_key(|(writer, last)| {
        (*writer != Round::IMPORT.writer.to_string(), Reverse(*last))
    });
    let writers =
        writers.into_iter().take(MAX_WRITERS).map(|(writer, last)| (writer, (last as i64).into()));
    let fields = doc! {
        "counts": by_field(&bucket.counts),
        "missed": by_field(&bucket.missed),
        "floor": number(bucket.floor),
        "writers": writers.collect::<Document>(),
        "written": 0,
    };
    doc! { "$set": fields, "$inc": { "cuts": 1 } }
}

/// Sends statements, each with the id that it is for.
pub(crate) async fn update_each(
    db: &Database,
    updates: Vec<(String, Document)>,
) -> Result<Vec<Updated>> {
    let (ids, updates): (Vec<_>, Vec<_>) = updates.into_iter().unzip();
    let command = doc! {
        "update": "stats",
        "updates": updates,
        "ordered": false,
        "writeConcern": { "w": "majority", "j": true },
        "maxTimeMS": WRITE_MAX_TIME.as_millis() as i64,
    };
    let outcomes = run_updates(db.clone(), command, ids.len()).await?;
    let judge = |(id, outcome): (&String, Result<()>)| match outcome {
        Err(StoreError::Conflict) => Ok(Updated::DuplicateKey),
        Err(StoreError::Internal(cause)) => {
            damaged_record("stats", id, cause);
            Ok(Updated::Damaged)
        }
        outcome => outcome.map(|()| Updated::Done),
    };
    ids.iter().zip(outcomes).map(judge).collect()
}

fn additions(bucket: &Bucket) -> Document {
    let referrers =
        bucket.entries().filter(|(entry, _)| matches!(entry, Entry::Named(List::Referrers, _)));
    let mut fields = increments(bucket);
    fields.insert("written", 1 + referrers.count() as i32);
    fields
}

pub(crate) fn bucket_id(link: &str, day: Day) -> String {
    format!("{link}:{}", day.number())
}

pub(crate) fn writer(round: Round) -> String {
    format!("writers.{}", round.writer)
}

fn writers_of(raw: &RawDocument) -> HashMap<String, u64> {
    let writers = raw.get_document("writers").into_iter().flatten().flatten();
    writers.filter_map(|(writer, last)| Some((writer.to_string(), count_in(last)?))).collect()
}
