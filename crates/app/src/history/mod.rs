//! The log of events, and the webhooks that follow it.

mod clicks;
mod courier;
mod cursor;
mod deliver;
mod erase;
mod log;
mod refused;
mod search;
mod secrets;
mod undo;
mod webhooks;

use std::{sync::Arc, time::Duration};

use linklet_core::{
    history::HistoryStore,
    store::{ClaimStore, IdentityStore, Upkeep},
};
use tokio::time::Instant;

use self::deliver::Delivering;
pub use self::{
    courier::{Courier, DELIVERY_TIME, Receipt},
    log::EventPage,
    refused::{Refusal, Refusals},
    search::EventFilter,
    webhooks::{NewWebhook, WebhookEdit},
};
use crate::{
    access::Access,
    config::{Config, Stores},
    jobs::{Repeated, Scheduler, Step},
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
    claims: Arc<dyn ClaimStore>,
    records: Records,
    history_retention: Option<Duration>,
    webhook_retry_time: Duration,
    search_time: Duration,
}

const RECOVERY_PAUSE: Duration = Duration::from_secs(5);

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
            claims: stores.claims.clone(),
            records: Records::new(stores.records.clone(), shared.clock.clone()),
            history_retention: config.history_retention,
            webhook_retry_time: config.webhook_retry_time,
            search_time: config.search_time,
        }
    }

    pub(crate) fn schedule(
        self: &Arc<Self>,
        jobs: &Scheduler,
        upkeep: Arc<dyn Upkeep>,
        courier: Arc<dyn Courier>,
    ) {
        let (for_forgetting, for_delivering) = (self.clone(), self.clone());
        jobs.run("old-events", move || Repeated(for_forgetting.clone(), Self::forget));
        jobs.run("outbox", move || {
            Repeated(upkeep.clone(), |store| async move {
                Ok(Step::after(Instant::now(), store.recover_events().await?, RECOVERY_PAUSE))
            })
        });
        if self.shared.keeps_history {
            jobs.run("webhooks", move || Delivering::new(&for_delivering, &courier));
        }
    }
}

impl Feature for History {
    fn shared(&self) -> &Shared {
        &self.shared
    }
}
