//! Gives a link a new name, and keeps the records of its further names in step with it.
//!
//! A name's record is written before the link lists it. So after a crash the name works and does not yet lead, and
//! the same request finishes the work. Who may do what under a name is decided by its link alone.

use std::sync::Arc;

use linklet_core::{
    Time,
    links::{Alias, Code, Link, MAX_NAMES},
};

use super::{IfMatch, Links, Written, write::as_link};
use crate::{Context, Failure, Result, access::Action};

impl Links {
    /// With `replace`, it may destroy a dead link that has the name.
    pub async fn rename(
        self: &Arc<Self>,
        cx: &Context,
        code: Code,
        seen: IfMatch,
        alias: Alias,
        replace: bool,
    ) -> Result<Link> {
        self.admit_change(cx, code, seen, async move |this, cx, code, seen| {
            let link = as_link(this.named(&code).await?)?;
            if seen.is_for_another(&link) {
                return Err(Failure::Replaced);
            }
            this.access.authorize(&cx, Action::Rename(&*this.domains.current().await?, &link))?;
            let domain = link.code.domain();
            let typed = alias.as_typed().map(|it| it.on(domain.as_ref()));
            // So that it can go back to a generated code, which has capitals.
            let earlier = link.all_names().find(|it| Some(it) == typed.as_ref());
            let name = earlier.unwrap_or_else(|| alias.code().on(domain.as_ref()));
            // The caller may be repeating a request whose answer was lost.
            if link.name() == name && seen.accepts_a_version_of(&link) && link.deleted_at.is_none()
            {
                return Ok(link);
            }
            seen.check(&link)?;
            check_renamed(&link, &name)?;

            let mut below = Vec::new();
            if name != link.code {
                this.refuse_lookalike(&cx, &alias, domain.as_ref(), Some(&link)).await?;
                this.nest(&cx, &mut link.under(&name), typed.as_ref()).await?;
                if link.policy.forward_path {
                    below = this.links_below(&name).await?;
                }
                this.add_name(&cx, &link, &name, replace).await?;
            }
            let lead = |now: &Link, _| {
                let mut renamed =
                    Some(now.clone()).filter(|it| it.id == link.id).ok_or(Failure::Replaced)?;
                this.access.authorize(&cx, Action::Manage(now))?;
                below.iter().for_each(|other| renamed.policy.note_name_below(&other.code));
                Ok(renamed.renamed(&name))
            };
            let mut link = this.write_link(&cx, &link.code, lead).await?.link;
            // The link is renamed, and this only covers a race with another writer.
            let _ = this.settle_nesting(&cx, &mut link).await;
            Ok(link)
        })
        .await
    }

    /// Writes the record by which `name` leads to `link`, unless it is there.
    pub(crate) async fn add_name(
        &self,
        cx: &Context,
        link: &Link,
        name: &Code,
        replace: bool,
    ) -> Result<()> {
        let is_there = |old: &Link| old.stands_for() == Some((link.code.clone(), link.id));
        if self.holder(name).await?.as_ref().is_some_and(is_there) {
            return Ok(());
        }
        let unused = self.make_way(cx, name, replace, |_| true).await?;
        let add = |old: Option<&Link>, now| match old {
            Some(old) if is_there(old) => Ok(old.clone()),
            Some(old) => self
                .admit_over(cx, old, replace, unused, now)
                .map(|()| link.further_name(name.clone(), now)),
            None => Ok(link.further_name(name.clone(), now)),
        };
        self.write_name(cx, name, add).await.map(drop)
    }

    /// [`Links::holder`], or the link for which that is a further name.
    pub(crate) async fn named(&self, code: &Code) -> Result<Option<Link>> {
        let Some(holder) = self.holder(code).await? else { return Ok(None) };
        Ok(self.behind(&holder).await?.or(Some(holder)))
    }

    /// The link for which `name` is a further name, unless that is gone.
    pub(crate) async fn behind(&self, name: &Link) -> Result<Option<Link>> {
        let Some((code, id)) = name.stands_for() else { return Ok(None) };
        Ok(self.store.link(&code).await?.filter(|link| link.id == id && !link.is_remnant()))
    }

    /// [`Links::write_name`], for what [`Links::named`] gives. Only a further name costs a read more.
    pub(super) async fn write_named(
        &self,
        cx: &Context,
        code: &Code,
        change: impl Fn(Option<&Link>, Time) -> Result<Link>,
    ) -> Result<Written> {
        let unless_further = |old: Option<&Link>, now| match old {
            Some(name) if name.is_further_name() => Ok(name.clone()),
            old => change(old, now),
        };
        let written = self.write_name(cx, code, unless_further).await?;
        if !written.link.is_further_name() {
            return Ok(written);
        }
        match self.behind(&written.link).await? {
            Some(link) => {
                let if_the_same =
                    |old: Option<&Link>, now| change(old.filter(|it| it.id == link.id), now);
                self.write_name(cx, &link.code, if_the_same).await
            }
            None => self.write_name(cx, code, change).await,
        }
    }

    /// Nothing may be written over a further name while its link is there.
    pub(super) async fn refuse_to_cut_off(&self, old: Option<&Link>, new: &Link) -> Result<()> {
        match old.filter(|old| old.stands_for() != new.stands_for()) {
            Some(name) if self.behind(name).await?.is_some() => {
                Err(Failure::AliasTaken(name.code.clone()))
            }
            _ => Ok(()),
        }
    }

    /// After `new` was written over `old`, gives the further names to the new owner, or leaves of them what is left of
    /// the link. If this fails, they stay held.
    pub(super) async fn settle_names(&self, cx: &Context, old: &Link, new: &Link) {
        let is_gone = new.id != old.id || new.is_remnant();
        if old.names.is_empty() || !(is_gone || old.owner != new.owner) {
            return;
        }
        let now = self.shared.now();
        for name in old.further_names() {
            let stored = self.store.link(&name).await.ok().flatten();
            let Some(stored) = stored.filter(|it| it.is_further_name() && it.id == old.id) else {
                continue;
            };
            let settled = match () {
                () if new.is_free() => stored.released(now),
                () if new.is_erased() => {
                    Link { blocked: new.blocked, ..stored.clone() }.erased(now)
                }
                () if is_gone => Link { version: stored.version, ..old.left_under(name, now) },
                () => Link { owner: new.owner.clone(), ..stored.clone() },
            };
            let (quietly, settled) = (cx.without_events(), self.lifetimes.stamp(settled, now));
            Box::pin(self.replace_links(&quietly, &[(&stored, &settled)])).await;
        }
    }
}

fn check_renamed(link: &Link, name: &Code) -> Result<()> {
    if link.is_unreadable() {
        return Err(Failure::Damaged("record"));
    }
    if link.deleted_at.is_some() {
        return Err(Failure::Gone);
    }
    let renamed = link.clone().renamed(name);
    if renamed.further_names().count() > MAX_NAMES.max(link.further_names().count()) {
        return Err(Failure::invalid(
            "alias",
            format!("would be one too many; a link may be given {MAX_NAMES} new names"),
        ));
    }
    match renamed.check_policy() {
        Err((option, why)) if link.check_policy().is_ok() => {
            Err(Failure::invalid("alias", format!("does not suit this link: {option} {why}")))
        }
        _ => Ok(()),
    }
}
