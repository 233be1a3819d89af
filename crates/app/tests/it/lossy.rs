//! The store's links behind a network that can lose an insert, or its reply, and can make lists slow.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use linklet_core::{
    Host, Owner, Tag, Time,
    event::Event,
    links::{Code, Link, LinkStore, Position, Replacement, Scope},
    store::{Part, Result, StoreError},
};
use parking_lot::Mutex;
use tokio::time::advance;

pub(crate) struct Lossy {
    pub(crate) store: Arc<dyn LinkStore>,
    pub(crate) inserts: Mutex<Inserts>,
    /// How far each list moves the paused clock.
    pub(crate) list_time: Mutex<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Inserts {
    Work,
    Fail,
    LoseTheirReply,
}

#[async_trait]
impl LinkStore for Lossy {
    async fn insert(&self, links: Vec<(Link, Option<Event>)>) -> Vec<Result<()>> {
        let (inserts, no_reply) = (
            *self.inserts.lock(),
            vec![Err(StoreError::Unavailable("no reply".into())); links.len()],
        );
        let outcomes =
            if inserts == Inserts::Fail { Vec::new() } else { self.store.insert(links).await };
        if inserts == Inserts::Work { outcomes } else { no_reply }
    }

    async fn link(&self, code: &Code) -> Result<Option<Link>> {
        self.store.link(code).await
    }

    async fn links(&self, codes: &[Code]) -> Result<Part<Link>> {
        self.store.links(codes).await
    }

    async fn outlines(&self, codes: &[Code]) -> Result<Vec<Link>> {
        self.store.outlines(codes).await
    }

    async fn replace(&self, replacements: Vec<Replacement>) -> Vec<Result<()>> {
        self.store.replace(replacements).await
    }

    async fn links_due(
        &self,
        after: &Position,
        now: Time,
        limit: usize,
    ) -> Result<Part<(Position, Link)>> {
        self.store.links_due(after, now, limit).await
    }

    async fn remove(&self, links: &[Link]) -> Result<()> {
        self.store.remove(links).await
    }

    async fn list(
        &self,
        scope: &Scope,
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Part<Link>> {
        let time = *self.list_time.lock();
        if !time.is_zero() {
            advance(time).await;
        }
        self.store.list(scope, before, limit).await
    }

    async fn links_on(
        &self,
        domain: Option<&Host>,
        after: &Code,
        limit: usize,
    ) -> Result<Part<Link>> {
        self.store.links_on(domain, after, limit).await
    }

    async fn outlines_starting_with(
        &self,
        prefixes: &[String],
        domain: Option<&Host>,
        limit: usize,
    ) -> Result<Vec<Link>> {
        self.store.outlines_starting_with(prefixes, domain, limit).await
    }

    async fn log_events(&self) -> Result<()> {
        self.store.log_events().await
    }

    async fn tag_starting_with(&self, owner: &Owner, prefixes: &[String]) -> Result<Option<Tag>> {
        self.store.tag_starting_with(owner, prefixes).await
    }
}
