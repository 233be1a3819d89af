//! Makes a request safe to send again.
//!
//! Everything random in a request follows from one seed. The first attempt stores its seed in a
//! claim, and every later attempt takes the seed from there, so all of them plan the same thing.

use linklet_core::{
    Digest, Seed, Time,
    store::{Claim, ClaimStore},
};

use crate::failure::{Failure, Result};

/// An `Idempotency-Key`, and a digest of what was asked under it.
#[derive(Clone)]
pub struct Retry {
    pub key: Vec<u8>,
    pub request: Digest,
}

/// One sending of a request.
#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    pub(crate) seed: Seed,
    /// When the request was first sent.
    pub(crate) first_at: Time,
    pub(crate) is_repeat: bool,
}

impl Retry {
    /// The name of its claim. Keys of different kinds of request, or callers, never meet.
    pub(crate) fn name(&self, kind: &str, caller: &str) -> Digest {
        Digest::of(&[kind.as_bytes(), caller.as_bytes(), &self.key])
    }
}

impl Attempt {
    /// `retry` holds the name of the claim and the digest of the request.
    pub(crate) async fn begin(
        claims: &dyn ClaimStore,
        retry: Option<(Digest, Digest)>,
        now: Time,
    ) -> Result<Self> {
        let seed = Seed::new(&mut rand::rng());
        let Some((name, request)) = retry else {
            return Ok(Self { seed, first_at: now, is_repeat: false });
        };
        let holder = claims.claim(Claim { name, request, seed, made_at: now }).await?;
        if holder.request != request {
            return Err(Failure::IdempotencyKeyReused);
        }
        Ok(Self { seed: holder.seed, first_at: holder.made_at, is_repeat: holder.seed != seed })
    }
}
