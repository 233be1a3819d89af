//! What a purge leaves of a link: a small record under its name.
//!
//! With an owner it *holds* the name, which answers 410 and goes to nobody else. Without one the name
//! is *free*, and the record stays only until every cache has learnt of that.

use std::time::Duration;

use super::Link;
use crate::{Target, Time};

/// No cache keeps a link for longer.
pub const FREE_NAME_KEPT: Duration = Duration::from_hours(30 * 24);
/// Among its `requires`, so that no release can take it for a link to serve.
const PURGED: &str = "purged";
/// Beside that. The name is then held until it is released, with or without an owner.
const ERASED: &str = "erased";

impl Link {
    /// Its owner keeps the name, and for a go-link the paths below it.
    pub fn purged(&self, now: Time) -> Self {
        let target = Target::from_stored("about:blank");
        Self {
            version: self.version,
            is_alias: self.is_alias,
            owner: self.owner.clone(),
            deleted_at: Some(now),
            requires: [PURGED]
                .into_iter()
                .chain(self.is_erased().then_some(ERASED))
                .map(String::from)
                .collect(),
            blocked: self.blocked && self.is_erased(),
            policy: self.policy.forwarding_alone(),
            ..Self::new(self.code.clone(), self.id, target, self.created_at)
        }
    }

    /// As [`Link::purged`], but a blocked name stays blocked.
    pub fn erased(&self, now: Time) -> Self {
        Self { requires: vec![ERASED.into()], ..self.clone() }.purged(now)
    }

    pub fn released(&self, now: Time) -> Self {
        let left = Self { requires: Vec::new(), ..self.clone() }.purged(now);
        Self { owner: None, policy: Default::default(), ..left }
    }

    pub fn is_erased(&self) -> bool {
        self.requires.iter().any(|name| name == ERASED)
    }

    pub fn is_remnant(&self) -> bool {
        Self::is_required_by_remnants(&self.requires)
    }

    pub fn is_required_by_remnants(requires: &[String]) -> bool {
        requires.iter().any(|name| name == PURGED)
    }

    pub fn is_free(&self) -> bool {
        self.is_remnant() && self.owner.is_none() && !self.is_further_name() && !self.is_erased()
    }
}
