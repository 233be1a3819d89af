//! Keys and their allowances.

use std::fmt;

use rand::{
    CryptoRng,
    distr::{Alphanumeric, SampleString},
};
use serde_json::{Value, json};

use super::{PersonId, Role};
use crate::{
    Actor, Digest, Host, Owner, Rate, Seed, Time, Title, event::Event, text::stored_as_text,
};

/// A key, a manage token, a session or the secret of a shared report, in the clear. It cannot be printed by accident.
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
    pub rights: Rights,
    pub created_by: Option<Actor>,
    pub last_used_at: Option<Time>,
}

/// What a key may do with its owner's links, where, and until when.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rights {
    pub role: Role,
    pub expires_at: Option<Time>,
    /// Each by its own host. `None` is every domain.
    pub domains: Option<Vec<Host>>,
}

/// The public name of a key: the start of its hash, so one index serves both ways of finding it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct KeyId(Box<str>);
stored_as_text!(KeyId);

/// What is changed of a key, in one write. `None` leaves a field as it is.
#[derive(Debug, Clone, Default)]
pub struct KeyChange {
    pub name: Option<Option<Title>>,
    pub rate: Option<Option<Rate>>,
    pub allowance: Option<Option<Rate>>,
    pub role: Option<Role>,
    pub expires_at: Option<Option<Time>>,
    pub domains: Option<Option<Vec<Host>>>,
    /// Drops the name of whoever issued it.
    pub anonymizes_issuer: bool,
    /// Links to add to the allowance, if the key has one.
    pub top_up: u32,
    /// Names a change that may be sent again. A store applies it once, unless
    /// [`KeyChange::REMEMBERED`] other named changes to that key came in between.
    pub id: Option<Digest>,
    pub event: Option<Event>,
}

/// Links that a key may still create. It refills up to `rate`'s count; a top-up can exceed that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Allowance {
    pub rate: Rate,
    pub balance: f64,
    pub counted_at: Time,
}

const KEY_PREFIX: &str = "llk_";
const TOKEN_PREFIX: &str = "llm_";
const REPORT_PREFIX: &str = "llr_";
const SESSION_PREFIX: &str = "lls_";

impl Secret {
    pub fn new_key(rng: &mut impl CryptoRng) -> Self {
        Self::draw(KEY_PREFIX, rng)
    }

    pub fn for_a_report(rng: &mut impl CryptoRng) -> Self {
        Self::draw(REPORT_PREFIX, rng)
    }

    /// The same key from the same seed, in every release.
    pub fn key_from(seed: Seed) -> Self {
        Self::derive(KEY_PREFIX, seed)
    }

    pub fn token_from(seed: Seed) -> Self {
        Self::derive(TOKEN_PREFIX, seed)
    }

    fn derive(prefix: &str, seed: Seed) -> Self {
        let half = |half| seed.derive("key", half).derive("code", 0).base62(16);
        let [first, second] = [0, 1].map(half);
        Self(format!("{prefix}{first}{second}"))
    }

    /// It starts with the person's id, by which the session is found.
    pub fn new_session(person: &PersonId, rng: &mut impl CryptoRng) -> Self {
        Self::draw(&format!("{SESSION_PREFIX}{person}"), rng)
    }

    /// Whose session it claims to be.
    pub fn person(&self) -> Option<PersonId> {
        self.0.strip_prefix(SESSION_PREFIX)?.get(..PersonId::LENGTH)?.parse().ok()
    }

    /// 190 bits cannot be guessed, so a fast hash is enough to store them by.
    fn draw(prefix: &str, rng: &mut impl CryptoRng) -> Self {
        Self(format!("{prefix}{}", Alphanumeric.sample_string(rng, 32)))
    }

    /// Whether it could be guessed. Only an operator's own admin key can be.
    pub fn is_short(&self) -> bool {
        self.0.len() < 16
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
        Self {
            hash: secret.hash(),
            owner,
            name: None,
            admin: false,
            rate: None,
            allowance: None,
            created_at: now,
            rights: Rights::default(),
            created_by: None,
            last_used_at: None,
        }
    }

    pub fn id(&self) -> KeyId {
        KeyId::of(self.hash)
    }

    /// Whether the keys that it issues draw on it, and end with it.
    pub fn is_limited(&self) -> bool {
        !self.admin && (self.rate.is_some() || self.allowance.is_some())
    }

    /// The id of the person or the key that issued it.
    pub fn issuer(&self) -> Option<&str> {
        self.created_by.as_ref()?.id.as_deref()
    }

    /// What its events show, which is no secret and no hash of one.
    pub fn fields(&self) -> Value {
        json!({
            "owner": self.owner,
            "name": self.name.as_ref().map(Title::as_str),
            "admin": self.admin,
            "role": self.rights.role,
            "expiresAt": self.rights.expires_at,
            "domains": self.rights.domains,
            "rateLimit": self.rate.map(|rate| rate.to_string()),
            "allowance": self.allowance.map(|allowance| allowance.rate.to_string()),
        })
    }

    pub fn changed(self, change: KeyChange, now: Time) -> Self {
        let resize =
            |rate| self.allowance.map_or(Allowance::full(rate, now), |old| old.resized(rate, now));
        let allowance = change.allowance.map_or(self.allowance, |rate| rate.map(resize));
        Self {
            name: change.name.unwrap_or(self.name),
            rate: change.rate.unwrap_or(self.rate),
            created_by: self
                .created_by
                .map(|by| Actor { name: by.name.filter(|_| !change.anonymizes_issuer), ..by }),
            rights: Rights {
                role: change.role.unwrap_or(self.rights.role),
                expires_at: change.expires_at.unwrap_or(self.rights.expires_at),
                domains: change.domains.unwrap_or(self.rights.domains),
            },
            allowance: allowance
                .and_then(|allowance| allowance.spend(-i64::from(change.top_up), now)),
            ..self
        }
    }
}

impl Rights {
    pub const MAX_DOMAINS: usize = 100;

    /// Whether they are less than an editor's on every domain and for ever.
    pub fn are_narrowed(&self) -> bool {
        !self.role.includes(Role::Editor) || self.expires_at.is_some() || self.domains.is_some()
    }

    pub fn have_expired(&self, now: Time) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }
}

impl KeyChange {
    pub const REMEMBERED: usize = 100;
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

    /// A new allowance starts full. One that is larger, or refills as fast, also keeps a top-up.
    fn resized(self, rate: Rate, now: Time) -> Self {
        let per_ms = |rate: Rate| f64::from(rate.count()) / rate.period().as_millis() as f64;
        let is_raised = rate.count() > self.rate.count() || per_ms(rate) >= per_ms(self.rate);
        let full = Self::full(rate, now);
        if is_raised { Self { balance: full.balance.max(self.balance), ..full } } else { full }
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
