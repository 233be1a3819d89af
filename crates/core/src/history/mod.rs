//! The log of events, and the webhooks that follow it.

mod store;
mod webhook;

pub use self::{
    store::{EventQuery, HistoryStore, Logged},
    webhook::{Delivery, Progress, Waiting, Webhook},
};
