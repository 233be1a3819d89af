//! Whom a link is for.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::Link;
use crate::{Invalid, Owner, refuse};

/// The widest comes first, so the higher of two is the one that keeps more people out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Audience {
    #[default]
    Public,
    SignedIn,
    /// The members of the link's team.
    Owner,
}

/// Stands for an owner in a pass. Unlike an [`OwnerHash`](crate::OwnerHash), it is too long for two to share.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TeamId([u8; 8]);

impl Audience {
    pub const NAMES: [&str; 3] = ["public", "signedIn", "owner"];
    /// Among the `requires` of every link that is not public. Stores index links by it.
    pub const FEATURE: &str = "audience";

    pub fn is_public(&self) -> bool {
        *self == Self::Public
    }
}

impl TeamId {
    /// Nobody is in the team of a link that has no owner.
    pub const NONE: Self = Self([0; 8]);

    pub fn of(owner: &Owner) -> Self {
        Self(SipHasher13::new().hash(owner.as_str().as_bytes()).to_le_bytes())
    }
}

impl Link {
    /// With the audience of its domain noted on it. This never lowers a note.
    pub fn under_audience(mut self, of_domain: Audience) -> Self {
        if !self.is_remnant() {
            self.policy.domain_audience = self.policy.domain_audience.max(of_domain);
        }
        self
    }
}

impl FromStr for Audience {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match &*text.replace([' ', '-', '_'], "").to_lowercase() {
            "public" => Ok(Self::Public),
            "signedin" => Ok(Self::SignedIn),
            "owner" => Ok(Self::Owner),
            _ => refuse!("must be public, signedIn or owner, not {:?}", format!("{text:.40}")),
        }
    }
}

impl fmt::Display for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}
