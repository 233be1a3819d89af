//! The log of events, and the webhooks that follow it.

mod progress;
mod store;
mod webhook;

pub use self::{
    progress::{Progress, Waiting},
    store::{EventQuery, HistoryStore, Logged},
    webhook::{Delivery, Webhook},
};
