//! Links in SQLite.

mod routes;
pub(crate) mod row;
mod store;
mod visit_counts;
