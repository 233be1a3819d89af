//! The part of a link that a redirect needs, and so the part that is cached.

use std::borrow::Cow;

use crate::{LinkId, RedirectStatus, Target, Time};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    pub id: LinkId,
    pub version: i64,
    pub is_alias: bool,
    pub target: Target,
    pub status: RedirectStatus,
    pub forward_query: bool,
    /// Deleted or disabled.
    pub withdrawn: bool,
    pub expires_at: Option<Time>,
    pub purge_at: Option<Time>,
    /// The link requires a feature that this release does not know.
    pub unsupported: bool,
}

// Every cached link has one, so what is added here shows in a redirector's memory.
const _: () = assert!(size_of::<Route>() <= 64);

/// What a visitor is owed at one moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Redirect,
    Gone,
    /// A newer release gave the link a feature, such as a password, that this one would ignore.
    Unsupported,
}

impl Route {
    pub fn verdict(&self, now: Time) -> Verdict {
        if self.withdrawn || self.expires_at.is_some_and(|end| end <= now) {
            Verdict::Gone
        } else if self.unsupported {
            Verdict::Unsupported
        } else {
            Verdict::Redirect
        }
    }

    pub fn is_purged(&self, now: Time) -> bool {
        self.purge_at.is_some_and(|purge| purge <= now)
    }

    /// The target, with the visit's query spliced in before the fragment if the link forwards it.
    pub fn location(&self, query: Option<&str>) -> Cow<'_, str> {
        let target = self.target.as_str();
        let Some(query) = query.filter(|query| self.forward_query && !query.is_empty()) else {
            return target.into();
        };
        let (head, fragment) = target.split_at(target.find('#').unwrap_or(target.len()));
        let joint = match head.split_once('?') {
            None => "?",
            Some((_, own)) if own.is_empty() || own.ends_with('&') => "",
            Some(_) => "&",
        };
        format!("{head}{joint}{query}{fragment}").into()
    }
}
