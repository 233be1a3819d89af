//! Sorts SQLite's errors by what a caller can do about them.

use linklet_core::store::{Result, StoreError};
use rusqlite::ErrorCode;

pub(crate) fn failure(error: rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => StoreError::Full,
        Some(ErrorCode::NotADatabase | ErrorCode::ReadOnly) => {
            StoreError::Refused(error.to_string())
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::CannotOpen | ErrorCode::SystemIoFailure) => {
            StoreError::Unavailable(error.to_string())
        }
        // A redirector may start before a shortener has made or migrated the store.
        _ if error.to_string().starts_with("no such table") => {
            StoreError::Unavailable(format!("{error}; run `linklet migrate`"))
        }
        _ => StoreError::Internal(error.to_string()),
    }
}

pub(crate) fn or_conflict(written: bool) -> Result<()> {
    written.then_some(()).ok_or(StoreError::Conflict)
}
