//! The log of events, and the webhooks that follow it.

mod clicks;
mod courier;
mod cursor;
mod deliver;
mod log;
mod webhooks;

use std::{sync::Arc, time::Duration};

use linklet_core::{history::HistoryStore, store::IdentityStore};

pub use self::{
    courier::{Courier, DELIVERY_TIME},
    log::EventPage,
    webhooks::WebhookEdit,
};
use crate::{
    access::Access,
    config::{Config, Stores},
    links::Links,
    records::Records,
    shared::{Feature, Shared},
};

pub struct History {
    shared: Shared,
    access: Arc<Access>,
    links: Arc<Links>,
    store: Arc<dyn HistoryStore>,
    identity: Arc<dyn IdentityStore>,
    records: Records,
    history_retention: Option<Duration>,
    webhook_retry_time: Duration,
}

impl History {
    pub(crate) fn new(
        config: &Config,
        stores: &Stores,
        shared: &Shared,
        access: &Arc<Access>,
        links: &Arc<Links>,
    ) -> Self {
        Self {
            shared: shared.clone(),
            access: access.clone(),
            links: links.clone(),
            store: stores.history.clone(),
            identity: stores.identity.clone(),
            records: Records::new(stores.records.clone(), shared.clock.clone()),
            history_retention: config.history_retention,
            webhook_retry_time: config.webhook_retry_time,
        }
    }

    pub(crate) fn start_background_work(self: &Arc<Self>, courier: Arc<dyn Courier>) {
        tokio::spawn(self.clone().keep_forgetting());
        if self.shared.keeps_history {
            tokio::spawn(self.clone().keep_delivering(courier));
        }
    }
}

impl Feature for History {
    fn shared(&self) -> &Shared {
        &self.shared
    }
}
