//! Finding a planned link its place, when its code may be taken.

use std::time::Duration;

use linklet_core::{Link, Time, store::StoreError};

use super::plan::Plan;
use crate::{
    Shortener,
    access::Client,
    failure::{Failure, Result},
};

/// Even with half of all codes taken, this many collisions in a row happen once in four billion.
const TURNS: usize = 32;
/// Redirectors may still hold clicks of a link that is replaced. Written after its statistics were
/// purged, they would start them anew, and for ever.
const WAIT_FOR_CLICKS: Duration = Duration::from_hours(24);

impl Shortener {
    /// Writes the link, under another code if need be, which the plan then holds. If someone with
    /// the same seed has written it already, returns that twin as it is now.
    pub(super) async fn place(&self, client: &Client, plan: &mut Plan) -> Result<Option<Link>> {
        let mut collisions = 0;
        for _ in 0..TURNS {
            let written = match self.store.link(&plan.link.code).await? {
                None => self.store.insert(vec![plan.link.clone()]).await.remove(0),
                Some(twin) if twin.id == plan.link.id => return Ok(Some(twin)),
                Some(old) if plan.link.is_alias => self.take_over(client, plan, &old).await?,
                Some(_) => {
                    collisions += 1;
                    plan.link.code = self.code(&plan.new, plan.attempt.seed, collisions);
                    continue;
                }
            };
            if written != Err(StoreError::Conflict) {
                return Ok(written.map(|()| None)?);
            }
        }
        Err(Failure::contended())
    }

    async fn take_over(
        &self,
        client: &Client,
        plan: &mut Plan,
        old: &Link,
    ) -> Result<Result<(), StoreError>> {
        let now = Time::now();
        // A late retry must not undo what its sender has done with the alias since.
        let is_overtaken = plan.attempt.is_repeat && old.created_at > plan.attempt.now;
        if is_overtaken || !client.caller.may_replace(old, now) {
            return Err(Failure::AliasTaken(old.code.clone()));
        }
        plan.link.version = old.next_version(now);
        let written = self.store.replace(&plan.link, old.version).await;
        if written.is_ok() {
            self.publisher.changed(&plan.link).await;
            self.purge_stats_with(&Link {
                version: plan.link.version,
                purge_at: old.purge_at.or(Some(now + WAIT_FOR_CLICKS)),
                ..old.clone()
            })
            .await;
        }
        Ok(written)
    }
}
