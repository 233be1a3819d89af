//! Keeps a dead shard from taking every connection.
//!
//! MongoDB places a document by the hash of its `_id`, in ranges. Calls are gated by slices of the
//! same hash, so calls to a dead shard fill the lanes of that shard's ranges and no others.

use linklet_core::Code;
use md5::{Digest, Md5};
use tokio_util::task::TaskTracker;

use crate::gate::Gate;

pub(super) struct Lanes(Vec<Gate>);

const LANE_BITS: u32 = 5;
const RUNNING: usize = 8;
const WAITING: usize = 128;

impl Lanes {
    pub(super) fn new(kind: &'static str, tasks: &TaskTracker) -> Self {
        Self((0..1 << LANE_BITS).map(|_| Gate::new(kind, RUNNING, WAITING, tasks)).collect())
    }

    pub(super) fn of(&self, code: &Code) -> &Gate {
        self.of_id(code.as_str())
    }

    pub(super) fn of_id(&self, id: &str) -> &Gate {
        &self.0[(hashed_key(id).cast_unsigned() >> (u64::BITS - LANE_BITS)) as usize]
    }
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
