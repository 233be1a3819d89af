//! Links in MongoDB.

pub(crate) mod document;
pub(crate) mod lookups;
pub(crate) mod members;
mod replacements;
mod routes;
mod store;
mod visit_counts;
