//! Looks through the log for events that no index finds, a stretch at a time.

use std::time::Duration;

use linklet_core::{
    Time,
    event::{Event, KINDS, LINK_CLICKED},
    history::{EventQuery, Logged},
    store::Part,
};
use tokio::time::Instant;

use super::History;
use crate::Result;

/// What is left out narrows nothing.
#[derive(Default, PartialEq)]
pub struct EventFilter {
    pub kinds: Vec<&'static str>,
    /// The id of a person or a key.
    pub actor: Option<String>,
    pub since: Option<Time>,
    /// The first moment that is left out.
    pub until: Option<Time>,
}

/// How many positions of the log one call to the store looks at.
const STRETCH: i64 = 20_000;
/// By which the clocks of shorteners and the store may differ.
const SKEW: Duration = Duration::from_secs(600);
const EVENTS_AT_ONCE: usize = 1000;

impl EventFilter {
    pub(super) fn admits(&self, event: &Event) -> bool {
        (self.actor.is_none() || event.actor.id == self.actor)
            && self.since.is_none_or(|since| since <= event.at)
            && self.until.is_none_or(|until| event.at < until)
    }
}

impl History {
    /// Newest first, for as long as a search may take. It also gives the position before which to go on.
    pub(super) async fn search(
        &self,
        mut query: EventQuery,
        filter: &EventFilter,
    ) -> Result<(Vec<Logged>, Option<i64>)> {
        let (started, limit, mut found) = (Instant::now(), query.limit, Vec::new());
        query.mentions.extend(filter.actor.clone());
        // An import logs old events, so a time says little of a position.
        query.limit = if filter.until.is_some() { EVENTS_AT_ONCE } else { limit };
        loop {
            let mut some = self.read_back(&mut query, filter.since).await?;
            some.retain(|it| it.event.as_ref().is_some_and(|event| filter.admits(event)));
            found.extend(some);
            let part = Part::of(std::mem::take(&mut found), limit);
            if let Some(last) = part.last_before_more().map(|it| it.position) {
                return Ok((part.items, Some(last)));
            }
            found = part.items;
            if query.positions.is_empty() || started.elapsed() >= self.search_time {
                return Ok((
                    found,
                    Some(query.positions.end).filter(|_| !query.positions.is_empty()),
                ));
            }
        }
    }

    /// Reads from the end of the query's positions, and takes off them what it has covered. None are left
    /// once it has come to events that were logged before `since`.
    pub(super) async fn read_back(
        &self,
        query: &mut EventQuery,
        since: Option<Time>,
    ) -> Result<Vec<Logged>> {
        let any = KINDS.into_iter().chain([LINK_CLICKED]).map(String::from).collect();
        let newest =
            EventQuery { owner: None, kinds: any, mentions: Vec::new(), limit: 1, ..query.clone() };
        let newest = self.store.events(newest).await?.items.pop();
        let Some(newest) =
            newest.filter(|it| since.is_none_or(|since| since <= it.logged_at + SKEW))
        else {
            query.positions.end = query.positions.start;
            return Ok(Vec::new());
        };
        let start = query.positions.start.max(newest.position - STRETCH);
        let found = self
            .store
            .events(EventQuery { positions: start..newest.position + 1, ..query.clone() })
            .await?;
        query.positions.end = found.last_before_more().map_or(start, |last| last.position);
        Ok(found.items)
    }
}
