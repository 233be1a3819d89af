//! Slows down a client that keeps asking for what is not there: codes, or keys.

use std::time::Duration;

use linklet_cache::LocalBuckets;
use linklet_core::Rate;

use crate::ClientAddress;

/// Only misses are charged, so a whole office behind one address can follow real links freely.
pub struct MissLimit {
    rate: Option<Rate>,
    buckets: LocalBuckets<ClientAddress>,
}

impl MissLimit {
    pub fn new(rate: Option<Rate>) -> Self {
        Self { rate, buckets: LocalBuckets::default() }
    }

    /// The error is how long the client should wait.
    pub fn check(&self, client: ClientAddress) -> Result<(), Duration> {
        self.rate.map_or(Ok(()), |rate| self.buckets.check(&client, rate))
    }

    pub fn missed(&self, client: ClientAddress) {
        if let Some(rate) = self.rate {
            self.buckets.charge(client, rate);
        }
    }
}
