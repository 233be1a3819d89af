//! A manager's import is held to the rules of a create: their own team, their domains, nobody else's
//! names, and their rate and allowance.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use linklet_core::{
    Digest, Seed,
    links::{Link, LinkId},
};
use tokio::time::{Instant, sleep};

use super::{Admitted, CALLS_AT_ONCE, Import, Incoming, Origin, Outcome, clashes::clash};
use crate::{
    access::{Action, Meter},
    failure::{Failure, Result},
};

/// For the rate to allow one batch.
const LONGEST_WAIT: Duration = Duration::from_mins(2);

impl Import<'_> {
    /// Takes from a row what only an admin may say.
    pub(super) async fn narrow(&self, row: &mut Incoming) -> Result<()> {
        let link = &mut row.link;
        self.app.access.authorize(&self.cx, Action::Import(link.owner.as_ref()))?;
        link.disabled |= std::mem::take(&mut link.blocked);
        // The maximum lifetime counts from it.
        link.created_at = link.created_at.min(self.app.now());
        // Clicks and spent visits go by the id, so another link's must not be taken on.
        if row.origin == Origin::Table
            && self.app.links.stored(&link.code).await?.is_none_or(|old| old.id != link.id)
        {
            let (id, code) = (link.id.to_string(), link.code.as_str());
            link.id = LinkId::draw(Seed(Digest::of(&[b"manager", id.as_bytes(), code.as_bytes()])));
        }
        Ok(())
    }

    /// Refuses the rows that the caller could not create, and pays for those that are new.
    pub(super) async fn check_and_pay(&self, items: &mut [Admitted]) -> Result<()> {
        self.app.access.limits.check(&self.cx, Meter::Fruitless)?;
        let checks = stream::iter(items).map(|item| self.check(item));
        let are_new: Vec<bool> =
            checks.buffer_unordered(CALLS_AT_ONCE).try_collect().boxed().await?;
        let new = are_new.into_iter().filter(|&is_new| is_new && !self.mode.dry_run).count() as u32;
        self.app.access.spend(&self.cx, new).await?;
        *self.paid.lock() += new;
        let deadline = Instant::now() + LONGEST_WAIT;
        for _ in 0..new {
            while let Err(limited) = self.app.access.limits.take_links(&self.cx, 1).await {
                match limited {
                    Failure::RateLimited { wait, .. }
                        if Instant::now() + wait < deadline
                            && !self.app.shared.tasks.is_stopping() =>
                    {
                        sleep(wait).await
                    }
                    _ => return Err(limited),
                }
            }
        }
        Ok(())
    }

    /// Whether the row makes a new link.
    async fn check(&self, item: &mut Admitted) -> Result<bool> {
        let Ok(row) = item else { return Ok(false) };
        let (link, domain) = (&row.link, row.link.code.domain());
        let checked = async {
            let action = Action::ImportOn(&self.domains, domain.as_ref(), link.owner.as_ref());
            self.app.access.authorize(&self.cx, action)?;
            let old = self.app.links.holder(&link.code).await?;
            old.iter().try_for_each(|old| self.refuse_anothers(old))?;
            if old.as_ref().is_none_or(|old| {
                old.is_remnant() || (link.policy.forward_path && !old.policy.forward_path)
            }) {
                self.app.links.admit_name(&self.cx, link).await?;
            }
            Ok(old.is_none_or(|old| old.is_remnant()))
        };
        let why = match checked.await {
            Err(Failure::AliasTaken(_)) => clash(link, TAKEN),
            Err(Failure::Overlaps(field, why)) => {
                clash(link, format!("cannot come in: its {field} {why}"))
            }
            Err(Failure::Forbidden(why)) => clash(link, format!("cannot come in. {why}")),
            checked => return checked,
        };
        self.app.access.limits.charge(&self.cx, Meter::Fruitless, 1);
        *item = Err(Outcome::Refused(why.to_string()));
        Ok(false)
    }

    /// It says nothing of the link.
    pub(super) fn refuse_anothers(&self, old: &Link) -> Result<()> {
        self.app
            .access
            .authorize(&self.cx, Action::Manage(old))
            .map_err(|_| Failure::AliasTaken(old.code.clone()))
    }
}

pub(super) const TAKEN: &str = "is someone else's name, in this or another letter case";
