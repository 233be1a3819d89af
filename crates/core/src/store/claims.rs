//! Claims on the names of requests.

use std::time::Duration;

use async_trait::async_trait;

use super::Result;
use crate::{Digest, Seed, Time};

#[async_trait]
pub trait ClaimStore: Send + Sync {
    /// Stores `claim` unless its name is taken, and returns the one that holds the name.
    async fn claim(&self, claim: Claim) -> Result<Claim>;

    async fn is_claimed(&self, name: Digest) -> Result<bool>;

    /// Frees the name, if this very claim still holds it.
    async fn release(&self, claim: &Claim) -> Result<()>;
}

/// Makes concurrent or repeated requests agree on one seed, and so on the same links.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    pub name: Digest,
    /// What was asked for.
    pub request: Digest,
    pub seed: Seed,
    pub made_at: Time,
}

impl Claim {
    pub const LIFETIME: Duration = Duration::from_secs(24 * 3600);
}
