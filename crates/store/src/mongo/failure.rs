//! Sorts the driver's errors by what a caller can do about them.

use linklet_core::store::StoreError;
use mongodb::error::{Error, ErrorKind, WriteFailure};

pub(super) fn failure(error: Error) -> StoreError {
    let cause = error.kind.to_string();
    match *error.kind {
        ErrorKind::Command(error) => from_server(error.code, &error.message),
        ErrorKind::Write(WriteFailure::WriteError(error)) => {
            from_server(error.code, &error.message)
        }
        ErrorKind::Authentication { .. } => {
            StoreError::Refused(format!("MongoDB refused the user name or password: {cause}"))
        }
        ErrorKind::IncompatibleServer { .. } => StoreError::Refused(cause),
        ErrorKind::Bson(_) | ErrorKind::BsonDeserialization(_) => crate::damaged(cause),
        ErrorKind::InvalidArgument { .. } => StoreError::Internal(cause),
        _ => StoreError::Unavailable(cause),
    }
}

pub(super) fn from_server(code: i32, message: &str) -> StoreError {
    const UNAUTHORIZED: i32 = 13;
    const DUPLICATE_KEY: i32 = 11000;
    const OUT_OF_DISK_SPACE: i32 = 14031;
    match code {
        DUPLICATE_KEY => StoreError::Conflict,
        OUT_OF_DISK_SPACE => StoreError::Full,
        UNAUTHORIZED => StoreError::Refused(format!("MongoDB denied access: {message:.120}")),
        _ => StoreError::Unavailable(format!("{message:.200}")),
    }
}
