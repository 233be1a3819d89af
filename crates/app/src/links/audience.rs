//! The job that notes a domain's new audience on each of its links.
//!
//! Redirectors do not wait for it to keep strangers out. They do wait for it to let more people in.

use std::{sync::Arc, time::Duration};

use linklet_core::links::{Code, Link};
use tokio::time::Instant;

use super::{Links, write::BATCH};
use crate::{
    Context, Failure, Result,
    domains::AudienceChange,
    jobs::{Job, Step},
};

pub(crate) struct Marking {
    links: Arc<Links>,
    /// The version of the domains at which nothing was left to do. Until that changes, the store is not asked.
    done_at: Option<i64>,
}

const PAUSE: Duration = Duration::from_millis(500);
/// By then every process knows of the change, and the writes that began before that have ended.
const SECOND_PASS_AFTER: Duration = Duration::from_secs(30);

impl Marking {
    pub(crate) fn new(links: &Arc<Links>) -> Self {
        Self { links: links.clone(), done_at: None }
    }
}

impl Job for Marking {
    async fn step(&mut self) -> Result<Step> {
        let (links, started) = (&self.links, Instant::now());
        let version = Some(links.domains.current().await?.version);
        if self.done_at == version {
            return Ok(Step::CaughtUp(PAUSE));
        }
        let mut notes = links.records.all::<AudienceChange>(|_| true).await?;
        self.done_at = version.filter(|_| notes.is_empty());
        notes.retain(|it| {
            !it.is_second_pass || it.noted_at + SECOND_PASS_AFTER <= links.shared.now()
        });
        for note in &notes {
            let next = match links.mark_some(note).await? {
                Some(after) => Some(AudienceChange { after, ..note.clone() }),
                None if note.is_second_pass => None,
                None => Some(AudienceChange {
                    after: String::new(),
                    is_second_pass: true,
                    ..note.clone()
                }),
            };
            let unless_changed =
                |now: Option<_>| Ok(if now.as_ref() == Some(note) { next.clone() } else { now });
            links.records.write(note.id(), unless_changed).await?;
        }
        Ok(Step::after(started, !notes.is_empty(), PAUSE))
    }
}

impl Links {
    /// Gives the code after which to go on.
    async fn mark_some(&self, note: &AudienceChange) -> Result<Option<String>> {
        let domain = note.domain.as_ref();
        let all = self.domains.latest().await?;
        let (audience, is_removed) =
            (all.audience(domain), domain.is_some_and(|host| !all.has(host)));
        let part = self.store.links_on(domain, &Code::from_stored(&note.after), BATCH).await?;
        let (next, mut links) = (part.last_before_more().map(|it| it.code.to_string()), part.items);
        links.retain(|it| it.code.domain() == note.domain);
        let mark = |old: &Link, _| {
            let mut link = old.clone();
            if !link.is_remnant() && !link.is_unreadable() {
                // Or it would be public if the domain came back.
                if is_removed {
                    link.policy.audience = link.policy.effective_audience();
                }
                link.policy.domain_audience = audience;
            }
            Ok(link)
        };
        while !links.is_empty() {
            let written = self.write_links(&Context::system(), &links, mark).await;
            links.drain(..written.len());
            written
                .into_iter()
                .filter(|it| !matches!(it, Err(Failure::NoSuchLink)))
                .try_for_each(|it| it.map(drop))?;
        }
        Ok(next)
    }
}
