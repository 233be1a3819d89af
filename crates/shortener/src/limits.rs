//! How fast, and how many, links a caller may create.

use linklet_cache::{Buckets, Redis};
use linklet_core::{Rate, Time};
use linklet_serve::{MissLimit, Settings};

use crate::{
    Shortener,
    access::Client,
    failure::{Failure, Result},
};

pub(crate) struct Limits {
    buckets: Buckets,
    anonymous: Option<Rate>,
    key: Option<Rate>,
    /// Asking the API about codes is one more way to scan for them.
    pub(crate) scans: MissLimit,
}

impl Limits {
    pub(crate) fn new(settings: &Settings, redis: Option<Redis>) -> Self {
        Self {
            buckets: Buckets::new(redis),
            anonymous: settings.anonymous_rate,
            key: settings.key_rate,
            scans: MissLimit::new(settings.scan_rate),
        }
    }

    /// Counts `links` against the caller's rate: all of them, or none.
    pub(crate) async fn admit(&self, client: &Client, links: u32) -> Result<()> {
        let (bucket, rate) = match client.caller.key() {
            Some(key) => {
                let rate =
                    self.key.and_then(|default| key.rate.or((!key.admin).then_some(default)));
                (key.id().to_string(), rate)
            }
            None => (client.address.to_string(), self.anonymous),
        };
        let Some(rate) = rate else { return Ok(()) };
        self.buckets.take(&bucket, rate, links).await.map_err(|wait| {
            let cure = if links > rate.count() { ", so send fewer in one request" } else { "" };
            Failure::RateLimited { why: format!("You may create links at {rate}{cure}"), wait }
        })
    }
}

impl Shortener {
    /// Takes `links` from the allowance of the caller's key, if it has one.
    pub(crate) async fn spend(&self, client: &Client, links: usize) -> Result<()> {
        let Some(key) = client.caller.key().filter(|key| key.allowance.is_some() && links > 0)
        else {
            return Ok(());
        };
        let now = Time::now();
        if self.store.spend(&key.id(), links as i64, now).await? {
            return Ok(());
        }
        let key = self.store.key(&key.id()).await?.ok_or(Failure::InvalidKey)?;
        // An admin may have lifted the allowance since the key was cached.
        let Some(allowance) = key.allowance else { return Ok(()) };
        let left = allowance.balance_at(now);
        Err(Failure::AllowanceSpent {
            left: left as u64,
            wait: allowance.rate.time_for(links as f64 - left),
        })
    }

    /// Gives back what was spent on links that were not made. If this fails, time refills it.
    pub(crate) async fn refund(&self, client: &Client, links: usize) {
        if let Some(key) = client.caller.key().filter(|key| key.allowance.is_some() && links > 0) {
            let _ = self.store.spend(&key.id(), -(links as i64), Time::now()).await;
        }
    }
}
