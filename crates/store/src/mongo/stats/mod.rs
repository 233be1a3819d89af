//! Statistics in MongoDB: for each link a document of totals, and one for each day.

pub(crate) mod document;
mod store;
pub(crate) mod writes;
