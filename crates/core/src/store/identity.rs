//! Which store this is, and how far it has come.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::Result;
use crate::{Seed, Time};

#[async_trait]
pub trait IdentityStore: Send + Sync {
    /// `None` until the store is migrated. Around an election it may be a moment old.
    async fn identity(&self) -> Result<Option<Identity>>;

    /// The same, and never old. It is slower, and needs a majority.
    async fn confirmed_identity(&self) -> Result<Option<Identity>>;

    /// Raises [`Identity::steps`], after something that caches hold was written.
    async fn step(&self, now: Time) -> Result<()>;
}

/// The default stands for a store that has yet to be given one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// Random, and drawn once for each store.
    pub id: String,
    /// It only ever rises, so a store in which it has fallen was restored from a backup.
    pub steps: i64,
    /// The times of the last steps, oldest first. They tell a lost step from the one that took its number.
    pub stepped_at: Vec<i64>,
}

impl Identity {
    pub const STEPS_KEPT: usize = 64;

    pub fn new(seed: Seed) -> Self {
        Self { id: seed.base62(10), ..Self::default() }
    }

    /// Whether this is the same store as `earlier`, with nothing lost since.
    pub fn follows(&self, earlier: &Self) -> bool {
        let Ok(since) = usize::try_from(self.steps - earlier.steps) else { return false };
        let same_step = self.stepped_at.iter().nth_back(since).zip(earlier.stepped_at.last());
        earlier.id.is_empty() || (self.id == earlier.id && same_step.is_none_or(|(a, b)| a == b))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_has_caught_up_on_lost_steps_is_still_told_apart() {
        let at = |times: &[i64]| Identity {
            id: "a".into(),
            steps: times.len() as i64,
            stepped_at: times.into(),
        };
        let seen = at(&[10, 20]);
        assert!(
            seen.follows(&seen)
                && at(&[10, 20, 30]).follows(&seen)
                && seen.follows(&Identity::default())
        );
        for restored in [
            at(&[10]),
            at(&[10, 40]),
            at(&[10, 40, 50]),
            Identity { id: "b".into(), ..seen.clone() },
        ] {
            assert!(!restored.follows(&seen), "{restored:?}");
        }
    }
}
