//! Clicks in detail. They are written in the transaction that adds to the link's totals.

use std::ops::RangeInclusive;

use linklet_core::{
    Lifetime, Time,
    links::LinkId,
    stats::{Bucket, Day, NewClicks, StoredBucket},
};
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use crate::{report::damaged_record, sqlite::columns::from_json};

const IN_RANGE: &str = "FROM buckets WHERE id = ? AND day BETWEEN ? AND ?";

/// A row that cannot be read is left as it is.
pub(crate) fn add(db: &Connection, clicks: &NewClicks, keep: Option<Lifetime>) -> Result<()> {
    let id = clicks.id.to_string();
    let with = |old: Option<Bucket>, more| {
        let mut sum = old?;
        sum.add(more);
        serde_json::to_string(&sum).ok()
    };
    for (day, more) in &clicks.days {
        let old = read(db, &[clicks.id], &(*day..=*day))?.pop();
        if let Some(sum) = with(old.map_or(Some(Bucket::default()), |it| it.2), more) {
            let mut write = db.prepare_cached(
                "INSERT INTO buckets VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET bucket = ?3, purge_at = iif(?5, NULL, purge_at)",
            )?;
            write.execute(params![
                id,
                day.number(),
                sum,
                more.purge_time(*day, keep).map(Time::millis),
                more.without_detail() != (0, 0)
            ])?;
        }
    }
    let is_bare = clicks.days.is_empty() && clicks.totals.lists.counts.is_empty();
    if !is_bare && let Some(sum) = with(lists(db, clicks.id)?, &clicks.totals.lists) {
        let mut write = db.prepare_cached(
            "INSERT INTO clicked VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET (code, last_day, lists) = (?2, max(ifnull(last_day, 0), ?3), ?4)",
        )?;
        write.execute(params![id, clicks.code.as_str(), clicks.last_day().number(), sum])?;
    }
    Ok(())
}

/// Those for all time. `None` if they cannot be read.
pub(crate) fn lists(db: &Connection, id: LinkId) -> Result<Option<Bucket>> {
    let mut query = db.prepare_cached("SELECT lists FROM clicked WHERE id = ?")?;
    let found = query.query_row([id.to_string()], |row| Ok(bucket(row, id))).optional()?;
    Ok(found.unwrap_or(Some(Bucket::default())))
}

pub(crate) fn read(
    db: &Connection,
    ids: &[LinkId],
    days: &RangeInclusive<Day>,
) -> Result<Vec<StoredBucket>> {
    let mut found = Vec::new();
    let mut query = db.prepare_cached(&format!("SELECT bucket, day {IN_RANGE}"))?;
    for &id in ids {
        let mut rows =
            query.query(params![id.to_string(), days.start().number(), days.end().number()])?;
        while let Some(row) = rows.next()? {
            found.push((id, Day::from_number(row.get(1)?), bucket(row, id)));
        }
    }
    Ok(found)
}

pub(crate) fn count(db: &Connection, ids: &[LinkId], days: &RangeInclusive<Day>) -> Result<u64> {
    let mut query = db.prepare_cached(&format!("SELECT count(*) {IN_RANGE}"))?;
    let (from, to) = (days.start().number(), days.end().number());
    let each = |id: &LinkId| {
        query.query_row(params![id.to_string(), from, to], |row| row.get::<_, u32>(0))
    };
    ids.iter().map(each).map(|count| count.map(u64::from)).sum()
}

fn bucket(row: &Row, id: LinkId) -> Option<Bucket> {
    from_json(row, 0).inspect_err(|cause| damaged_record("stats", &id.to_string(), cause)).ok()
}
