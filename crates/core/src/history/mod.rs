//! The log of events, and the webhooks that follow it.

mod edit_id;
mod progress;
mod secrets;
mod store;
mod webhook;

pub use self::{
    edit_id::EditId,
    progress::{Progress, Waiting},
    secrets::OldSecret,
    store::{EventQuery, HistoryStore, Logged},
    webhook::{Delivery, Webhook},
};
