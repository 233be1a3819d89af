//! The address of a store.

use std::{fmt, path::PathBuf, str::FromStr};

use linklet_core::{Invalid, refuse, store::Result};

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

impl StoreUrl {
    /// A new SQLite store that needs no file, and ends when it is closed.
    pub fn in_memory() -> Self {
        Self::Sqlite(format!("file:/{}?vfs=memdb", rand::random::<u64>()).into())
    }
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
