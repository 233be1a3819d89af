//! The history in MongoDB.

pub(crate) mod click_batches;
mod log;
pub(crate) mod outbox;
mod store;
