//! Sorts the driver's errors by what a caller can do about them.
//!
//! Only an error that is known to pass is an outage. Any other needs an operator, who would never
//! hear of it if it were taken for one.

use linklet_core::store::StoreError;
use mongodb::error::{Error, ErrorKind, WriteFailure};

use crate::mongo::version;

/// From the server's `error_codes.yml`.
#[rustfmt::skip]
const PASSING: &[i32] = &[
    // The network: HostUnreachable, HostNotFound, NetworkTimeout, PooledConnectionsDropped,
    // NetworkInterfaceExceededTimeLimit, SocketException.
    6, 7, 89, 145, 202, 9001,
    // Time ran out: LockTimeout, LockBusy, MaxTimeMSExpired, WriteConcernTimeout, ExceededTimeLimit.
    24, 46, 50, 64, 262,
    // An election: FailedToSatisfyReadPreference, ReadConcernMajorityNotAvailableYet,
    // PrimarySteppedDown, three kinds of NotPrimary, NotPrimaryOrSecondary, InterruptedDueToReplStateChange.
    133, 134, 189, 10058, 10107, 13435, 13436, 11602,
    // A server starts or stops: CallbackCanceled, ShutdownInProgress, NotYetInitialized,
    // ShardingStateNotInitialized, KeyNotFound, InterruptedAtShutdown, Interrupted.
    90, 91, 94, 203, 211, 11600, 11601,
    // A range moves: StaleShardVersion, NoProgressMade, ConflictingOperationInProgress, StaleEpoch,
    // StaleDbVersion, StaleConfig.
    63, 82, 117, 150, 249, 13388,
    // A read or a write was cut short: CursorNotFound, MultipleErrorsOccurred,
    // RemoteResultsUnavailable, WriteConflict, QueryPlanKilled, TransactionTooOld, CursorKilled.
    43, 65, 83, 112, 175, 225, 237,
];
const UNAUTHORIZED: i32 = 13;
/// Atlas has this one code for all of its own refusals.
const ATLAS_ERROR: i32 = 8000;
const DUPLICATE_KEY: i32 = 11000;
const OUT_OF_DISK_SPACE: i32 = 14031;

pub(crate) fn failure(error: Error) -> StoreError {
    let cause = error.kind.to_string();
    if error.contains_label("RetryableWriteError") || error.contains_label("SystemOverloadedError")
    {
        return StoreError::Unavailable(format!("{cause:.200}"));
    }
    match *error.kind {
        ErrorKind::Command(error) => from_server(error.code, &error.message),
        ErrorKind::Write(WriteFailure::WriteError(error)) => {
            from_server(error.code, &error.message)
        }
        ErrorKind::Write(WriteFailure::WriteConcernError(error)) => {
            from_server(error.code, &error.message)
        }
        ErrorKind::InsertMany(many) => match many.write_concern_error {
            Some(error) => from_server(error.code, &error.message),
            None => StoreError::Internal(cause),
        },
        ErrorKind::Authentication { .. } => {
            StoreError::Refused(format!("MongoDB refused the user name or password: {cause}"))
        }
        // The driver itself refuses anything before 4.4, but would name that as the oldest.
        _ if cause.contains("driver requires at least") => version::too_old("this MongoDB"),
        ErrorKind::IncompatibleServer { .. } => StoreError::Refused(cause),
        ErrorKind::Bson(_) | ErrorKind::BsonDeserialization(_) => crate::report::damaged(cause),
        ErrorKind::Io(_)
        | ErrorKind::ConnectionPoolCleared { .. }
        | ErrorKind::ServerSelection { .. }
        | ErrorKind::DnsResolve { .. }
        | ErrorKind::Shutdown => StoreError::Unavailable(cause),
        _ => StoreError::Internal(cause),
    }
}

pub(crate) fn from_server(code: i32, message: &str) -> StoreError {
    // The cause comes last. What stands before it may quote a user's data.
    let message = message.rsplit(":: caused by :: ").next().unwrap_or(message);
    match code {
        DUPLICATE_KEY => StoreError::Conflict,
        _ if PASSING.contains(&code) => StoreError::Unavailable(format!("{message:.200}")),
        UNAUTHORIZED => {
            StoreError::Refused(format!("MongoDB denied access (error {code}): {message:.100}"))
        }
        OUT_OF_DISK_SPACE => full(code, message),
        ATLAS_ERROR if message.contains("quota") => full(code, message),
        _ => StoreError::Internal(format!("MongoDB error {code}: {message:.200}")),
    }
}

/// `Full` cannot carry the server's words, so they are logged here.
fn full(code: i32, message: &str) -> StoreError {
    crate::report::no_room(format!("MongoDB error {code}: {message:.200}"));
    StoreError::Full
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_quota_is_told_from_the_other_refusals_of_atlas() {
        let quota = "you are over your space quota, using 513 MB of 512 MB";
        assert_eq!(from_server(ATLAS_ERROR, quota), StoreError::Full);
        assert!(
            matches!(from_server(ATLAS_ERROR, "not allowed"), StoreError::Internal(why) if why.contains("8000"))
        );
    }
}
