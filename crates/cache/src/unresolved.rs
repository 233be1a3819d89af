//! The error of a lookup.

/// Whether the link exists is not known. An outage is never a 404.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Unresolved;
