//! Reads the log of events, and forgets its oldest.

use std::{ops::Range, sync::Arc, time::Duration};

use linklet_core::{
    Time,
    event::{Event, KINDS, VOID},
    history::{EventQuery, Logged},
    links::{Code, Link, number_targets},
    stats::TargetClicks,
    store::Part,
};
use tokio::time::Instant;

use super::{EventFilter, History, cursor::Cursor};
use crate::{
    access::Action,
    context::Context,
    failure::{Failure, Result},
    jobs::Step,
    links::Whose,
};

pub struct EventPage {
    pub items: Vec<Event>,
    pub next: Option<String>,
}

const FORGET_PAUSE: Duration = Duration::from_secs(60);
/// For longer than a webhook may be behind.
const CLICK_EVENTS_KEPT: Duration = Duration::from_hours(24);
const RECALLED: usize = 200;
const EXPORT_PAGE: usize = 1000;

impl History {
    /// Newest first, and also for a deleted link. The cursor is the id of the last event that was seen.
    pub async fn of_link(
        &self,
        cx: &Context,
        code: &Code,
        before: Option<&str>,
        limit: usize,
    ) -> Result<EventPage> {
        let link = self.links.readable_even_if_deleted(cx, code).await?;
        let prefix = link.event_id_prefix();
        if before.is_some_and(|id| !id.starts_with(&prefix)) {
            return Err(Failure::invalid(
                "cursor",
                "must be the nextCursor of an earlier page for this link",
            ));
        }
        let before = before.map_or(format!("{prefix}~"), String::from);
        let Part { mut items, mut has_more } =
            self.store.events_of(&link, &before, limit + 1).await?;
        // Those that follow are older still.
        let is_shown = |event: &Event| self.is_kept(event) && event.kind != VOID;
        has_more &= items.last().is_some_and(is_shown);
        items.retain(is_shown);
        items.truncate(limit);
        Ok(EventPage { next: items.last().filter(|_| has_more).map(|it| it.id.clone()), items })
    }

    /// Gives the rows of rules and shares that the link no longer has their last URL, if a recent event has it.
    pub async fn recall_targets(&self, link: &Link, rows: &mut [TargetClicks]) -> Result<()> {
        if rows.iter().all(|row| row.long_url.is_some() || row.id.is_none()) {
            return Ok(());
        }
        let events = self
            .store
            .events_of(link, &format!("{}~", link.event_id_prefix()), RECALLED)
            .await?
            .items;
        for mut event in events.into_iter().filter(|event| self.is_kept(event)) {
            for (option, kind) in [("rules", "rule"), ("split", "split")] {
                let mut before = event.changes.remove(option).map(|it| it.from).unwrap_or_default();
                number_targets(&mut before);
                for row in rows
                    .iter_mut()
                    .filter(|row| row.long_url.is_none() && row.name.starts_with(kind))
                {
                    let item = before
                        .as_array()
                        .into_iter()
                        .flatten()
                        .find(|it| it["id"].as_str() == row.id.as_deref());
                    row.long_url = item.and_then(|it| it["longUrl"].as_str()).map(String::from);
                }
            }
        }
        Ok(())
    }

    /// A team's viewers see the events of its links, and its managers also those of its members and keys.
    /// Forwards, there is always a next cursor.
    pub async fn events(
        &self,
        cx: &Context,
        (whose, filter): (&Whose, &EventFilter),
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<EventPage> {
        let is_everything = cx.is_admin() && matches!(whose, Whose::Own);
        let owner =
            self.links.owner_to_list(cx, if is_everything { &Whose::Everyone } else { whose })?;
        let sees_all =
            owner.as_ref().is_none_or(|owner| self.access.may(cx, Action::ManageTeam(owner)));
        let kinds = KINDS
            .iter()
            .filter(|kind| sees_all || kind.starts_with("link."))
            .filter(|kind| filter.kinds.is_empty() || filter.kinds.contains(kind))
            .map(|&kind| kind.into())
            .collect();
        let end = self.store.last_position().await? + 1;
        let (positions, newest_first) = match self.read_cursor(cursor, end - 1).await? {
            Cursor::Before(position) => (1..position, true),
            Cursor::After(position) => (position + 1..end, false),
        };
        let query =
            EventQuery { owner, kinds, mentions: Vec::new(), positions, newest_first, limit };
        let (found, stopped_at) = if newest_first && *filter != EventFilter::default() {
            self.search(query, filter).await?
        } else {
            let found = self.store.events(query).await?;
            let stopped_at = found.last_before_more().map(|last| last.position);
            (found.items, stopped_at)
        };
        let next = match newest_first {
            true => stopped_at.map(Cursor::Before),
            false => Some(Cursor::After(stopped_at.unwrap_or(end - 1))),
        };
        let next = match next {
            Some(next) => Some(self.write_cursor(next).await?),
            None => None,
        };
        let on_own_domains = |event: &Event| {
            !event.is_about_a_link()
                || self.access.works_on(cx, Code::from_stored(&event.subject).domain().as_ref())
        };
        let items = found
            .into_iter()
            .filter_map(|it| it.event)
            .filter(|it| self.is_kept(it) && filter.admits(it) && on_own_domains(it));
        Ok(EventPage { items: items.collect(), next })
    }

    /// The positions of all events, for [`History::export_events`].
    pub async fn all_positions(&self, cx: &Context) -> Result<Range<i64>> {
        self.access.authorize(cx, Action::TransferAll)?;
        Ok(1..self.store.last_position().await? + 1)
    }

    /// The next events of an export, oldest first. It takes them off `positions`.
    pub async fn export_events(
        &self,
        cx: &Context,
        positions: &mut Range<i64>,
    ) -> Result<Vec<Logged>> {
        self.access.authorize(cx, Action::TransferAll)?;
        let kinds = KINDS.map(String::from).into();
        let query = EventQuery {
            owner: None,
            kinds,
            mentions: Vec::new(),
            positions: positions.clone(),
            newest_first: false,
            limit: EXPORT_PAGE,
        };
        let mut found = self.store.events(query).await?.items;
        positions.start = found.last().map_or(positions.end, |last| last.position + 1);
        found.retain(|it| it.event.as_ref().is_none_or(|event| self.is_kept(event)));
        Ok(found)
    }

    pub(crate) async fn import_events(&self, events: &[Event]) -> Result<()> {
        for some in events.chunks(EXPORT_PAGE).filter(|_| self.shared.keeps_history) {
            self.store.append(some.to_vec()).await?;
        }
        Ok(())
    }

    /// Removes some old events, but none that a webhook may still be trying.
    pub(super) async fn forget(self: Arc<Self>) -> Result<Step> {
        let (started, now) = (Instant::now(), self.shared.now());
        let history = self
            .history_retention
            .map_or(Time::from_millis(0), |it| now - it.max(self.webhook_retry_time));
        let clicks = now - CLICK_EVENTS_KEPT - self.webhook_retry_time;
        let pause = self.history_retention.map_or(FORGET_PAUSE, |it| it.min(FORGET_PAUSE));
        Ok(Step::after(started, self.store.forget(history, clicks).await?, pause))
    }

    /// An answer must not depend on how far the forgetting has come.
    pub(super) fn is_kept(&self, event: &Event) -> bool {
        self.history_retention.is_none_or(|retention| event.at + retention > self.shared.now())
    }
}
