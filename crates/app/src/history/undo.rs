//! Finds the events that someone wants undone: one of a link, or all of a bulk edit.

use std::sync::Arc;

use linklet_core::{
    history::{EditId, EventQuery},
    links::{Code, Link, TargetRules},
};
use tokio::time::Instant;

use super::History;
use crate::{
    Context, Failure, Result,
    access::Action,
    links::{BulkOutcome, BulkRun, IfMatch, Resume},
};

const CHANGES: [&str; 3] = ["link.updated", "link.deleted", "link.restored"];
const EVENTS_AT_ONCE: usize = 500;

impl History {
    pub async fn undo_event(
        &self,
        cx: &Context,
        (code, seen): (Code, IfMatch),
        id: &str,
        rules: Arc<TargetRules>,
    ) -> Result<Link> {
        let link = self.links.readable_even_if_deleted(cx, &code).await?;
        let is_its =
            id.strip_prefix(&link.event_id_prefix()).is_some_and(|it| it.parse::<u64>().is_ok());
        let found = if is_its {
            self.store.events_of(&link, &format!("{id}~"), 1).await?.items
        } else {
            Vec::new()
        };
        let event = found
            .into_iter()
            .find(|it| it.id == id && CHANGES.contains(&&*it.kind) && self.is_kept(it));
        let event = event.ok_or_else(|| {
            Failure::invalid("event", "must be the id of a change in this link's history")
        })?;
        self.links.put_back(cx, code, seen, event, rules).await
    }

    /// The undoing is a bulk edit itself. It goes from the newest event to the oldest, starting before the position `before`.
    pub async fn undo_edit(
        self: &Arc<Self>,
        cx: &Context,
        (edit, before): (EditId, Option<i64>),
        run: BulkRun,
        rules: Arc<TargetRules>,
    ) -> Result<BulkOutcome> {
        self.access.authorize(cx, Action::EditMany(None))?;
        if !self.shared.keeps_history {
            return Err(Failure::invalid("undo", "needs the history, which is switched off here"));
        }
        let this = self.clone();
        self.links
            .run_in_bulk(cx, run, async move |links, cx| {
                let (started, mut outcome) = (Instant::now(), BulkOutcome::default());
                let mut query = EventQuery {
                    owner: None,
                    kinds: CHANGES.map(String::from).into(),
                    mentions: vec![edit.to_string()],
                    positions: 1..before
                        .unwrap_or(i64::MAX)
                        .min(this.store.last_position().await? + 1),
                    newest_first: true,
                    limit: EVENTS_AT_ONCE,
                };
                loop {
                    let found = this.read_back(&mut query, Some(edit.began_at)).await?;
                    let events = found.into_iter().filter_map(|it| it.event);
                    let events =
                        events.filter(|it| it.edit_id == Some(edit) && this.is_kept(it)).collect();
                    let is_store_failing =
                        links.undo_all(&cx, events, (&rules, run), &mut outcome).await?;
                    outcome.next = (!query.positions.is_empty())
                        .then_some(Resume::BeforeEvent(query.positions.end));
                    if outcome.next.is_none() || is_store_failing || links.must_pause(started) {
                        return Ok(outcome);
                    }
                }
            })
            .await
    }
}
