//! Brings a database up to today's format. No other code knows an earlier one.

pub(crate) mod indexes;
pub(crate) mod keys;
pub(crate) mod old_log;
mod revocations;
mod statistics;
pub(crate) mod steps;
