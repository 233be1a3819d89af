//! The only code that changes an event once it is in the log.

use linklet_core::{
    Time,
    event::{Event, KINDS, LINK_CLICKED, LINK_ERASED},
    history::EventQuery,
    links::{Link, Position},
    store::StoreError,
};

use super::History;
use crate::{Failure, Result};

const PAGE: usize = 200;
/// How many positions one read looks through, so that it ends in time.
const SPAN: i64 = 20_000;

impl History {
    /// All of them, or those up to `until`, but for the one that tells of its erasure.
    pub(crate) async fn void_events_of(&self, link: &Link, until: Option<Time>) -> Result<()> {
        let mut before = Some(format!("{}~", link.event_id_prefix()));
        while let Some(id) = before {
            let part = self.store.events_of(link, &id, PAGE).await?;
            before = part.last_before_more().map(|last| last.id.clone());
            let voids: Vec<_> = part
                .items
                .into_iter()
                .filter(|it| it.kind != LINK_ERASED && until.is_none_or(|end| it.at <= end))
                .map(Event::voided)
                .collect();
            // This takes the places of those that are still on their way to the log.
            self.store.append(voids.clone()).await?;
            self.overwrite(voids).await?;
        }
        Ok(())
    }

    /// Applies `change` to some of the events after `position` that hold one of `mentions`. It moves `position` past
    /// them, and says whether the log has more.
    pub(crate) async fn rewrite_some(
        &self,
        position: &mut i64,
        mentions: Vec<String>,
        mut change: impl FnMut(Event) -> Event,
    ) -> Result<bool> {
        let last = self.store.last_position().await?;
        let positions = *position + 1..last.min(*position + SPAN) + 1;
        let kinds = KINDS.into_iter().chain([LINK_CLICKED]).map(String::from).collect();
        let end = positions.end - 1;
        let part = self
            .store
            .events(EventQuery {
                owner: None,
                kinds,
                mentions,
                positions,
                newest_first: false,
                limit: PAGE,
            })
            .await?;
        let reached = part.last_before_more().map_or(end, |it| it.position);
        let changed = |old: Event| Some(change(old.clone())).filter(|new| *new != old);
        self.overwrite(
            part.items.into_iter().filter_map(|it| it.event).filter_map(changed).collect(),
        )
        .await?;
        *position = reached;
        Ok(reached < last)
    }

    /// See [`HistoryStore::anonymize_links`](linklet_core::history::HistoryStore::anonymize_links).
    pub(crate) async fn anonymize_links(
        &self,
        actors: &[String],
        before: Option<&Position>,
    ) -> Result<Option<Position>> {
        Ok(self.store.anonymize_links(actors, before).await?)
    }

    async fn overwrite(&self, events: Vec<Event>) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        self.store.overwrite(events).await.map_err(|error| match error {
            StoreError::Refused(_) => Failure::LacksRight("update on history and events"),
            error => error.into(),
        })
    }
}
