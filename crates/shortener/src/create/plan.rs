//! From what was asked for to the link that should be stored.

use linklet_core::{
    Alias, Code, Expiry, Lifetime, Link, LinkId, RedirectStatus, Secret, Seed, Tag, Target, Time,
    Title,
};

use super::{Attempt, Created};
use crate::{
    Shortener,
    access::Client,
    failure::{InField, Result},
};

pub(crate) struct NewLink {
    pub(crate) target: Target,
    pub(crate) alias: Option<Alias>,
    pub(crate) expiry: Asked,
    pub(crate) status: RedirectStatus,
    pub(crate) forward_query: bool,
    pub(crate) title: Option<Title>,
    pub(crate) tags: Vec<Tag>,
    pub(crate) reuse: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Asked {
    Exactly(Expiry),
    /// Nothing, which means this lifetime or else the operator's default.
    Default(Option<Lifetime>),
}

pub(super) struct Plan {
    pub(super) new: NewLink,
    pub(super) attempt: Attempt,
    pub(super) link: Link,
    token: Option<Secret>,
}

impl Shortener {
    pub(super) fn plan(&self, client: &Client, new: NewLink, attempt: Attempt) -> Result<Plan> {
        if new.reuse {
            client.key("use reuse")?;
        }
        let owner = client.caller.owner().cloned();
        let token = owner.is_none().then(|| Secret::new_token(&mut rand::rng()));
        let (code, id) = (self.code(&new, attempt.seed, 0), LinkId::draw(attempt.seed));
        let mut link = Link {
            version: Time::now().millis(),
            is_alias: new.alias.is_some(),
            status: new.status,
            forward_query: new.forward_query,
            title: new.title.clone(),
            tags: new.tags.clone(),
            owner,
            token: token.as_ref().map(Secret::hash),
            ..Link::new(code, id, new.target.clone(), attempt.now)
        };
        link.expires_at = self.end(&link, new.expiry, attempt.now)?;
        link.purge_at = self.lifetimes.purge_time(&link, Time::now());
        Ok(Plan { new, attempt, link, token })
    }

    /// The code to try after `collisions` others were found taken.
    pub(super) fn code(&self, new: &NewLink, seed: Seed, collisions: u64) -> Code {
        match &new.alias {
            Some(alias) => alias.code().clone(),
            None => self.code_style.draw(seed.derive("try", collisions)),
        }
    }

    pub(crate) fn end(&self, link: &Link, asked: Asked, now: Time) -> Result<Option<Time>> {
        match asked {
            Asked::Default(preferred) => Ok(self.lifetimes.default_end(link, preferred)),
            Asked::Exactly(expiry) => {
                let field = if matches!(expiry, Expiry::In(_)) { "expiresIn" } else { "expiresAt" };
                self.lifetimes.end(link, expiry, now).in_field(field)
            }
        }
    }
}

impl Plan {
    /// The link as planned, which is also what a retry answers, however it was edited since.
    pub(super) fn created(&self, written: bool) -> Created {
        Created { link: self.link.clone(), reused: false, token: self.token.clone(), written }
    }
}
