//! Statistics in MongoDB: packs of clicks, and for each link a document of totals and one for each day.
//! All are in `stats`, so a redirector needs no right on another collection.

pub(crate) mod document;
mod store;
pub(crate) mod writes;
