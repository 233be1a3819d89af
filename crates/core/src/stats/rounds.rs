//! The names under which a store keeps packs.

use std::{fmt, ops::Range};

/// One pack from a redirector. It writes them one after another, and under the same name if it must
/// repeat one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Round {
    pub writer: u64,
    /// From 1.
    pub number: u64,
    /// Visitors have just had to wait for the store, so other work should pause.
    pub lookups_waited: bool,
}

/// The start of a name under which the most visited links are listed, one code to a line. Of several,
/// the last is the latest.
pub const MOST_VISITED: &str = "visited-";

impl Round {
    pub const PREFIX: &str = "round-";

    pub fn named(name: &str) -> Option<Self> {
        let mut parts = name.strip_prefix(Self::PREFIX)?.split('-');
        Some(Self {
            writer: u64::from_str_radix(parts.next()?, 16).ok()?,
            number: parts.next()?.parse().ok()?,
            lookups_waited: parts.next().is_some(),
        })
    }
}

/// Its name. One writer's sort by their numbers.
impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let waited = if self.lookups_waited { "-waited" } else { "" };
        write!(f, "{}{:016x}-{:012}{waited}", Self::PREFIX, self.writer, self.number)
    }
}

/// All the names of packs that start with `prefix`.
pub fn names_below(prefix: &str) -> Range<String> {
    prefix.into()..format!("{prefix}~")
}
