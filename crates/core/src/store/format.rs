//! Which releases may use a store.
//!
//! A *migration* is one step that a store takes. The *format* says how far those have brought it, and
//! names the oldest format that a release must know to go on using it.

use super::{Result, StoreError};

/// What a store says of itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub format: i64,
    /// The lowest format that a release must know to use the store.
    pub oldest_reader: i64,
}

/// One step from an empty store to today's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Migration {
    pub number: i64,
    /// What it does, for an operator.
    pub summary: &'static str,
}

impl Format {
    /// That of a store with every migration. A release of format 2 can still use it, so a cluster
    /// upgrades without a pause.
    pub const CURRENT: Self = Self { format: 3, oldest_reader: 2 };

    /// Whether a store that says this of itself is prepared. One that this release may not use is refused.
    pub fn is_usable(found: Option<Self>) -> Result<bool> {
        match found {
            Some(Self { format, oldest_reader }) if oldest_reader > Self::CURRENT.format => {
                Err(StoreError::Refused(format!(
                    "the store has format {format}, and this Linklet reads up to format {}; upgrade Linklet",
                    Self::CURRENT.format,
                )))
            }
            found => Ok(found.is_some()),
        }
    }
}
