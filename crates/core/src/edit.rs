//! What editing and deleting do to a link.

use crate::{Lifetimes, Link, RedirectStatus, Tag, Target, Time, Title};

/// Checked new values. `None` leaves a field as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Edit {
    pub target: Option<Target>,
    pub expires_at: Option<Option<Time>>,
    pub status: Option<RedirectStatus>,
    pub forward_query: Option<bool>,
    pub title: Option<Option<Title>>,
    pub tags: Option<Vec<Tag>>,
    pub disabled: Option<bool>,
}

/// Someone other than an admin tried to enable a link that an admin disabled.
#[derive(Debug, PartialEq, Eq)]
pub struct Blocked;

impl Link {
    pub fn edited(self, edit: Edit, by_admin: bool) -> Result<Self, Blocked> {
        let (disabled, blocked) = match (edit.disabled, by_admin) {
            (None, _) => (self.disabled, self.blocked),
            (Some(true), true) => (self.disabled, true),
            (Some(true), false) => (true, self.blocked),
            (Some(false), false) if self.blocked => return Err(Blocked),
            (Some(false), _) => (false, false),
        };
        Ok(Self {
            target: edit.target.unwrap_or(self.target),
            expires_at: edit.expires_at.unwrap_or(self.expires_at),
            status: edit.status.unwrap_or(self.status),
            forward_query: edit.forward_query.unwrap_or(self.forward_query),
            title: edit.title.unwrap_or(self.title),
            tags: edit.tags.unwrap_or(self.tags),
            disabled,
            blocked,
            ..self
        })
    }

    /// The tombstone. An admin's block stays on it, and so keeps the name from being used again.
    pub fn deleted(self, now: Time) -> Self {
        Self { deleted_at: self.deleted_at.or(Some(now)), disabled: false, ..self }
    }

    /// Makes a changed link ready to be written over its last version.
    pub fn stamped(self, lifetimes: &Lifetimes, now: Time) -> Self {
        Self { version: self.next_version(now), purge_at: lifetimes.purge_time(&self, now), ..self }
    }
}
