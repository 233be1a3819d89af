//! Giving links to another owner: all of one owner's, or one that has no owner yet.

use std::sync::Arc;

use linklet_core::{
    Owner,
    access::{Role, Secret},
    links::{Code, Link, Scope},
};

use super::{Links, precondition::IfMatch, whole_owner::Swept};
use crate::{
    access::{Action, Meter, NOT_YOURS},
    context::{Context, Principal},
    failure::{Failure, Result},
    shared::Feature,
};

impl Links {
    /// Moves every link of `from`, deleted ones and held names too. Statistics hang on a link's id, so they follow.
    pub async fn transfer(self: &Arc<Self>, cx: &Context, from: Owner, to: Owner) -> Result<Swept> {
        self.access.authorize(cx, Action::Move { from: Some(&from), to: &to })?;
        if from == to {
            return Err(Failure::invalid("to", "must be another owner"));
        }
        self.refuse_unknown_owner(cx, &to, "to").await?;
        let all = self.domains.current().await?;
        let domains = all.iter().map(|domain| Some(&domain.host)).chain([None]);
        for domain in domains.filter(|&domain| all.admits(domain, Some(&from))) {
            self.access.authorize(cx, Action::MoveOn(&all, domain, &to))?;
        }
        self.change_all_of(cx, "transfer", from, move |link| link.given_to(&to)).await
    }

    /// Nobody could reach what went to a mistyped name. A caller who could not act for that owner anyway
    /// is refused elsewhere, and does not learn here whether it exists.
    pub(crate) async fn refuse_unknown_owner(
        &self,
        cx: &Context,
        owner: &Owner,
        field: &'static str,
    ) -> Result<()> {
        if !cx.has_role(Role::Manager, Some(owner)) {
            return Ok(());
        }
        self.access.refuse_as_receiver(owner, field).await?;
        if self.owner_exists(owner).await? {
            return Ok(());
        }
        Err(Failure::invalid(
            field,
            format!(
                "names {:?}, which has no member, key or link. Check its spelling, or first give the new team a member or a key",
                owner.as_str()
            ),
        ))
    }

    pub(super) async fn owner_exists(&self, owner: &Owner) -> Result<bool> {
        Ok(self.access.knows(owner).await?
            || !self.store.list(&Scope::Owner(owner.clone()), None, 1).await?.items.is_empty())
    }

    /// Gives a link that was made without a key to the caller's owner. Its manage token ends.
    pub async fn claim(self: &Arc<Self>, cx: &Context, code: Code, token: Secret) -> Result<Link> {
        self.access.authorize(cx, Action::Claim)?;
        let owner = cx.owner().ok_or(NOT_YOURS)?.clone();
        self.access.limits.take(cx, Meter::Changes)?;
        self.run_to_end(cx, Some(code.clone()), async move |this, cx| {
            let as_claimed = |link: &Link| {
                let claimed = Link { created_by: cx.creator(), ..link.clone().given_to(&owner) };
                this.access.authorize(&cx, Action::Manage(&claimed)).map(|()| claimed)
            };
            // The caller may be repeating a request whose answer was lost.
            if let Some(link) =
                this.stored(&code).await?.filter(|link| link.owner.as_ref() == Some(&owner))
            {
                return this.access.authorize(&cx, Action::Manage(&link)).map(|()| link);
            }
            let bearer = Context { principal: Principal::Token(token.hash()), ..cx.clone() };
            this.check_token(&bearer, token.hash(), &code, &IfMatch::default()).await?;
            let written = this.write_link(&cx, &code, |link, _| {
                this.access.authorize(&bearer, Action::Manage(link)).and(as_claimed(link))
            });
            Ok(written.await?.link)
        })
        .await
    }
}
