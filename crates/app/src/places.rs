//! Places for one kind of large work, of which no caller gets more than half.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use linklet_cache::{Shares, Taken};
use linklet_core::store::StoreError;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::unconstrained,
    time::{Instant, timeout_at},
};

use crate::{Context, Failure, Result};

pub struct Places {
    /// In the plural, for a refusal.
    work: &'static str,
    share: usize,
    each: Shares,
    all: Arc<Semaphore>,
}

/// Held for as long as the work takes.
pub struct Place(#[expect(dead_code, reason = "it is only held")] (Taken, OwnedSemaphorePermit));

const RETRY_AFTER: Duration = Duration::from_secs(2);

impl Places {
    /// One caller may have `share` of them.
    pub fn new(work: &'static str, share: usize) -> Self {
        Self { work, share, each: Shares::of_size(share), all: Semaphore::new(2 * share).into() }
    }

    /// A caller's further requests wait for its own share first, so they never stand before another's.
    pub async fn take(&self, cx: &Context, count: usize, wait: Duration) -> Result<Place> {
        let (deadline, count) = (Instant::now() + wait, count.min(self.share));
        let own = timeout_at(deadline, self.each.take(cx.party(), count)).await;
        let own = own.map_err(|_| self.too_many("of your"))?;
        let place = timeout_at(deadline, self.all.clone().acquire_many_owned(count as u32)).await;
        let busy = || StoreError::Unavailable(format!("too many {} are running", self.work));
        Ok(Place((own, place.ok().and_then(Result::ok).ok_or_else(busy)?)))
    }

    pub(crate) fn try_take(&self, cx: &Context) -> Result<Place> {
        let own = unconstrained(self.each.take(cx.party(), 1)).now_or_never();
        let own = own.ok_or_else(|| self.too_many("of your"))?;
        let place = self.all.clone().try_acquire_owned().map_err(|_| self.too_many("other"))?;
        Ok(Place((own, place)))
    }

    fn too_many(&self, whose: &str) -> Failure {
        let why = format!("Too many {whose} {} are running", self.work);
        Failure::RateLimited { why, wait: RETRY_AFTER }
    }
}
