//! Reading one link.

use std::collections::HashMap;

use linklet_core::{
    Digest,
    links::{Code, Link, Scope, State},
};

use super::{Links, precondition::IfMatch, write::as_link};
use crate::{
    access::{Action, Meter, NOT_YOURS},
    context::{Context, Principal},
    failure::{Failure, Result},
};

/// A link, and how much of it the caller may see.
pub enum View {
    Whole(Link),
    Public(Link),
}

const PRIVATE: Failure = Failure::Forbidden(
    "This link is private. Only its owner, its manage token or an admin may read it.",
);

impl View {
    pub fn link(&self) -> &Link {
        let (Self::Whole(link) | Self::Public(link)) = self;
        link
    }
}

impl Links {
    pub async fn look_up(&self, cx: &Context, code: &Code) -> Result<View> {
        match self.look_up_even_if_deleted(cx, code).await? {
            View::Whole(link) if link.deleted_at.is_some() => Err(Failure::Gone),
            view => Ok(view),
        }
    }

    pub async fn look_up_even_if_deleted(&self, cx: &Context, code: &Code) -> Result<View> {
        let is_keyless = cx.owner().is_none();
        if is_keyless {
            self.access.limits.scans.check(cx.address).map_err(|wait| {
                let why = "Too many unknown codes were tried from your address".into();
                Failure::RateLimited { why, wait }
            })?;
            self.access.limits.take(cx, Meter::Reads)?;
        }
        let Some(link) = self.known_to(cx, code).await? else {
            if is_keyless {
                self.access.limits.scans.missed_code(cx.address, code);
            }
            return Err(Failure::NoSuchLink);
        };
        let link = as_link(Some(link))?;
        if link.is_unreadable() {
            return Err(Failure::Damaged("record"));
        }
        let now = self.shared.now();
        let may_visit = self.access.may(
            cx,
            Action::Visit(
                link.code.domain().as_ref(),
                link.owner.as_ref(),
                self.domains.known.audience_of(&link),
            ),
        );
        match (link.state(now), self.access.may(cx, Action::Read(&link))) {
            (_, true) => Ok(View::Whole(link)),
            (State::Active, false) if !link.policy.has_started(now) => Err(Failure::NoSuchLink),
            (State::Active, false) if self.domains.known.block(link.target.as_str()) => {
                Err(Failure::Gone)
            }
            (State::Active, false) if link.hides_target(now) || !may_visit => Err(PRIVATE),
            (State::Active, false) => Ok(View::Public(link)),
            _ => Err(Failure::Gone),
        }
    }

    /// A link that the caller may read whole, and that is not deleted.
    pub async fn readable(&self, cx: &Context, code: &Code) -> Result<Link> {
        let link = self.readable_even_if_deleted(cx, code).await?;
        if link.deleted_at.is_some() { Err(Failure::Gone) } else { Ok(link) }
    }

    /// Or what its erasure has left.
    pub(crate) async fn readable_even_if_deleted(&self, cx: &Context, code: &Code) -> Result<Link> {
        self.access.authorize(cx, Action::ManageLinks)?;
        let link = if let Principal::Token(token) = cx.principal {
            self.access.limits.take(cx, Meter::Reads)?;
            self.check_token(cx, token, code, &IfMatch::default()).await?
        } else {
            match self.known_to(cx, code).await? {
                Some(left) if left.is_erased() => left,
                holder => as_link(holder)?,
            }
        };
        self.access.authorize(cx, Action::Read(&link)).map(|()| link)
    }

    /// [`Links::named`], unless the caller may not learn that there is such a name.
    pub(super) async fn known_to(&self, cx: &Context, code: &Code) -> Result<Option<Link>> {
        // Their audiences must be known.
        self.domains.current().await?;
        Ok(self.named(code).await?.filter(|link| self.access.may(cx, Action::KnowOf(link))))
    }

    /// Reads as many of the first `codes` as one part holds, and gives those with what is stored under them.
    pub(crate) async fn read_first<'a>(
        &self,
        mut codes: &'a [Code],
    ) -> Result<(&'a [Code], HashMap<Code, Link>)> {
        let mut found = self.store.links(codes).await?;
        while found.has_more {
            codes = &codes[..found.items.len().div_ceil(2)];
            found = self.store.links(codes).await?;
        }
        Ok((codes, found.items.into_iter().map(|link| (link.code.clone(), link)).collect()))
    }

    pub async fn has_links(&self) -> Result<bool> {
        Ok(!self.store.list(&Scope::All, None, 1).await?.items.is_empty())
    }

    /// The link that the caller's manage token is for. Any other outcome counts as a guess.
    pub(crate) async fn check_token(
        &self,
        cx: &Context,
        token: Digest,
        code: &Code,
        seen: &IfMatch,
    ) -> Result<Link> {
        let mut refusal = NOT_YOURS;
        let check = async {
            let link = self.known_to(cx, code).await?.filter(|link| !link.is_remnant());
            if link.as_ref().is_some_and(|link| seen.is_for_another(link)) {
                refusal = Failure::Replaced;
            }
            Ok(link.filter(|link| self.access.may(cx, Action::Manage(link))))
        };
        let guess = Digest::of(&[token.to_string().as_bytes(), code.as_str().as_bytes()]);
        self.access.credentials.check_secret(cx.address, guess, check).await?.ok_or(refusal)
    }

    /// The link that has this name, among others perhaps.
    pub(crate) async fn stored(&self, code: &Code) -> Result<Option<Link>> {
        Ok(self.named(code).await?.filter(|link| !link.is_remnant()))
    }
}
