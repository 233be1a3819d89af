//! How many links a key may make.

use super::Access;
use crate::{
    context::Context,
    failure::{Failure, Result},
};

impl Access {
    /// Takes `links` from the allowance of the caller's key, if it has one.
    pub(crate) async fn spend(&self, cx: &Context, links: u32) -> Result<()> {
        let Some(key) = cx.key().filter(|key| key.allowance.is_some() && links > 0) else {
            return Ok(());
        };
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

    /// Gives back what was spent on links that were not made. If this fails, time refills it.
    pub(crate) async fn refund(&self, cx: &Context, links: u32) {
        if let Some(key) = cx.key().filter(|key| key.allowance.is_some() && links > 0) {
            let _ = self.store.spend(&key.id(), -i64::from(links), self.shared.now()).await;
        }
    }
}
