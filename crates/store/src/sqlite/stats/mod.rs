//! Statistics in SQLite.

pub(crate) mod buckets;
mod counts;
mod store;
