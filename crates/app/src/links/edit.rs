//! Editing, deleting and restoring one link.

use std::sync::Arc;

use linklet_core::{
    Owner, Seed, Target, Time,
    domains::DomainList,
    links::{Code, Expiry, Link, Password, PasswordHash, options::Options},
};

use super::{Links, create::End, policy::check_policy, precondition::IfMatch};
use crate::{
    access::{Action, Meter},
    context::{Context, Principal},
    domains::refuse_blocked,
    failure::{Failure, Result},
    shared::Feature,
};

/// What is absent stays as it is.
#[derive(Clone, Default)]
pub struct LinkEdit {
    pub target: Option<Target>,
    pub expiry: Option<Expiry>,
    pub options: Options,
    pub password: Option<Option<Password>>,
    /// From an admin who leaves `blocked` out, `true` blocks the link. Only `blocked` lifts a block.
    pub disabled: Option<bool>,
    pub blocked: Option<bool>,
    pub owner: Option<Owner>,
}

/// An edit that is ready to be applied to any number of links.
#[derive(Clone)]
pub(crate) struct Prepared {
    pub(crate) fields: LinkEdit,
    password: Option<Option<PasswordHash>>,
    pub(crate) forwards_paths: bool,
    pub(crate) domains: Arc<DomainList>,
}

impl Links {
    pub async fn edit(
        self: &Arc<Self>,
        cx: &Context,
        code: Code,
        seen: IfMatch,
        edit: LinkEdit,
    ) -> Result<Link> {
        self.admit_change(cx, code, seen, async move |this, cx, code, seen| {
            let edit = this.prepare(&cx, edit).await?;
            let change = |old: &Link, below: &[Link], now| {
                refuse_to_edit(&cx, old, &edit.fields)?;
                seen.check(old)?;
                this.edited(&cx, old, old.clone(), &edit, below, now)
            };
            this.change_with_nesting(&cx, &code, &seen, &edit, change).await
        })
        .await
    }

    /// [`Links::change`]. Where `edit` forwards paths, `change` also gets the links below this one.
    pub(super) async fn change_with_nesting(
        &self,
        cx: &Context,
        code: &Code,
        seen: &IfMatch,
        edit: &Prepared,
        change: impl Fn(&Link, &[Link], Time) -> Result<Link>,
    ) -> Result<Link> {
        let link = if edit.forwards_paths { self.stored(code).await? } else { None };
        let below = match link {
            Some(link) => self.links_below_any_name(&link).await?,
            None => Vec::new(),
        };
        let mut link = self.change(cx, code, seen, |old, now| change(old, &below, now)).await?;
        if edit.forwards_paths {
            self.settle_nesting(cx, &mut link).await?;
        }
        Ok(link)
    }

    /// Checks what can be checked without a link.
    pub(crate) async fn prepare(&self, cx: &Context, fields: LinkEdit) -> Result<Prepared> {
        let (alone, domains) = (fields.options.alone().policy, self.domains.current().await?);
        fields
            .target
            .iter()
            .try_for_each(|it| self.domains.refuse_short_url(&domains, "longUrl", it))?;
        self.admit_policy(&domains, &alone)?;
        self.access.admit_audience(cx, alone.audience)?;
        if let Some(owner) = &fields.owner {
            self.refuse_unknown_owner(cx, owner, "owner").await?;
        }
        let salt = Seed::new(&mut rand::rng());
        let password = match &fields.password {
            Some(Some(it)) => {
                self.access.limits.check(cx, Meter::Passwords)?;
                Some(Some(self.hash(cx, it, salt).await?))
            }
            cleared => cleared.as_ref().map(|_| None),
        };
        Ok(Prepared { fields, password, forwards_paths: alone.forward_path, domains })
    }

    pub async fn delete(self: &Arc<Self>, cx: &Context, code: Code, seen: IfMatch) -> Result<Link> {
        self.set_deleted(cx, code, seen, true).await
    }

    /// Brings a deleted link back as it was, with its clicks, and blocked if it is blocked.
    pub async fn restore(
        self: &Arc<Self>,
        cx: &Context,
        code: Code,
        seen: IfMatch,
    ) -> Result<Link> {
        self.set_deleted(cx, code, seen, false).await
    }

    /// Doing it again is no error, so a caller whose answer was lost may repeat the request.
    async fn set_deleted(
        self: &Arc<Self>,
        cx: &Context,
        code: Code,
        seen: IfMatch,
        deleted: bool,
    ) -> Result<Link> {
        self.admit_change(cx, code, seen, async move |this, cx, code, seen| {
            this.change(&cx, &code, &seen, |link, now| {
                if link.is_unreadable() {
                    // What was lost may have been its expiry, so a restore must not make it live.
                    let tombstone =
                        Link { requires: Vec::new(), disabled: true, ..link.clone() }.deleted(now);
                    return deleted.then_some(tombstone).ok_or(Failure::Damaged("record"));
                }
                if link.deleted_at.is_some() == deleted && seen.accepts_a_version_of(link) {
                    return Ok(link.clone());
                }
                seen.check(link)?;
                Ok(Link { deleted_at: deleted.then_some(now), ..link.clone() })
            })
            .await
        })
        .await
    }

    /// Counts the request, checks a manage token, and then runs `work` to its end.
    pub(super) async fn admit_change<F: Future<Output = Result<Link>> + Send>(
        self: &Arc<Self>,
        cx: &Context,
        code: Code,
        seen: IfMatch,
        work: impl FnOnce(Arc<Self>, Context, Code, IfMatch) -> F + Send + 'static,
    ) -> Result<Link> {
        self.access.authorize(cx, Action::ManageLinks)?;
        self.access.limits.take(cx, Meter::Changes)?;
        self.run_to_end(cx, Some(code.clone()), async move |this, cx| {
            if let Principal::Token(token) = cx.principal {
                this.check_token(&cx, token, &code, &seen).await?;
            } else if !this.domains.current().await?.audience(code.domain().as_ref()).is_public()
                && !cx.is_admin()
            {
                this.known_to(&cx, &code).await?.ok_or(Failure::NoSuchLink)?;
            }
            work(this, cx, code, seen).await
        })
        .await
    }

    /// Applies `change` to a link that the caller manages.
    async fn change(
        &self,
        cx: &Context,
        code: &Code,
        seen: &IfMatch,
        change: impl Fn(&Link, Time) -> Result<Link>,
    ) -> Result<Link> {
        let written = self.write_link(cx, code, |link, now| {
            if seen.is_for_another(link) {
                return Err(Failure::Replaced);
            }
            self.access.authorize(cx, Action::Manage(link))?;
            change(link, now)
        });
        Ok(written.await?.link)
    }

    /// `link` is `old`, perhaps with changes of the caller's own, which the same rules then cover.
    pub(crate) fn edited(
        &self,
        cx: &Context,
        old: &Link,
        mut link: Link,
        prepared: &Prepared,
        below: &[Link],
        now: Time,
    ) -> Result<Link> {
        let Prepared { fields: edit, password, domains, .. } = prepared;
        link.target = edit.target.clone().unwrap_or(link.target);
        edit.options.apply(&mut link);
        refuse_blocked(domains, Some(old), &link)?;
        let is_retargeted = link.target != old.target || link.policy.urls().ne(old.policy.urls());
        if old.blocked && (edit.disabled == Some(false) || is_retargeted) {
            self.access.authorize(cx, Action::Unblock)?;
        }
        match (edit.disabled, edit.blocked) {
            (disabled, Some(blocked)) => {
                if blocked != old.blocked {
                    self.access.authorize(cx, Action::Block)?;
                }
                (link.disabled, link.blocked) = (disabled.unwrap_or(old.disabled), blocked);
            }
            (Some(true), None) if cx.is_admin() => link.blocked = true,
            (Some(true), None) => link.disabled = true,
            (Some(false), None) => link.disabled = false,
            (None, None) => {}
        }
        if let Some(to) = edit.owner.as_ref().filter(|to| old.owner.as_ref() != Some(to)) {
            self.access.authorize(cx, Action::Move { from: old.owner.as_ref(), to })?;
            self.access.authorize(cx, Action::MoveOn(domains, old.code.domain().as_ref(), to))?;
            link = link.given_to(to);
        }
        if let Some(expiry) = edit.expiry {
            link.expires_at = self.end(&link, End::Exactly(expiry), now)?;
        }
        // An import may have brought a link that fails this, and its title must still be editable.
        if is_retargeted || (&link.policy, link.expires_at) != (&old.policy, old.expires_at) {
            check_policy(&link, Some(old))?;
        }
        link.policy.password = password.clone().unwrap_or(link.policy.password);
        if !old.policy.forward_path {
            self.forward_above(cx, &mut link, below)?;
        }
        Ok(link)
    }
}

pub(crate) fn refuse_to_edit(cx: &Context, link: &Link, edit: &LinkEdit) -> Result<()> {
    if link.is_unreadable() {
        return Err(Failure::Damaged("record"));
    }
    // A block outlasts a delete, so an admin can set and lift one on a tombstone.
    let sets_block = cx.is_admin() && (edit.blocked.is_some() || edit.disabled == Some(true));
    if link.deleted_at.is_some() && !sets_block { Err(Failure::Gone) } else { Ok(()) }
}
