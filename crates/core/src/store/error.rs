//! How a call to a store fails.

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// The name is taken, or the record has changed since it was read.
    #[error("the record was taken or changed by someone else")]
    Conflict,
    /// No answer in time. A write may still have happened.
    #[error("the store is out of reach: {0}")]
    Unavailable(String),
    #[error("the store's disk is full")]
    Full,
    /// Trying again cannot help until an operator acts: a wrong password, a newer format.
    #[error("{0}")]
    Refused(String),
    #[error("the store failed: {0}")]
    Internal(String),
}
