//! The ways in which a use case can fail.

use std::time::Duration;

use linklet_core::{Code, Invalid, store::StoreError};

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Clone)]
pub(crate) enum Failure {
    Invalid {
        field: &'static str,
        reason: Invalid,
    },
    /// Holds what the key is needed for.
    KeyRequired(&'static str),
    InvalidKey,
    Forbidden(&'static str),
    NoSuchLink,
    NoSuchKey,
    Gone,
    AliasTaken(Code),
    IdempotencyKeyReused,
    RateLimited {
        why: String,
        wait: Duration,
    },
    AllowanceSpent {
        left: u64,
        wait: Duration,
    },
    Store(StoreError),
}

/// Pins a refusal to the field that it is about.
pub(crate) trait InField<T> {
    fn in_field(self, field: &'static str) -> Result<T>;
}

impl<T> InField<T> for Result<T, Invalid> {
    fn in_field(self, field: &'static str) -> Result<T> {
        self.map_err(|reason| Failure::Invalid { field, reason })
    }
}

impl Failure {
    pub(crate) fn invalid(field: &'static str, reason: impl Into<String>) -> Self {
        Self::Invalid { field, reason: Invalid(reason.into()) }
    }

    /// Others kept winning the race for one record.
    pub(crate) fn contended() -> Self {
        Self::Store(StoreError::Unavailable("too many writers at one record".into()))
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
