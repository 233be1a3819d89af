//! The way out to the receivers of webhooks.

use std::time::Duration;

use futures_util::future::BoxFuture;
use linklet_core::{event::Event, history::Webhook};

use crate::failure::Result;

pub trait Courier: Send + Sync {
    /// The `url` in its normal form, or why it may not be called, worded to follow its name.
    fn check<'a>(&'a self, url: &'a str) -> BoxFuture<'a, Result<String, String>>;

    /// Posts the event, and gives the receiver's answer, or else what went wrong. It takes no longer
    /// than [`DELIVERY_TIME`].
    fn deliver<'a>(
        &'a self,
        webhook: &'a Webhook,
        event: &'a Event,
    ) -> BoxFuture<'a, Result<Receipt, String>>;
}

pub struct Receipt {
    pub status: u16,
    pub retry_after: Option<Duration>,
}

pub const DELIVERY_TIME: Duration = Duration::from_secs(10);
