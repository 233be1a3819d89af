//! One change for every link of an owner, on every domain, and deleted ones too.

use std::{sync::Arc, time::Duration};

use linklet_core::{
    Owner,
    links::{Link, Position, Scope},
};
use tokio::time::Instant;

use super::{
    Links, Written,
    write::{BATCH, Effect},
};
use crate::{
    access::{Action, Meter},
    context::Context,
    failure::{Failure, Result},
    shared::Feature,
};

#[derive(Default)]
pub struct Swept {
    pub changed: u64,
    /// Links that stay as they are because the store cannot read them.
    pub damaged: u64,
    /// False if time ran out. The same request goes on from there.
    pub is_done: bool,
}

/// With one more batch, less than the minute for which gateways commonly wait.
const TIME_LIMIT: Duration = Duration::from_secs(45);

impl Links {
    pub async fn block_all_of(self: &Arc<Self>, cx: &Context, owner: Owner) -> Result<Swept> {
        self.access.authorize(cx, Action::ManageBlocks)?;
        if !self.owner_exists(&owner).await? {
            return Err(Failure::NotFound(
                "No owner of this name has a member, a key or a link. Check its spelling.",
            ));
        }
        self.change_all_of(cx, owner, |link| Link { blocked: !link.is_remnant(), ..link }).await
    }

    /// Each link is changed in a write of its own, and one that is done needs no other. So after a
    /// crash the same call finishes the work.
    pub(crate) async fn change_all_of(
        self: &Arc<Self>,
        cx: &Context,
        owner: Owner,
        change: impl Fn(Link) -> Link + Send + Sync + 'static,
    ) -> Result<Swept> {
        self.access.limits.take(cx, Meter::Changes)?;
        self.run_to_end(cx, None, async move |this, cx| {
            let _turn = this.turn_for_many(&cx)?;
            let (started, scope) = (Instant::now(), Scope::Owner(owner.clone()));
            let (mut outcome, mut before) = (Swept::default(), None);
            while !outcome.is_done
                && started.elapsed() < TIME_LIMIT
                && !this.shared.tasks.is_stopping()
            {
                let mut links = this.store.list(&scope, before.as_ref(), BATCH).await?;
                (outcome.is_done, before) =
                    (links.len() < BATCH, links.last().map(Position::of_creation));
                outcome.damaged += links.extract_if(.., |link| link.is_unreadable()).count() as u64;
                let if_still_theirs = |link: &Link, _| match link.owner.as_ref() == Some(&owner) {
                    true => Ok(change(link.clone())),
                    false => Err(Failure::NoSuchLink),
                };
                for written in this.write_links(&cx, links, if_still_theirs).await {
                    match written {
                        Err(Failure::NoSuchLink) => {}
                        written => {
                            let Written { link, effect } = written?;
                            outcome.changed +=
                                u64::from(effect == Effect::Changed && !link.is_remnant());
                        }
                    }
                }
            }
            Ok(outcome)
        })
        .await
    }
}
