//! Statistics.

pub(crate) mod report;
pub(crate) mod totals;
