//! The ways in which a use case can fail.

use std::{error::Error, fmt, time::Duration};

use linklet_core::{Host, Invalid, access::Role, links::Code, store::StoreError};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Clone)]
pub enum Failure {
    Invalid {
        field: &'static str,
        reason: Invalid,
    },
    /// Holds what the key is needed for.
    KeyRequired(&'static str),
    InvalidKey,
    KeyExpired,
    SessionEnded,
    Forbidden(&'static str),
    LacksRole {
        held: Role,
        needed: Role,
    },
    /// A key would get more than its issuer has. Holds the field.
    MoreThanHeld(&'static str),
    /// Holds a whole sentence.
    NotFound(&'static str),
    NoSuchLink,
    NoSuchKey,
    NoSuchDomain(Host),
    /// `why` is worded to follow the name of the field.
    HostTaken {
        field: &'static str,
        why: String,
    },
    DomainInUse(Host),
    /// Holds the right that the operator must grant to the store's user.
    LacksRight(&'static str),
    Gone,
    AliasTaken(Code),
    /// The name is that of a deleted link, which the caller could restore.
    AliasDeleted(Code),
    /// The name is held under exactly this spelling, and the caller could release it.
    AliasHeld(Code),
    /// A dead link has the name, and only `replace` destroys it. Holds why it matters.
    WouldReplace(Code, &'static str),
    LinkIsLive,
    LastAdminKey,
    /// An export would hold some of what is being erased.
    ErasureUnderWay,
    /// One owner's forwarded paths would meet another's names. Holds the field, and why.
    Overlaps(&'static str, &'static str),
    /// An imported row contradicts the store or an earlier row.
    Clash(String),
    IdempotencyKeyReused,
    /// What a repeated request made has since been revoked or deleted. Holds a whole sentence.
    Undone(&'static str),
    /// `If-Match` names another version of the link.
    Changed,
    /// `If-Match` names an earlier link under this code.
    Replaced,
    /// A link is no longer as a preview or an event has it. Holds a whole sentence.
    Overtaken(&'static str),
    RateLimited {
        why: String,
        wait: Duration,
    },
    AllowanceSpent {
        left: u64,
        wait: Duration,
    },
    /// A question would read more than a limit allows. Holds which limit.
    TooWide(String),
    /// Holds which part of the link the store cannot read.
    Damaged(&'static str),
    DamagedStatistics(Code),
    Store(StoreError),
}

/// Pins a refusal to the field that it is about.
pub trait InField<T> {
    fn in_field(self, field: &'static str) -> Result<T>;
}

impl<T> InField<T> for Result<T, Invalid> {
    fn in_field(self, field: &'static str) -> Result<T> {
        self.map_err(|reason| Failure::Invalid { field, reason })
    }
}

impl Failure {
    pub fn invalid(field: &'static str, reason: impl Into<String>) -> Self {
        Self::Invalid { field, reason: Invalid(reason.into()) }
    }

    /// Where a domain is named in a field, an unknown one is bad input rather than a missing thing.
    pub fn in_domain_field(self) -> Self {
        let Self::NoSuchDomain(host) = self else { return self };
        Self::invalid("domain", format!("{host} is not one of this service's; an admin can add it"))
    }

    /// Others kept winning the race for one record.
    pub(crate) fn contended() -> Self {
        Self::Store(StoreError::Unavailable("too many writers at one record".into()))
    }

    /// One word for the log. It never holds what the caller sent.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Invalid { .. } => "invalid-input",
            Self::TooWide(_) => "too-wide",
            Self::KeyRequired(_) => "key-required",
            Self::InvalidKey | Self::KeyExpired | Self::SessionEnded => "invalid-key",
            Self::Forbidden(_) | Self::LacksRole { .. } | Self::MoreThanHeld(_) => "forbidden",
            Self::NotFound(_) | Self::NoSuchLink | Self::NoSuchKey | Self::NoSuchDomain(_) => {
                "not-found"
            }
            Self::HostTaken { .. } => "host-taken",
            Self::LinkIsLive => "link-is-live",
            Self::LastAdminKey => "last-admin-key",
            Self::DomainInUse(_) => "domain-in-use",
            Self::Gone | Self::Undone(_) => "gone",
            Self::AliasTaken(_)
            | Self::AliasDeleted(_)
            | Self::AliasHeld(_)
            | Self::WouldReplace(..)
            | Self::Overlaps(..)
            | Self::Clash(_) => "alias-taken",
            Self::IdempotencyKeyReused => "idempotency-key-reused",
            Self::Changed | Self::Replaced | Self::Overtaken(_) => "precondition-failed",
            Self::RateLimited { .. } => "rate-limited",
            Self::AllowanceSpent { .. } => "allowance-spent",
            Self::Store(StoreError::Unavailable(_) | StoreError::Conflict)
            | Self::ErasureUnderWay => "unavailable",
            Self::Store(StoreError::Full) => "storage-full",
            Self::Store(_)
            | Self::Damaged(_)
            | Self::DamagedStatistics(_)
            | Self::LacksRight(_) => "internal",
        }
    }

    /// The link that was in the way, if one was.
    pub fn code(&self) -> Option<&Code> {
        match self {
            Self::AliasTaken(code)
            | Self::AliasDeleted(code)
            | Self::AliasHeld(code)
            | Self::WouldReplace(code, _) => Some(code),
            _ => None,
        }
    }
}

/// For the command line. The API words each failure itself.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid { field, reason } => write!(f, "{field} {reason}"),
            Self::Clash(why) | Self::HostTaken { why, .. } => why.fmt(f),
            Self::Forbidden(why) | Self::NotFound(why) => why.fmt(f),
            Self::LacksRight(right) => write!(f, "the store's user needs the right {right}"),
            Self::DomainInUse(host) => write!(f, "{host} still has links"),
            Self::NoSuchKey => f.write_str("no key has that id; see `linklet keys list`"),
            Self::ErasureUnderWay => {
                f.write_str("an erasure is under way; export once it has ended")
            }
            Self::LastAdminKey => {
                f.write_str("no other admin key lasts as long as this one; issue one first")
            }
            Self::DamagedStatistics(code) => write!(
                f,
                "the store cannot read the statistics of {:?}; repair or remove that record",
                code.as_str()
            ),
            Self::Store(error) => error.fmt(f),
            other => f.write_str(other.name()),
        }
    }
}

impl Error for Failure {}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
