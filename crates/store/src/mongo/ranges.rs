//! Keeps a dead shard from taking every connection.
//!
//! MongoDB gives each shard ranges of the hash of `_id`. There is a bulkhead for each thirty-second
//! of that hash, so calls to a dead shard fill only the bulkheads of the ranges that it holds.

use std::time::{Duration, Instant};

use linklet_core::{links::Code, store::Result};
use md5::{Digest, Md5};
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use crate::bulkhead::{Bulkhead, busy};

pub(crate) struct RangeBulkheads(Vec<Bulkhead>);

const RANGE_BITS: u32 = 5;
const RUNNING: usize = 8;
const WAITING: usize = 128;

impl RangeBulkheads {
    pub(crate) fn new(kind: &'static str, tasks: &TaskTracker) -> Self {
        Self((0..1 << RANGE_BITS).map(|_| Bulkhead::new(kind, RUNNING, WAITING, tasks)).collect())
    }

    pub(crate) fn of(&self, code: &Code) -> &Bulkhead {
        self.of_id(code.as_str())
    }

    pub(crate) fn of_id(&self, id: &str) -> &Bulkhead {
        &self.0[range_of(id)]
    }
}

/// When a lookup in each range last had an answer, and when any last went without one.
#[derive(Default)]
pub(crate) struct Answers {
    answered: Mutex<[Option<Instant>; 1 << RANGE_BITS]>,
    failed: Mutex<Option<Instant>>,
}

impl Answers {
    pub(crate) fn note<T>(&self, code: &Code, outcome: &Result<T>) {
        match outcome {
            Ok(_) => self.answered.lock()[range_of(code.as_str())] = Some(Instant::now()),
            Err(error) if *error != busy() => *self.failed.lock() = Some(Instant::now()),
            Err(_) => {}
        }
    }

    /// If so, a shard that seems to be out is only slow.
    pub(crate) fn come_from_every_range(&self) -> bool {
        let is_recent =
            |at: &Option<Instant>| at.is_some_and(|at| at.elapsed() < Duration::from_secs(2));
        !is_recent(&self.failed.lock()) && self.answered.lock().iter().all(is_recent)
    }
}

fn range_of(id: &str) -> usize {
    (hashed_key(id).cast_unsigned() >> (u64::BITS - RANGE_BITS)) as usize
}

/// The value that a hashed index holds for a string: MD5 over a seed, a type and the BSON form.
fn hashed_key(id: &str) -> i64 {
    const SEED: u32 = 0;
    const STRING_TYPE: u32 = 15;
    let header = [SEED, STRING_TYPE, id.len() as u32 + 1].map(u32::to_le_bytes);
    let digest = Md5::new().chain_update(header.as_flattened()).chain_update(id).chain_update([0]);
    let digest = digest.finalize();
    i64::from_le_bytes(std::array::from_fn(|i| digest[i]))
}

#[cfg(test)]
mod tests {
    use linklet_testkit::{Cluster, Sandbox};

    #[tokio::test]
    #[ignore = "needs MongoDB: run `cargo xtask test`"]
    async fn the_hash_is_the_one_that_mongodb_shards_by() {
        let server = Cluster::lone(&Sandbox::new()).await;
        for id in ["a", "Xk3pQ9zL", "größe🌵"] {
            assert_eq!(super::hashed_key(id), server.hashed_key(id).await);
        }
    }
}
