//! Gives a link's statistics the link's new purge time.
//!
//! The two may be on different shards, so no write covers both. The link's own write therefore
//! notes what is due, in `purgeTimesDue`. The writer then copies that and removes the note, and a
//! sweep does the same for any note that a crash has left.

use std::{sync::Weak, time::Duration};

use linklet_core::{
    Time,
    links::{Link, WAIT_FOR_CLICKS},
    store::{Result, StoreError},
};
use mongodb::{
    Collection, Database,
    bson::{Bson, DateTime, Document, doc},
};
use serde::Deserialize;
use tokio::time::sleep;

use crate::{
    bulkhead::Bulkhead,
    mongo::driver::{
        failure::failure,
        query::Query,
        timeouts::{READ_DEADLINE, WRITE_DEADLINE},
        values::{date, decode},
    },
};

pub(crate) struct PurgeTimes {
    pub(crate) db: Database,
    pub(crate) bulkhead: Bulkhead,
}

/// A link, with nothing but its notes.
#[derive(Deserialize)]
pub(crate) struct Notes {
    #[serde(rename = "_id")]
    code: String,
    #[serde(rename = "purgeTimesDue", default)]
    due: Vec<Note>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    id: String,
    link_version: i64,
    purge_at: Option<DateTime>,
}

pub(crate) const FIELD: &str = "purgeTimesDue";
pub(crate) const INDEX: &str = "purge_times_due";
/// More pile up only while the statistics' shard is down. The newest are kept.
const MAX_NOTES: i32 = 8;
const SWEEP_PAUSE: Duration = Duration::from_secs(10);
const SWEEP_LIMIT: usize = 1000;

/// The value of [`FIELD`] once `link` is written, as an expression over the document that it replaces.
pub(crate) fn notes_after(link: &Link) -> Document {
    let is_same_link = doc! { "$eq": ["$id", link.id.to_string()] };
    let purge_at = Bson::from(link.purge_at.map(date));
    // The document may be damaged, and the note must not be.
    let as_type = |field, to, otherwise: Bson| doc! { "$convert": { "input": field, "to": to, "onError": &otherwise, "onNull": otherwise } };
    let old_time = as_type("$purgeAt", "date", Bson::Null);
    let keeps_its_time = doc! { "$eq": [&old_time, &purge_at] };
    let once_replaced = doc! { "$ifNull": [old_time, date(Time::now() + WAIT_FOR_CLICKS)] };
    let note = doc! {
        "id": as_type("$id", "string", "".into()),
        "linkVersion": link.version,
        "purgeAt": { "$cond": [&is_same_link, purge_at, once_replaced] },
    };
    let earlier = format!("${FIELD}");
    let all = doc! { "$concatArrays": [{ "$ifNull": [&earlier, []] }, [note]] };
    doc! { "$cond": [{ "$and": [is_same_link, keeps_its_time] }, earlier, { "$slice": [all, -MAX_NOTES] }] }
}

/// For `$push`, where `link` keeps its id and has a new purge time.
pub(crate) fn note_to_push(link: &Link) -> Document {
    let note = doc! { "id": link.id.to_string(), "linkVersion": link.version, "purgeAt": link.purge_at.map(date) };
    doc! { FIELD: { "$each": [note], "$slice": -MAX_NOTES } }
}

impl PurgeTimes {
    pub(crate) async fn copy(&self, deadline: Duration, Notes { code, due }: Notes) -> Result<()> {
        let Some(newest) = due.iter().map(|note| note.link_version).max() else { return Ok(()) };
        let (links, stats) = (self.db.collection::<Document>("links"), self.db.collection("stats"));
        let copy = async move {
            for note in due {
                set_purge_time(&stats, note).await?;
            }
            let remove = doc! { "$pull": { FIELD: { "linkVersion": { "$lte": newest } } } };
            links.update_one(doc! { "_id": code }, remove).await.map(drop).map_err(failure)
        };
        self.bulkhead.run(deadline, copy).await
    }

    /// Ends when the store is dropped. What fails is found again by the next sweep.
    pub(crate) async fn keep_sweeping(this: Weak<Self>) {
        loop {
            sleep(SWEEP_PAUSE).await;
            let Some(this) = this.upgrade() else { return };
            for notes in this.left_behind().await.unwrap_or_default() {
                let _ = this.copy(WRITE_DEADLINE, notes).await;
            }
        }
    }

    async fn left_behind(&self) -> Result<Vec<Notes>> {
        let filter = doc! { format!("{FIELD}.linkVersion"): { "$exists": true } };
        let find =
            Query::new(&self.db, "links", filter).index(INDEX).only(FIELD).limit(SWEEP_LIMIT);
        Ok(self
            .bulkhead
            .run(READ_DEADLINE, find.all())
            .await?
            .iter()
            .flat_map(|it| decode(it))
            .collect())
    }
}

/// Makes the document if need be, so that late clicks cannot start it with an older purge time.
async fn set_purge_time(stats: &Collection<Document>, note: Note) -> Result<()> {
    let older = doc! { "_id": note.id, "linkVersion": { "$lt": note.link_version } };
    let update = doc! {
        "$set": { "linkVersion": note.link_version, "purgeAt": note.purge_at },
        "$setOnInsert": { "tally": {}, "revision": 1i64, "rounds": [] },
    };
    match stats.update_one(older.clone(), update.clone()).upsert(true).await.map_err(failure) {
        // The document is as new as the note, or a click has just made it.
        Err(StoreError::Conflict) => {
            stats.update_one(older, update).await.map(drop).map_err(failure)
        }
        written => written.map(drop),
    }
}
