//! How long links live, and how long their names are kept afterwards.

use super::Link;
use crate::{Invalid, Lifetime, Time, refuse};

/// The end that a request asks for.
#[derive(Debug, Clone, Copy)]
pub enum Expiry {
    At(Time),
    In(Lifetime),
    Never,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Lifetimes {
    pub default: Option<Lifetime>,
    pub max: Option<Lifetime>,
    pub max_anonymous: Option<Lifetime>,
    /// How long a dead link answers 410 before it is purged. `None` is for ever.
    pub retention: Option<Lifetime>,
}

impl Lifetimes {
    /// The end of `link` when its creator asks for none. The maximum shortens it without a word.
    pub fn default_end(&self, link: &Link, preferred: Option<Lifetime>) -> Option<Time> {
        let lifetimes = preferred.or(self.default).into_iter().chain(self.max_for(link));
        lifetimes.map(|lifetime| lifetime.after(link.created_at)).min()
    }

    /// The end that `expiry` gives to `link`, if it is allowed. The maximum counts from the
    /// link's creation, so that prolonging cannot get round it.
    pub fn end(&self, link: &Link, expiry: Expiry, now: Time) -> Result<Option<Time>, Invalid> {
        let end = match expiry {
            Expiry::At(end) if end <= now => refuse!("must be in the future; it is now {now}"),
            Expiry::At(end) => Some(end),
            Expiry::In(lifetime) => Some(lifetime.after(now)),
            Expiry::Never => None,
        };
        if let Some(max) = self.max_for(link) {
            let latest = max.after(link.created_at);
            if end.is_none_or(|end| end > latest) {
                refuse!("is past the maximum lifetime of {max}; the link must end by {latest}");
            }
        }
        Ok(end)
    }

    /// When `link`, as it is being written at `now`, may be forgotten. Never sooner than one
    /// retention from now, so that every cache can learn of this write first.
    pub fn purge_time(&self, link: &Link, now: Time) -> Option<Time> {
        if link.blocked || (link.disabled && link.deleted_at.is_none()) {
            return None;
        }
        if link.policy.fallback.is_some() && link.deleted_at.is_none() {
            // It still leads somewhere after its expiry, for as long as a link may live.
            return Some(self.retention?.after(now).max(self.latest_end(link)?));
        }
        Some(self.retention?.after(link.deleted_at.or(link.expires_at)?.max(now)))
    }

    /// Makes a changed link ready to be written over its last version.
    pub fn stamp(&self, link: Link, now: Time) -> Link {
        Link { version: link.next_version(now), purge_at: self.purge_time(&link, now), ..link }
    }

    /// The latest end that `link` may have.
    pub fn latest_end(&self, link: &Link) -> Option<Time> {
        self.max_for(link).map(|max| max.after(link.created_at))
    }

    fn max_for(&self, link: &Link) -> Option<Lifetime> {
        let anonymous = self.max_anonymous.filter(|_| link.owner.is_none());
        self.max.into_iter().chain(anonymous).min_by_key(|max| max.duration())
    }
}
