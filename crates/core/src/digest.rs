//! SHA-256 as Linklet uses it: to name things, and to stretch one random seed into many draws.

use std::{fmt, str::FromStr};

use rand::{CryptoRng, RngExt};
use sha2::{Digest as _, Sha256};

use crate::{Invalid, text::json_as_text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest([u8; 32]);
json_as_text!(Digest);

/// The randomness of one request. Whoever holds it draws the same ids and codes, in any release,
/// which is how a retry finishes the work of a crashed attempt instead of doubling it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seed(pub Digest);

impl Digest {
    /// Each part is prefixed with its length, so parts cannot run into each other.
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.finalize().into())
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn number(self) -> u128 {
        u128::from_le_bytes(std::array::from_fn(|i| self.0[i]))
    }
}

impl Seed {
    pub fn new(rng: &mut impl CryptoRng) -> Self {
        Self(Digest(rng.random()))
    }

    /// An independent seed for the `nth` thing of some kind.
    pub fn derive(self, kind: &str, nth: u64) -> Self {
        Self(Digest::of(&[&self.0.0, kind.as_bytes(), &nth.to_le_bytes()]))
    }

    pub(crate) fn number(self) -> u128 {
        self.0.number()
    }

    /// Up to 16 digits. Those are under 2^96 texts, so the remainder of 128 bits is even to one part in 2^32.
    pub(crate) fn base62(self, length: u32) -> String {
        let digits = base62::encode(self.number() % 62u128.pow(length));
        format!("{digits:0>width$}", width = length as usize)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl FromStr for Digest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        hex::FromHex::from_hex(text).map(Self).map_err(|_| Invalid("must be 64 hex digits".into()))
    }
}
