//! The history in MongoDB.

pub(crate) mod batch;
pub(crate) mod click_batches;
mod erasure;
pub(crate) mod link_events;
pub(crate) mod log;
pub(crate) mod outbox;
pub(crate) mod pending;
mod reads;
mod scan;
mod store;
