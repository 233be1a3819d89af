//! Hosts that no link may lead to. A block changes no link: redirectors apply it to each visit.

use std::sync::Arc;

use linklet_core::{
    domains::{Block, DomainList},
    event::{changes, verb},
    links::Link,
};
use serde_json::json;

use super::Domains;
use crate::{
    access::Action,
    context::Context,
    failure::{Failure, InField, Result},
    shared::Feature,
};

const NOT_BLOCKED: Failure = Failure::NotFound(
    "This very host is not blocked. A host above it may be, or the blocklist file may name it.",
);

impl Domains {
    /// Oldest first.
    pub async fn blocks(&self, cx: &Context) -> Result<Vec<Block>> {
        self.access.authorize(cx, Action::ManageBlocks)?;
        Ok(self.latest().await?.blocks().to_vec())
    }

    /// For a host that is blocked already, a `reason` replaces the old one. It also says whether the block is new.
    pub async fn block_host(
        self: &Arc<Self>,
        cx: &Context,
        host: String,
        reason: Option<String>,
    ) -> Result<(Block, bool)> {
        self.access.authorize(cx, Action::ManageBlocks)?;
        self.run_to_end(cx, None, async move |this, cx| {
            let new = Block {
                host: host.clone(),
                reason,
                created_at: this.shared.now(),
                created_by: cx.actor(),
            };
            let over = |old: Option<Block>| {
                old.map_or(new.clone(), |old| Block {
                    reason: new.reason.clone().or(old.reason),
                    ..old
                })
            };
            let old = this.write_block(&cx, &host, |old| Ok(Some(over(old)))).await?;
            Ok((over(old.clone()), old.is_none()))
        })
        .await
    }

    pub async fn unblock_host(self: &Arc<Self>, cx: &Context, host: String) -> Result<()> {
        self.access.authorize(cx, Action::ManageBlocks)?;
        self.run_to_end(cx, None, async move |this, cx| {
            this.write_block(&cx, &host, |old| old.map(|_| None).ok_or(NOT_BLOCKED)).await.map(drop)
        })
        .await
    }

    /// The blocked host that one of the link's URLs is on or below.
    pub fn blocked_host(&self, link: &Link) -> Option<String> {
        let domains = self.known.get()?;
        link.urls().find_map(|url| domains.blocking(url.as_str())).map(String::from)
    }

    pub(crate) async fn anonymize_blocks(&self, actors: &[String]) -> Result<()> {
        let anonymized = |all: &DomainList| {
            let mut all = all.clone();
            all.creators_of_blocks().for_each(|by| by.anonymize(actors));
            all
        };
        let known = self.latest().await?;
        if anonymized(&known).blocks() != known.blocks() {
            self.write_domains(|all| Ok((anonymized(all), None))).await?;
        }
        Ok(())
    }

    /// Gives the block as it was before.
    pub(crate) async fn write_block(
        &self,
        cx: &Context,
        host: &str,
        change: impl Fn(Option<Block>) -> Result<Option<Block>>,
    ) -> Result<Option<Block>> {
        let (mut old, mut outcome) = (None, "");
        self.write_domains(|all| {
            old = all.blocks().iter().find(|block| block.host == host).cloned();
            let new = change(old.clone())?;
            outcome = verb(&old, &new);
            let fields = |block: &Option<Block>| {
                json!(block.as_ref().map(|it| json!({ "host": it.host, "reason": it.reason })))
            };
            let event = self.shared.event(
                cx,
                format!("block.{outcome}"),
                None,
                host,
                changes(&fields(&old), &fields(&new)),
            );
            Ok((all.with_block(host, new).in_field("host")?, event))
        })
        .await?;
        tracing::info!(request = &*cx.request_id, caller = cx.to_string(), host, outcome, "block");
        Ok(old)
    }
}

/// A URL that the link had already passes, so that the rest of such a link can still be edited.
pub(crate) fn refuse_blocked(domains: &DomainList, old: Option<&Link>, new: &Link) -> Result<()> {
    let urls = [("longUrl", &new.target)].into_iter().chain(new.policy.urls());
    let mut added = urls.filter(|(_, url)| old.is_none_or(|old| old.urls().all(|it| it != *url)));
    match added.find_map(|(field, url)| Some((field, domains.blocking(url.as_str())?))) {
        Some((field, host)) => {
            Err(Failure::invalid(field, format!("leads to {host}, which an admin has blocked")))
        }
        None => Ok(()),
    }
}
