//! Each failure as the problem that names its cause and its cure.

use linklet_core::store::StoreError;
use linklet_serve::{Kind, Problem};

use crate::failure::Failure;

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Invalid { field, reason } => {
                Self::new(Kind::InvalidInput, format!("{field} {reason}.")).at(field)
            }
            Failure::KeyRequired(to) => Self::new(
                Kind::KeyRequired,
                format!("You need a key to {to}. Ask this service's operator for one, and send it as Authorization: Bearer."),
            ),
            Failure::InvalidKey => Self::new(
                Kind::InvalidKey,
                "The key is unknown or was revoked. Send a valid one as Authorization: Bearer.",
            ),
            Failure::Forbidden(why) => Self::new(Kind::Forbidden, why),
            Failure::NoSuchLink => Self::new(
                Kind::NotFound,
                "No link has this code. Spell it as the API gave it; aliases are in lower case.",
            ),
            Failure::NoSuchKey => Self::new(Kind::NotFound, "No key has this id."),
            Failure::Gone => Self::new(Kind::Gone, "This link expired, or was deleted or disabled."),
            Failure::AliasTaken(code) => {
                Self::new(Kind::AliasTaken, format!("alias \"{code}\" is taken; choose another.")).at("alias")
            }
            Failure::IdempotencyKeyReused => Self::new(
                Kind::IdempotencyKeyReused,
                "Idempotency-Key was already used with another body; use a new key for a new request.",
            )
            .at("Idempotency-Key"),
            Failure::RateLimited { why, wait } => {
                Self::new(Kind::RateLimited, format!("{why}. Wait, and try again.")).retry_after(wait)
            }
            Failure::AllowanceSpent { left, wait } => Self::new(
                Kind::AllowanceSpent,
                format!("This key's allowance has {left} links left. Wait for it to refill, or ask an admin to top it up."),
            )
            .retry_after(wait),
            Failure::Store(error) => from_store(&error),
        }
    }
}

/// The cause stays out of the answer, as it may name hosts. An outage is logged once, elsewhere.
fn from_store(error: &StoreError) -> Problem {
    match error {
        StoreError::Unavailable(_) | StoreError::Conflict => {
            tracing::debug!(%error, "a request found no store");
            Problem::new(
                Kind::Unavailable,
                "The store did not answer in time, and a write may or may not have happened. \
                 Try again; an Idempotency-Key makes that safe for creates.",
            )
        }
        StoreError::Full => Problem::new(
            Kind::StorageFull,
            "The store's disk is full, so nothing was written. The operator must make room.",
        ),
        StoreError::Refused(_) | StoreError::Internal(_) => {
            tracing::error!(%error, "a request failed");
            Problem::new(
                Kind::Internal,
                "The store failed. The operator will find the cause in the log.",
            )
        }
    }
}
