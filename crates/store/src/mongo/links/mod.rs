//! Links in MongoDB.

pub(crate) mod document;
pub(crate) mod lookups;
pub(crate) mod members;
pub(crate) mod purge_times;
mod replacements;
mod routes;
mod store;
mod visit_counts;
