//! The history in MongoDB.

pub(crate) mod click_batches;
pub(crate) mod log;
pub(crate) mod outbox;
mod store;
