//! Keys, and what the bearer of one may do.

use std::{fmt, sync::Arc};

use rand::{
    CryptoRng,
    distr::{Alphanumeric, SampleString},
};

use crate::{Digest, Link, Owner, Rate, Time, Title, stored_as_text};

/// A key or a manage token in the clear. It cannot be printed by accident.
#[derive(Clone)]
pub struct Secret(String);

/// A key as the store keeps it.
#[derive(Debug, Clone, PartialEq)]
pub struct Key {
    pub hash: Digest,
    pub owner: Owner,
    pub name: Option<Title>,
    pub admin: bool,
    /// In place of the default rate for keys.
    pub rate: Option<Rate>,
    pub allowance: Option<Allowance>,
    pub created_at: Time,
}

/// The public name of a key: the start of its hash, so one index serves both ways of finding it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct KeyId(Box<str>);
stored_as_text!(KeyId);

/// New values for a key. `None` leaves a field as it is.
#[derive(Debug, Clone, Default)]
pub struct KeyEdit {
    pub name: Option<Option<Title>>,
    pub rate: Option<Option<Rate>>,
    pub allowance: Option<Option<Allowance>>,
}

/// Links that a key may still create. It refills up to `rate`'s count; a top-up can exceed that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Allowance {
    pub rate: Rate,
    pub balance: f64,
    pub counted_at: Time,
}

#[derive(Debug, Clone)]
pub enum Caller {
    Anonymous,
    /// The bearer of a manage token, which only a link can confirm.
    Token(Digest),
    Key(Arc<Key>),
}

const KEY_PREFIX: &str = "llk_";
const TOKEN_PREFIX: &str = "llm_";

impl Secret {
    pub fn new_key(rng: &mut impl CryptoRng) -> Self {
        Self::draw(KEY_PREFIX, rng)
    }

    pub fn new_token(rng: &mut impl CryptoRng) -> Self {
        Self::draw(TOKEN_PREFIX, rng)
    }

    /// 190 bits cannot be guessed, so a fast hash is enough to store them by.
    fn draw(prefix: &str, rng: &mut impl CryptoRng) -> Self {
        Self(format!("{prefix}{}", Alphanumeric.sample_string(rng, 32)))
    }

    pub fn is_token(&self) -> bool {
        self.0.starts_with(TOKEN_PREFIX)
    }

    pub fn hash(&self) -> Digest {
        Digest::of(&[self.0.as_bytes()])
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.trim().to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

impl Key {
    /// An ordinary key with the default limits.
    pub fn new(secret: &Secret, owner: Owner, now: Time) -> Self {
        let hash = secret.hash();
        Self { hash, owner, name: None, admin: false, rate: None, allowance: None, created_at: now }
    }

    pub fn id(&self) -> KeyId {
        KeyId::of(self.hash)
    }
}

impl KeyId {
    pub fn of(hash: Digest) -> Self {
        Self(format!("{hash:.16}").into())
    }
}

impl Allowance {
    pub fn full(rate: Rate, now: Time) -> Self {
        Self { rate, balance: rate.count().into(), counted_at: now }
    }

    pub fn balance_at(&self, now: Time) -> f64 {
        let count = f64::from(self.rate.count());
        let earned = count * now.since(self.counted_at).div_duration_f64(self.rate.period());
        self.balance.max(count.min(self.balance + earned))
    }

    /// What is left after `cost`, if that much is there. A negative cost tops it up.
    pub fn spend(self, cost: i64, now: Time) -> Option<Self> {
        let balance = self.balance_at(now) - cost as f64;
        (balance >= 0.0).then(|| Self { balance, counted_at: now.max(self.counted_at), ..self })
    }
}

impl Caller {
    pub fn key(&self) -> Option<&Key> {
        match self {
            Self::Key(key) => Some(key),
            _ => None,
        }
    }

    pub fn owner(&self) -> Option<&Owner> {
        self.key().map(|key| &key.owner)
    }

    pub fn is_admin(&self) -> bool {
        self.key().is_some_and(|key| key.admin)
    }

    /// Whether this caller may edit `link`, delete it and see all of it.
    pub fn manages(&self, link: &Link) -> bool {
        match self {
            Self::Anonymous => false,
            Self::Token(hash) => link.token == Some(*hash),
            Self::Key(key) => key.admin || link.owner.as_ref() == Some(&key.owner),
        }
    }

    /// Whether this caller may put a new link under the name of `old`.
    pub fn may_replace(&self, old: &Link, now: Time) -> bool {
        let dead = old.deleted_at.is_some() || old.is_expired(now);
        old.is_purged(now) || (dead && self.manages(old) && (!old.blocked || self.is_admin()))
    }
}
