//! Each failure as the problem that names its cause and its cure.

use axum::response::{IntoResponse, Response};
use linklet_app::Failure;
use linklet_core::store::StoreError;
use linklet_serve::{Kind, Problem};

/// What a handler fails with, so that `?` takes both a problem and a use case's failure.
pub(crate) struct Refusal(pub(crate) Problem);

pub(crate) type Result<T, E = Refusal> = std::result::Result<T, E>;

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self(problem(failure))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        self.0.into_response()
    }
}

pub(crate) fn problem(failure: Failure) -> Problem {
    match failure {
        Failure::Invalid { field, reason } => {
            Problem::new(Kind::InvalidInput, format!("{field} {reason}.")).at(field)
        }
        Failure::KeyRequired(to) => Problem::new(
            Kind::KeyRequired,
            format!("You need a key to {to}. Ask this service's operator for one, and send it as Authorization: Bearer."),
        ),
        Failure::InvalidKey => Problem::new(
            Kind::InvalidKey,
            "The key is unknown or was revoked. Send a valid one as Authorization: Bearer.",
        ),
        Failure::KeyExpired => Problem::new(Kind::InvalidKey, "The key has expired. Ask for a new one."),
        Failure::SessionEnded => Problem::new(Kind::SessionEnded, "Your session has ended. Sign in again."),
        Failure::LacksRole { held, needed } => Problem::new(
            Kind::Forbidden,
            format!("This needs the role {needed}, and yours is {held}. Ask a manager of the team."),
        ),
        Failure::MoreThanHeld(field) => {
            Problem::new(Kind::Forbidden, format!("{field} would give the key more than you have yourself.")).at(field)
        }
        Failure::NotFound(why) => Problem::new(Kind::NotFound, why),
        Failure::Forbidden(why) => Problem::new(Kind::Forbidden, why),
        Failure::NoSuchLink => Problem::new(
            Kind::NotFound,
            "No link has this code. Spell it as the API gave it; aliases are in lower case.",
        ),
        Failure::NoSuchKey => Problem::new(Kind::NotFound, "No key has this id."),
        Failure::NoSuchDomain(host) => {
            Problem::new(Kind::NotFound, format!("{host} is not one of this service's domains."))
        }
        Failure::HostTaken { field, why } => {
            Problem::new(Kind::HostTaken, format!("{field} {why}.")).at(field)
        }
        Failure::DomainInUse(host) => Problem::new(Kind::DomainInUse,
            format!("{host} still has links. Delete them first."),
        ),
        Failure::LacksRight(right) => Problem::new(
            Kind::Internal,
            format!("The store refused this. The operator must grant its user the right {right}."),
        ),
        Failure::Gone => Problem::new(Kind::Gone, "This link expired, or was deleted or disabled."),
        Failure::AliasTaken(code) => {
            Problem::new(Kind::AliasTaken, format!("alias \"{}\" is taken; choose another.", code.name())).at("alias")
        }
        Failure::AliasDeleted(code) => Problem::new(
            Kind::AliasTaken,
            format!("alias \"{}\" is taken by a link that was deleted; restore that link, or choose another.", code.name()),
        )
        .at("alias"),
        Failure::AliasHeld(code) => Problem::new(
            Kind::AliasTaken,
            format!("alias \"{}\" is held for the owner of a purged link; release that name, or choose another.", code.name()),
        )
        .at("alias"),
        Failure::WouldReplace(code, why) => Problem::new(
            Kind::AliasTaken,
            format!("alias \"{}\" is taken by a link that has ended and {why}; restore that link, or send replace: true to destroy it.", code.name()),
        )
        .at("alias")
        .replaceable(),
        Failure::LinkIsLive => Problem::new(Kind::LinkIsLive, "Only a link that was deleted or has expired can be released."),
        Failure::LastAdminKey => Problem::new(
            Kind::LastAdminKey,
            "That would end the last admin key, or the one that lasts longest. Issue another one first.",
        ),
        Failure::ErasureUnderWay => Problem::new(Kind::Unavailable, "An erasure is under way. Export once it has ended."),
        Failure::DamagedStatistics(code) => Problem::new(
            Kind::Internal,
            format!("The store cannot read the statistics of \"{code}\". The operator must repair or remove that record."),
        ),
        Failure::Overlaps(field, why) => Problem::new(Kind::AliasTaken, format!("{field} {why}.")).at(field),
        Failure::Clash(why) => Problem::new(Kind::AliasTaken, why),
        Failure::Undone(why) => Problem::new(Kind::Gone, why),
        Failure::Changed => precondition_failed("The link has changed since you read it. Read it again."),
        Failure::Overtaken(why) => Problem::new(Kind::PreconditionFailed, why),
        Failure::Replaced => precondition_failed("This code has gone to another link since you read it."),
        Failure::IdempotencyKeyReused => Problem::new(
            Kind::IdempotencyKeyReused,
            "Idempotency-Key was already used with another body; use a new key for a new request.",
        )
        .at("Idempotency-Key"),
        Failure::RateLimited { why, wait } => {
            Problem::new(Kind::RateLimited, format!("{why}. Wait, and try again.")).retry_after(wait)
        }
        Failure::AllowanceSpent { left, wait } => Problem::new(
            Kind::AllowanceSpent,
            format!("This key's allowance has {left} links left. Wait for it to refill, or ask an admin to top it up."),
        )
        .retry_after(wait),
        Failure::TooWide(why) => Problem::new(Kind::TooWide, why),
        Failure::Damaged(part) => Problem::new(
            Kind::Internal,
            format!("The store cannot read this link's {part}. Its owner or an admin can delete the link."),
        ),
        Failure::Store(error) => from_store(&error),
    }
}

fn precondition_failed(detail: &str) -> Problem {
    Problem::new(Kind::PreconditionFailed, detail).at("If-Match")
}

/// The cause stays out of the answer, as it may name hosts. The store logs it, once.
fn from_store(error: &StoreError) -> Problem {
    match error {
        StoreError::Unavailable(_) | StoreError::Conflict => Problem::new(
            Kind::Unavailable,
            "The store did not answer in time, and a write may or may not have happened. \
                 Try again; an Idempotency-Key makes that safe for creates.",
        ),
        StoreError::Full => Problem::new(
            Kind::StorageFull,
            "The store's disk is full, so nothing was written. The operator must make room.",
        ),
        StoreError::Refused(_) | StoreError::Internal(_) => Problem::new(
            Kind::Internal,
            "The store failed. The operator will find the cause in the log.",
        ),
    }
}
