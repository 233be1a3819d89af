//! What must go with an erased link: its events, its clicks and its shared reports.

use linklet_core::{
    Target, Time,
    event::{Event, LINK_CLICKED, LINK_ERASED},
    links::{Code, Link, LinkId},
    stats::{About, SharedReport},
};
use tokio::time::Instant;

use super::{TIME_LIMIT, note::ErasedLink};
use crate::{App, Context, Result, links::IfMatch};

/// Of a name, in a search of the log.
const SEARCHED_CHARS: usize = 64;

impl App {
    /// Says whether it is done. If not, it goes on by itself.
    pub async fn erase_link(&self, cx: &Context, code: Code, seen: IfMatch) -> Result<bool> {
        self.run_to_end(cx, async move |app, cx| {
            let left = app.links.erase(&cx, code, seen).await?;
            app.work_on(&left.id.to_string(), Instant::now() + TIME_LIMIT).await
        })
        .await
    }

    /// It does nothing, and says so, while the link itself is still there.
    pub(super) async fn erase_records_of_link(&self, erased: &ErasedLink) -> Result<bool> {
        let link = Link { version: self.now().millis(), ..erased.stand_in() };
        if self
            .links
            .store
            .link(&link.code)
            .await?
            .is_some_and(|it| it.id == link.id && !it.is_remnant())
        {
            return Ok(false);
        }
        let until = erased.purged_at;
        self.history.void_events_of(&link, until).await?;
        // The purge sees to the rest.
        if until.is_some() {
            return Ok(true);
        }
        self.stats.counts.store.remove_counts(&[link.id]).await?;
        let is_on_it =
            |it: &SharedReport| matches!(&it.about, About::Link { id, .. } if *id == erased.id);
        for report in self.records.all(is_on_it).await? {
            let revoked = |it| SharedReport { is_revoked: true, ..it };
            self.records.write(&report.id(), |stored| Ok(stored.map(revoked))).await?;
        }
        Ok(true)
    }
}

impl ErasedLink {
    /// Enough of it to find its events.
    fn stand_in(&self) -> Link {
        let code = Code::from_stored(self.names.first().map_or("", String::as_str));
        Link::new(
            code,
            self.id.parse().unwrap_or(LinkId::NONE),
            Target::from_stored(""),
            self.created_at,
        )
    }

    /// Its id, and the start of each name as JSON writes it.
    pub(super) fn mentions(&self) -> Vec<String> {
        let as_json =
            |name: &String| format!("{:.SEARCHED_CHARS$}", serde_json::json!(name).to_string());
        self.names.iter().map(as_json).chain([self.id.clone()]).collect()
    }

    /// It covers its owner's earlier links of the same name too, which nobody could name in a request any more.
    pub(super) fn erased_from(&self, mut event: Event, erased_at: Time) -> Event {
        let is_earlier = event.at <= erased_at;
        if self.purged_at.is_some_and(|at| event.at > at) {
            return event;
        }
        if event.kind == LINK_CLICKED {
            let may_be_its =
                is_earlier && (event.at >= self.created_at || event.owner == self.owner);
            event.clicks.retain(|name, _| !may_be_its || !self.names.contains(name));
            return if event.clicks.is_empty() { event.voided() } else { event };
        }
        let is_namesake =
            is_earlier && event.owner == self.owner && self.names.contains(&event.subject);
        let is_its = event.id.starts_with(&self.stand_in().event_id_prefix())
            || (event.is_about_a_link() && is_namesake);
        if is_its && event.kind != LINK_ERASED { event.voided() } else { event }
    }
}
