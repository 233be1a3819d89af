//! What the directory searches. It is read from the store for each question, unless it is large.

use std::{cmp::Reverse, sync::Arc};

use linklet_core::{
    Owner,
    links::{Audience, Code, Link, Position, Scope},
};
use tokio::time::{Instant, sleep};

use super::{Directory, nearness};
use crate::{Result, links::searchable};

pub(super) struct Index {
    /// The most clicked first, and of equals the newest.
    pub(super) entries: Vec<Entry>,
    pub(super) is_whole: bool,
    /// It answers the questions that are asked before this.
    good_until: Instant,
}

pub(super) struct Entry {
    pub(super) code: Code,
    pub(super) owner: Option<Owner>,
    pub(super) audience: Audience,
    /// Its leading name, as [`nearness::bare`] gives it.
    pub(super) name: String,
    pub(super) text: String,
    pub(super) clicks: Option<u64>,
}

/// The newest so many are in the directory.
const MAX_LINKS: usize = 50_000;
const MAX_TEXT_BYTES: usize = 1500;
const LINKS_PER_READ: usize = 2000;
/// An index of more links is kept, for so many times as long as it took to read.
const FEW_LINKS: usize = 1000;
const KEPT_TIMES: u32 = 10;

impl Entry {
    pub(super) fn of(link: &Link, audience: Audience, shows_target: bool) -> Self {
        let mut text = searchable(link, shows_target);
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        text.shrink_to_fit();
        let name = nearness::bare(link.name().name());
        Self {
            code: link.code.clone(),
            owner: link.owner.clone(),
            audience,
            name,
            text,
            clicks: None,
        }
    }
}

impl Directory {
    /// However many ask at once, the store is read once at a time.
    pub(super) async fn index(self: Arc<Self>) -> Result<Arc<Index>> {
        let asked_at = Instant::now();
        let mut held = self.index.lock().await;
        if let Some(index) = held.clone().filter(|it| asked_at < it.good_until) {
            return Ok(index);
        }
        let index = held.insert(Arc::new(self.read_index().await?)).clone();
        let (this, until) = (self.clone(), index.good_until);
        // So that nothing stays in memory of a link that is erased.
        tokio::spawn(async move {
            sleep(until.duration_since(Instant::now())).await;
            this.index.lock().await.take_if(|it| it.good_until == until);
        });
        Ok(index)
    }

    async fn read_index(&self) -> Result<Index> {
        let (started, mut entries, mut before, mut count) = (Instant::now(), Vec::new(), None, 0);
        // Their audiences must be known.
        self.links.domains.current().await?;
        loop {
            let part =
                self.links.store.list(&Scope::Internal, before.as_ref(), LINKS_PER_READ).await?;
            let totals = self.links.counts.totals(&part.items).await.ok();
            for link in &part.items {
                let clicks = totals.as_ref().and_then(|all| {
                    all.get(&link.id).map_or(Some(0), |it| Some(it.as_ref()?.clicks))
                });
                entries.extend(self.entry_of(link).map(|entry| Entry { clicks, ..entry }));
            }
            (before, count) =
                (part.last_before_more().map(Position::of_creation), count + part.items.len());
            if before.is_none() || count >= MAX_LINKS {
                break;
            }
        }
        entries.sort_by_key(|entry| Reverse(entry.clicks));
        let good_until = if count > FEW_LINKS {
            Instant::now() + started.elapsed() * KEPT_TIMES
        } else {
            started
        };
        Ok(Index { entries, is_whole: before.is_none(), good_until })
    }
}
