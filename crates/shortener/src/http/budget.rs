//! Bounds the memory that bulk requests take together.
//!
//! A body takes about its own size while it arrives and while its answer leaves, and several times
//! that while it is worked on. So there is a budget for each. A slow client holds only the first.

use std::{sync::Arc, time::Duration};

use linklet_serve::{Kind, Problem};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::problem::{Refusal, Result};

pub(crate) struct BulkBudget {
    requests: Arc<Semaphore>,
    in_transit: Arc<Semaphore>,
    in_work: Arc<Semaphore>,
}

/// A thousand of the longest URLs that the default setting allows.
pub(crate) const MAX_BODY_BYTES: usize = 10 << 20;
const MAX_REQUESTS: usize = 16;
const TRANSIT_BYTES: usize = 4 * MAX_BODY_BYTES;
/// Percent-encoding can make a target three times as long as it was sent.
const GROWTH: usize = 3;
const MAX_WAIT: Duration = Duration::from_secs(20);

impl BulkBudget {
    pub(crate) fn new() -> Self {
        let [requests, in_transit, in_work] = [MAX_REQUESTS, TRANSIT_BYTES, MAX_BODY_BYTES]
            .map(|size| Arc::new(Semaphore::new(size)));
        Self { requests, in_transit, in_work }
    }

    /// Waits for room to receive a body of `bytes`, and to send its answer.
    pub(crate) async fn admit(&self, bytes: usize) -> Result<[OwnedSemaphorePermit; 2]> {
        let request = self.requests.clone().try_acquire_owned().map_err(|_| busy())?;
        Ok([request, reserve(&self.in_transit, bytes).await?])
    }

    /// Waits for room to work on a body of `bytes`.
    pub(crate) async fn start_work(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        reserve(&self.in_work, bytes).await
    }
}

async fn reserve(budget: &Arc<Semaphore>, bytes: usize) -> Result<OwnedSemaphorePermit> {
    let bytes = bytes.saturating_mul(GROWTH).min(MAX_BODY_BYTES) as u32;
    let reserved = timeout(MAX_WAIT, budget.clone().acquire_many_owned(bytes)).await;
    reserved.ok().and_then(Result::ok).ok_or_else(busy)
}

fn busy() -> Refusal {
    Problem::new(Kind::Unavailable, "Too many bulk requests are running; try again.").into()
}
