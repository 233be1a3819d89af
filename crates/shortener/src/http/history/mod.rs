//! Events and webhooks.

pub(crate) mod events;
pub(crate) mod refused;
pub(crate) mod undo;
pub(crate) mod webhooks;
