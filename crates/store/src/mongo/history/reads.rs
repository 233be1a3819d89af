//! Reads events out of the log's batches.

use linklet_core::{
    event::Event,
    history::{EventQuery, Logged},
    links::Link,
    store::{PART_BYTES, Part, Result, Weighed},
};
use mongodb::{Database, bson::doc};

use super::{batch, link_events::held, log};
use crate::mongo::{
    driver::{query::Query, values::holding_any},
    links::document::read,
};

const FIRST_BATCHES: usize = 16;
const MOST_BATCHES: usize = 256;
/// Of one link. Each may be in a batch of its own, and have half a megabyte.
const EVENTS_PER_READ: usize = 26;
/// Of one link, whose ids are read at once.
const BATCHES_OF_LINK: usize = 1000;

pub(super) async fn events(db: Database, query: EventQuery) -> Result<Part<Logged>> {
    let EventQuery { owner, kinds, mentions, positions, newest_first, limit } = query;
    let is_mentioned = |json: String| mentions.iter().any(|text| json.contains(text));
    let is_wanted = |event: &Event| {
        kinds.contains(&event.kind)
            && (mentions.is_empty() || is_mentioned(event.to_json()))
            && (owner.is_none() || event.owner == owner || event.former_owner == owner)
    };
    let mut firsts = positions.start - batch::MAX_EVENTS as i64..positions.end;
    let (mut found, mut count) = (Vec::new(), limit.clamp(1, FIRST_BATCHES));
    let mut bytes = 0;
    while found.len() < limit && bytes < PART_BYTES {
        let mut filter = doc! {
            "_id": { "$gt": firsts.start, "$lt": firsts.end },
            "last": { "$gte": positions.start },
            "types": { "$in": &kinds },
        };
        filter.extend(owner.iter().map(|owner| ("owners".into(), owner.as_str().into())));
        if !mentions.is_empty() {
            filter.insert("events", holding_any(&mentions));
        }
        let query =
            log::query(&db, filter).index(if owner.is_some() { "by_owner" } else { "_id_" });
        let order = doc! { "_id": if newest_first { -1 } else { 1 } };
        let batches = query.sort(order).limit(count).part().await?;
        for batch in &batches.items {
            if found.len() >= limit || bytes >= PART_BYTES {
                break;
            }
            let mut some = batch::events(batch, |position, _| positions.contains(&position));
            some.retain(|it| it.event.as_ref().is_none_or(is_wanted));
            let first = batch.get_i64("_id").unwrap_or_default();
            if newest_first {
                some.reverse();
                firsts.end = first;
            } else {
                firsts.start = first;
            }
            bytes += some.iter().map(Logged::bytes).sum::<usize>();
            found.extend(some);
        }
        if !batches.has_more {
            break;
        }
        count = MOST_BATCHES.min(4 * count);
    }
    let part = Part::of(found, limit);
    Ok(Part { has_more: part.has_more || bytes >= PART_BYTES, ..part })
}

/// The document is read first, so an event that it drops meanwhile is found in the log.
pub(super) async fn events_of(
    db: Database,
    link: Link,
    before: String,
    limit: usize,
) -> Result<Part<Event>> {
    let document = Query::by_ids(&db, "links", [&link.code]).first().await?;
    let mut held = document.map(|it| held(&it, &read(&it))).unwrap_or_default();
    held.retain(|event| event.id.starts_with(&link.event_id_prefix()) && event.id < before);
    let (ids, mut events, mut bytes) = (last_ids(&db, &link, before, limit).await?, Vec::new(), 0);
    let mut chunks = ids.chunks(EVENTS_PER_READ);
    while bytes < PART_BYTES
        && let Some(ids) = chunks.next()
    {
        let batches = log::query(&db, doc! { "ids": { "$in": ids } }).index("by_id").all().await?;
        let is_wanted = |_, id: &str| ids.iter().any(|it| it == id);
        for event in
            batches.iter().flat_map(|it| batch::events(it, is_wanted)).filter_map(|it| it.event)
        {
            bytes += events.push_mut(event).bytes();
        }
    }
    // Events of the log that were not read would be missing above the older of those that are held.
    let unread = chunks.next().map(|ids| &ids[0]);
    events.extend(held.into_iter().filter(|event| Some(&event.id) > unread));
    events.sort_by(|a, b| b.id.cmp(&a.id));
    events.dedup_by(|a, b| a.id == b.id);
    let part = Part::of(events, limit);
    Ok(Part { has_more: part.has_more || unread.is_some(), ..part })
}

/// An index over arrays cannot sort. So a range of ids that has too many is halved, by the times in them.
async fn last_ids(
    db: &Database,
    link: &Link,
    mut before: String,
    limit: usize,
) -> Result<Vec<String>> {
    let (prefix, mut ids, mut from) = (link.event_id_prefix(), Vec::new(), 0);
    loop {
        let first = format!("{prefix}{from:016}");
        let filter = doc! { "ids": { "$elemMatch": { "$gte": &first, "$lt": &before } } };
        let batches = log::query(db, filter).index("by_id").only("ids").limit(BATCHES_OF_LINK);
        let batches = batches.all().await?;
        let until = before[prefix.len()..].parse().unwrap_or(link.version);
        let middle = i64::midpoint(from.max(link.created_at.millis()), until);
        if batches.len() == BATCHES_OF_LINK && (from + 1..until).contains(&middle) {
            from = middle;
            continue;
        }
        let in_range = batches.iter().flat_map(|it| batch::ids(it));
        ids.extend(in_range.filter(|id| *first <= **id && **id < *before).map(String::from));
        if from == 0 || ids.len() >= limit {
            ids.sort_by(|a, b| b.cmp(a));
            ids.truncate(limit);
            return Ok(ids);
        }
        (from, before) = (0, first);
    }
}
