//! Links in MongoDB.

pub(crate) mod document;
pub(crate) mod lookups;
pub(crate) mod members;
mod replacements;
pub(crate) mod routes;
pub(crate) mod store;
mod visit_counts;
