//! Where a list of events goes on. A cursor names its store and its event, since after a restore other
//! events take the same positions.

use linklet_core::{
    Digest,
    event::{KINDS, LINK_CLICKED},
    history::EventQuery,
};

use super::History;
use crate::{Failure, Result};

#[derive(Clone, Copy)]
pub(super) enum Cursor {
    /// Back in time from before this position.
    Before(i64),
    /// Forwards from after this position.
    After(i64),
}

const MALFORMED: &str = "must be start, now, or the nextCursor of an earlier page";
const OUTDATED: &str = "is from another store, or from before this one was restored from a backup. Begin again with cursor=start";

impl History {
    /// `last` is the position of the last event.
    pub(super) async fn read_cursor(&self, text: Option<&str>, last: i64) -> Result<Cursor> {
        let parts: Vec<_> = match text {
            None => return Ok(Cursor::Before(last + 1)),
            Some("start") => return Ok(Cursor::After(0)),
            Some("now") => return Ok(Cursor::After(last)),
            Some(text) => text.split('-').collect(),
        };
        let (cursor, position) = match (parts[0], parts.get(1).map(|it| it.parse())) {
            ("before", Some(Ok(position))) => (Cursor::Before(position), position),
            ("after", Some(Ok(position))) => (Cursor::After(position), position),
            _ => return Err(Failure::invalid("cursor", MALFORMED)),
        };
        let marks = if position <= last { Some(self.marks(position).await?) } else { None };
        // An event that has been forgotten by now leaves only the store to compare.
        let fits = marks
            .is_some_and(|marks| marks.iter().zip(&parts[2..]).all(|(own, given)| own == given));
        if fits { Ok(cursor) } else { Err(Failure::invalid("cursor", OUTDATED)) }
    }

    pub(super) async fn write_cursor(&self, cursor: Cursor) -> Result<String> {
        let (way, position) = match cursor {
            Cursor::Before(position) => ("before", position),
            Cursor::After(position) => ("after", position),
        };
        Ok([vec![way.into(), position.to_string()], self.marks(position).await?].concat().join("-"))
    }

    /// That of the store, and that of the event at `position` if it is there.
    async fn marks(&self, position: i64) -> Result<Vec<String>> {
        let kinds = KINDS.into_iter().chain([LINK_CLICKED]).map(String::from).collect();
        let query = EventQuery {
            owner: None,
            kinds,
            positions: position..position + 1,
            mentions: Vec::new(),
            newest_first: false,
            limit: 1,
        };
        let (store, mut found) =
            tokio::try_join!(self.identity.identity(), self.store.events(query))?;
        let event = found
            .items
            .pop()
            .and_then(|it| it.event)
            .map(|it| format!("{:.8}", Digest::of(&[it.id.as_bytes()])));
        Ok([store.map(|it| it.id).unwrap_or_default()].into_iter().chain(event).collect())
    }
}
