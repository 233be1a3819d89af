//! How many links a key may make.

use linklet_core::access::Key;

use super::Access;
use crate::{Context, Failure, Result};

impl Access {
    /// Takes `links` from each allowance that the caller's key draws on, or else from none.
    pub(crate) async fn spend(&self, cx: &Context, links: u32) -> Result<()> {
        let keys = with_allowance(cx, links);
        for (paid, key) in keys.iter().enumerate() {
            if let Err(failure) = self.spend_of(key, links).await {
                self.refund_to(&keys[..paid], links).await;
                return Err(failure);
            }
        }
        Ok(())
    }

    /// Gives back what was spent on links that were not made. If this fails, time refills it.
    pub(crate) async fn refund(&self, cx: &Context, links: u32) {
        self.refund_to(&with_allowance(cx, links), links).await;
    }

    async fn spend_of(&self, key: &Key, links: u32) -> Result<()> {
        let now = self.shared.now();
        if self.payments.pay(&*self.store, &key.id(), links, now).await? {
            return Ok(());
        }
        let key = self.store.key(&key.id()).await?.ok_or(Failure::InvalidKey)?;
        // An admin may have lifted the allowance since the key was cached.
        let Some(allowance) = key.allowance else { return Ok(()) };
        let left = allowance.balance_at(now);
        Err(Failure::AllowanceSpent {
            left: left as u64,
            wait: allowance.rate.time_for(f64::from(links) - left),
        })
    }

    async fn refund_to(&self, keys: &[&Key], links: u32) {
        for key in keys {
            let _ = self.store.spend(&key.id(), -i64::from(links), self.shared.now()).await;
        }
    }
}

fn with_allowance(cx: &Context, links: u32) -> Vec<&Key> {
    cx.keys_drawn_on().filter(|key| key.allowance.is_some() && links > 0).collect()
}
