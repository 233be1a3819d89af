//! The identity of a link.

use std::{fmt, str::FromStr};

use crate::{Invalid, Seed};

/// The identity of one link for ever. Its code may later name another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkId(u128);

impl LinkId {
    /// For a link that has yet to be given its id.
    pub const NONE: Self = Self(0);

    pub fn draw(seed: Seed) -> Self {
        Self(seed.derive("id", 0).number())
    }

    /// They sort as the ids do.
    pub fn to_bytes(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }

    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(u128::from_be_bytes(bytes))
    }
}

impl fmt::Display for LinkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        base62::encode_fmt(self.0).fmt(f)
    }
}

impl FromStr for LinkId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        base62::decode(text).map(Self).map_err(|_| Invalid("must be a base62 number".into()))
    }
}
