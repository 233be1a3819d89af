//! The two stores behind the traits of `linklet_core::store`. No driver type leaves this crate.

mod gate;
mod mongo;
mod sqlite;

use std::{fmt, path::PathBuf, str::FromStr, sync::Arc};

use linklet_core::{
    Invalid, refuse,
    store::{Result, Store, StoreError},
};

pub use self::sqlite::backup::backup;

/// Where the data is. It displays without user name, password or options.
#[derive(Clone)]
pub enum StoreUrl {
    Sqlite(PathBuf),
    Mongo(String),
}

/// What to do about an SQLite file that does not exist.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfMissing {
    Create,
    Refuse,
}

/// Opens the store without waiting for a server to answer.
pub async fn open(url: &StoreUrl, if_missing: IfMissing) -> Result<Arc<dyn Store>> {
    Ok(match url {
        StoreUrl::Sqlite(path) => Arc::new(sqlite::Sqlite::open(path, if_missing)?),
        StoreUrl::Mongo(url) => Arc::new(mongo::Mongo::open(url).await?),
    })
}

/// The format that this release writes.
const FORMAT: i64 = 1;
/// The oldest format whose releases may still use a store that this one prepared.
const OLDEST_READER: i64 = 1;

fn check_format(format: i64, oldest_reader: i64) -> Result<()> {
    if oldest_reader > FORMAT {
        return Err(StoreError::Refused(format!(
            "the store has format {format}, and this Linklet reads up to format {FORMAT}; \
             upgrade Linklet"
        )));
    }
    Ok(())
}

fn damaged(cause: impl fmt::Display) -> StoreError {
    StoreError::Internal(format!("a stored record cannot be read: {cause}"))
}

impl FromStr for StoreUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.split_once(':') {
            Some(("mongodb" | "mongodb+srv", _)) => Ok(Self::Mongo(text.to_owned())),
            Some(("sqlite", path)) => match path.strip_prefix("//").unwrap_or(path) {
                "" | ":memory:" => refuse!("must name a file, as sqlite:linklet.db does"),
                path => Ok(Self::Sqlite(path.into())),
            },
            _ => refuse!("must start with sqlite:, mongodb:// or mongodb+srv://"),
        }
    }
}

impl fmt::Display for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => {
                std::path::absolute(path).as_ref().unwrap_or(path).display().fmt(f)
            }
            Self::Mongo(url) => {
                let (scheme, rest) = url.split_once("://").unwrap_or_default();
                let (place, options) = rest.split_once('?').unwrap_or((rest, ""));
                // With an `@` there, no one can say which part is a secret.
                let place = if options.contains('@') { None } else { place.rsplit('@').next() };
                write!(f, "{scheme}://{}", place.unwrap_or_default())
            }
        }
    }
}
