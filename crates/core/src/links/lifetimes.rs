//! How long links live, and how long their names are kept afterwards.

use std::time::Duration;

use super::{FREE_NAME_KEPT, Link};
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
    pub retention: Retention,
    /// How long a purged link's name stays its owner's. `None` is for ever.
    pub name_hold: Option<Duration>,
}

/// How long a dead link is kept whole.
#[derive(Debug, Clone, Copy, Default)]
pub enum Retention {
    /// An expired link that has an owner for ever, so that its report lasts. Any other for 30 days.
    #[default]
    Usual,
    For(Lifetime),
    Forever,
}

const USUAL_RETENTION: Duration = Duration::from_hours(30 * 24);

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

    /// When `link`, as it was written at `written_at`, is to be purged. For what a purge has left, it is
    /// when the name becomes free, and after that when the record goes.
    pub fn purge_time(&self, link: &Link, written_at: Time) -> Option<Time> {
        if link.is_further_name() || link.is_erased() {
            return None;
        }
        if link.is_remnant() {
            let kept = if link.is_free() { FREE_NAME_KEPT } else { self.name_hold? };
            return Some(link.deleted_at? + kept);
        }
        let is_deleted = link.deleted_at.is_some();
        if link.blocked || (link.disabled && !is_deleted) {
            return None;
        }
        let after = |end: Time| match self.retention {
            Retention::Usual => (is_deleted || link.owner.is_none()).then(|| end + USUAL_RETENTION),
            Retention::For(retention) => Some(retention.after(end)),
            Retention::Forever => None,
        };
        if link.policy.fallback.is_some() && !is_deleted {
            // It still leads somewhere after its expiry, for as long as a link may live.
            return Some(after(written_at)?.max(self.latest_end(link)?));
        }
        after(link.deleted_at.or(link.expires_at)?.max(written_at))
    }

    /// Differs where the settings give dead links other purge times.
    pub fn purge_settings(&self) -> String {
        let retention = match self.retention {
            Retention::Usual => "usual".into(),
            Retention::For(time) => time.to_string(),
            Retention::Forever => "forever".into(),
        };
        format!(
            "{retention} {}",
            self.name_hold.map_or("forever".into(), |it| it.as_secs().to_string())
        )
    }

    /// Whether `link` is a remnant that no longer keeps anyone from its name.
    pub fn is_free(&self, link: &Link, now: Time) -> bool {
        link.is_free()
            || (link.is_remnant() && self.purge_time(link, now).is_some_and(|end| end <= now))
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
