//! From what was asked for to the link that should be stored.

use std::sync::Arc;

use linklet_core::{
    Seed, Time,
    access::Secret,
    links::{Code, Expiry, Link, LinkId},
};

use super::{
    passwords::{Hashed, Passwords},
    request::{End, NewLink},
};
use crate::{
    access::Action,
    context::Context,
    domains::refuse_blocked,
    failure::{Failure, InField, Result},
    links::Links,
    retry::Attempt,
};

pub struct Created {
    pub link: Link,
    /// Found by `reuse`, and not made by this request or an earlier attempt at it.
    pub reused: bool,
    pub token: Option<Secret>,
    /// Written by this very attempt, which therefore pays for it.
    pub(super) is_new: bool,
}

pub(super) struct Plan {
    pub(super) new: NewLink,
    pub(super) attempt: Attempt,
    pub(super) link: Link,
    pub(super) password: Option<Arc<Hashed>>,
    /// `reuse` shows a link, so a caller who may not read the team's gets only their own.
    pub(super) reuses_own_only: bool,
    token: Option<Secret>,
}

impl Links {
    /// Names each item's domain by its own host, and refuses those that may not be there.
    pub(super) async fn place_on_domains(
        &self,
        cx: &Context,
        items: Vec<Result<NewLink>>,
    ) -> Result<Vec<Result<NewLink>>> {
        // A domain may have been added, removed or closed to the caller a moment ago.
        let names_one = items.iter().flatten().any(|new| new.domain.is_some());
        let all =
            if names_one { self.domains.latest().await } else { self.domains.current().await }?;
        let place = |mut new: NewLink| {
            self.domains.refuse_short_url(&all, "longUrl", &new.target)?;
            let alone = Link { target: new.target.clone(), ..new.options.alone() };
            self.admit_policy(&all, &alone.policy).and(refuse_blocked(&all, None, &alone))?;
            self.access.admit_audience(cx, alone.policy.audience)?;
            let domain = new.domain.as_ref().map(|host| self.domains.among(&all, host));
            let domain = domain.transpose().map_err(Failure::in_domain_field)?.flatten();
            new.domain = domain.map(|domain| domain.host.clone());
            self.access.authorize(cx, Action::CreateOn(&all, new.domain.as_ref()))?;
            Ok(new)
        };
        Ok(items.into_iter().map(|item| item.and_then(place)).collect())
    }

    /// The link has no expiry until [`Links::set_times`] gives it one.
    pub(super) fn plan(
        &self,
        cx: &Context,
        new: NewLink,
        attempt: Attempt,
        token_seed: Seed,
        passwords: &Passwords,
    ) -> Result<Plan> {
        if new.reuse {
            self.access.authorize(cx, Action::UseKey("use reuse"))?;
        }
        let owner = cx.owner().cloned();
        let (code, id) = (self.code(&new, attempt.seed, 0), LinkId::draw(attempt.seed));
        let token =
            owner.is_none().then(|| Secret::token_from(token_seed.derive(&id.to_string(), 0)));
        let mut link = Link {
            is_alias: new.alias.is_some(),
            owner,
            created_by: cx.creator(),
            token: token.as_ref().map(Secret::hash),
            ..Link::new(code, id, new.target.clone(), attempt.first_at)
        };
        new.options.apply(&mut link);
        let password = passwords.of(&new);
        link.policy.password = password.as_ref().map(|it| it.hash.clone());
        let reuses_own_only = new.reuse && !self.access.may(cx, Action::List(cx.owner()));
        Ok(Plan { new, attempt, link, password, reuses_own_only, token })
    }

    /// A lifetime counts from now, however long ago the first attempt was. A link that never ends
    /// keeps that attempt's date, so that every attempt answers alike.
    pub(super) fn set_times(&self, plan: &mut Plan) -> Result<()> {
        let link = self.made_at(plan, self.shared.now())?;
        if link.expires_at.is_some() {
            plan.link = link;
        }
        Ok(())
    }

    /// What the attempt that wrote `stored` answered, however the link was edited since.
    pub(super) fn as_first_answered(&self, plan: Plan, stored: Link) -> Created {
        let first = self.made_at(&plan, stored.created_at).ok();
        let first = first.map(|first| Link {
            code: stored.code.clone(),
            created_by: stored.created_by.clone(),
            ..first
        });
        let was_edited = |first: &Link| {
            stored != Link { version: stored.version, purge_at: stored.purge_at, ..first.clone() }
        };
        let link = first.filter(was_edited).unwrap_or(stored);
        Created { token: plan.token, ..Created::found(link, false) }
    }

    fn made_at(&self, plan: &Plan, time: Time) -> Result<Link> {
        let mut link = Link { created_at: time, version: time.millis(), ..plan.link.clone() };
        link.expires_at = self.end(&link, plan.new.end, time)?;
        link.purge_at = self.lifetimes.purge_time(&link, time);
        Ok(link)
    }

    /// The code to try after `collisions` others were found taken.
    pub(super) fn code(&self, new: &NewLink, seed: Seed, collisions: u64) -> Code {
        let code = match &new.alias {
            Some(alias) => alias.code().clone(),
            None => self.code_style.draw(seed.derive("try", collisions)),
        };
        code.on(new.domain.as_ref())
    }

    pub(crate) fn end(&self, link: &Link, end: End, now: Time) -> Result<Option<Time>> {
        match end {
            End::Default(preferred) => Ok(self.lifetimes.default_end(link, preferred)),
            End::Exactly(expiry) => {
                let field = if matches!(expiry, Expiry::In(_)) { "expiresIn" } else { "expiresAt" };
                self.lifetimes.end(link, expiry, now).in_field(field)
            }
        }
    }
}

impl Plan {
    /// For a link that this attempt has written.
    pub(super) fn made(self) -> Created {
        Created { link: self.link, reused: false, token: self.token, is_new: true }
    }
}

impl Created {
    /// For a link that was there already.
    pub(super) fn found(link: Link, reused: bool) -> Self {
        Self { link, reused, token: None, is_new: false }
    }
}
