//! The log of events, and the webhooks that follow it.

mod progress;
mod secrets;
mod store;
mod webhook;

pub use self::{
    progress::{Progress, Waiting},
    secrets::OldSecret,
    store::{EventQuery, HistoryStore, Logged},
    webhook::{Delivery, Webhook},
};
