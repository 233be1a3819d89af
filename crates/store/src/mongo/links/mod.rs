//! Links in MongoDB.

pub(crate) mod document;
pub(crate) mod lookups;
pub(crate) mod members;
mod replacements;
pub(crate) mod routes;
mod store;
mod visit_counts;
