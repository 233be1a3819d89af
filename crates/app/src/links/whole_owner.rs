//! One change for every link of an owner, on every domain, and deleted ones too.

use std::{sync::Arc, time::Duration};

use linklet_core::{
    Owner, Time,
    links::{Code, Link, Position, Scope},
    store::Recorded,
};
use serde::{Deserialize, Serialize};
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

/// How far a pass over an owner's links has come, from the newest to the oldest.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pass {
    started_at: Time,
    saved_at: Time,
    /// The creation time and the code of the last link that is done.
    before: Option<(Time, String)>,
    /// Links from before this were done by an earlier pass.
    down_to: Option<Time>,
}

impl Recorded for Pass {
    const KIND: &str = "pass";
}

/// A later request starts over, since links may have been changed back by then.
const PASS_KEPT: Duration = Duration::from_hours(1);
/// For creates that were under way when a pass began, and for clocks that differ.
const OVERLAP: Duration = Duration::from_mins(1);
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
        self.change_all_of(cx, "block", owner, |link| Link {
            blocked: link.blocked || !link.is_remnant(),
            ..link
        })
        .await
    }

    /// Each link is changed in a write of its own, and one that is done needs no other. So after a
    /// crash the same call finishes the work. It goes on where the last call for this `purpose` stopped,
    /// and ends with a pass over the links that were made meanwhile.
    pub(crate) async fn change_all_of(
        self: &Arc<Self>,
        cx: &Context,
        purpose: &'static str,
        owner: Owner,
        change: impl Fn(Link) -> Link + Send + Sync + 'static,
    ) -> Result<Swept> {
        self.access.limits.take(cx, Meter::Changes)?;
        self.run_to_end(cx, None, async move |this, cx| {
            let _place = this.changes_to_many(&cx).try_take(&cx)?;
            let (started, now, id) =
                (Instant::now(), this.shared.now(), format!("{purpose}/{owner}"));
            let earlier =
                this.records.get::<Pass>(&id).await?.filter(|it| now < it.saved_at + PASS_KEPT);
            let new_pass =
                |now, down_to| Pass { started_at: now, saved_at: now, before: None, down_to };
            let mut pass = earlier.unwrap_or(new_pass(now, None));
            let (mut is_resumed, mut outcome) = (pass.before.is_some(), Swept::default());
            while !outcome.is_done
                && started.elapsed() < TIME_LIMIT
                && !this.shared.tasks.is_stopping()
            {
                pass.before = this.change_some(&cx, &owner, &pass, &change, &mut outcome).await?;
                pass.saved_at = this.shared.now();
                if pass.before.is_none() {
                    outcome.is_done = !std::mem::take(&mut is_resumed);
                    pass = new_pass(pass.saved_at, Some(pass.started_at - OVERLAP));
                }
                this.records.write(&id, |_| Ok((!outcome.is_done).then(|| pass.clone()))).await?;
            }
            Ok(outcome)
        })
        .await
    }

    /// Gives where the pass goes on, unless it has ended.
    async fn change_some(
        &self,
        cx: &Context,
        owner: &Owner,
        pass: &Pass,
        change: &impl Fn(Link) -> Link,
        outcome: &mut Swept,
    ) -> Result<Option<(Time, String)>> {
        let before = pass
            .before
            .as_ref()
            .map(|(time, code)| Position { time: *time, code: Code::from_stored(code) });
        let part = self.store.list(&Scope::Owner(owner.clone()), before.as_ref(), BATCH).await?;
        let is_in_pass = |link: &Link| Some(link.created_at) >= pass.down_to;
        let last = part.last_before_more().filter(|link| is_in_pass(link));
        let (next, mut links) =
            (last.map(|link| (link.created_at, link.code.to_string())), part.items);
        links.retain(is_in_pass);
        outcome.damaged += links.extract_if(.., |link| link.is_unreadable()).count() as u64;
        let if_still_theirs = |link: &Link, _| match link.owner.as_ref() == Some(owner) {
            true => Ok(change(link.clone())),
            false => Err(Failure::NoSuchLink),
        };
        while !links.is_empty() {
            let written = self.write_links(cx, &links, if_still_theirs).await;
            links.drain(..written.len());
            for written in written.into_iter().filter(|it| !matches!(it, Err(Failure::NoSuchLink)))
            {
                let Written { link, effect } = written?;
                outcome.changed += u64::from(effect == Effect::Changed && !link.is_remnant());
            }
        }
        Ok(next)
    }
}
