//! A link's password, and the Argon2id hash that is kept of it. Both hashing and checking take
//! some tens of milliseconds, so a server does them on a thread of their own.

use std::{fmt, str::FromStr};

use argon2::{ARGON2ID_IDENT, Argon2, Params, PasswordHasher, PasswordVerifier};
use serde::{Deserialize, Serialize};

use crate::{Invalid, Seed, case::normalize, refuse, text::stored_as_text};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Password(String);

/// In the PHC form, which holds its salt and its costs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct PasswordHash(String);
stored_as_text!(PasswordHash);

const MAX_CHARS: usize = 256;
/// The memory in KiB and the passes of a hash from a file, which are 19,456 and 2 in our own.
const MAX_COSTS: (u32, u32) = (65_536, 4);

impl Password {
    pub fn hash(&self, salt: Seed) -> PasswordHash {
        let salt = salt.derive("salt", 0).number().to_le_bytes();
        let hash = Argon2::default().hash_password_with_salt(self.as_bytes(), &salt);
        PasswordHash(hash.expect("the default costs and a 16-byte salt are valid").to_string())
    }

    pub fn matches(&self, hash: &PasswordHash) -> bool {
        Argon2::default().verify_password(self.as_bytes(), hash.as_str()).is_ok()
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl FromStr for Password {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if !(1..=MAX_CHARS).contains(&text.chars().count()) {
            refuse!("must be 1 to {MAX_CHARS} characters long; null removes it");
        }
        if text.contains(char::is_control) {
            refuse!("must not contain a line break or a tab, since a visitor could not type that");
        }
        Ok(Self(normalize(text).into()))
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password")
    }
}

impl TryFrom<String> for PasswordHash {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        let hash = argon2::PasswordHash::new(&text).ok();
        let hash = hash.filter(|it| it.algorithm == ARGON2ID_IDENT && it.hash.is_some());
        match hash.and_then(|hash| Params::try_from(&hash).ok()) {
            Some(it) if it.m_cost() <= MAX_COSTS.0 && it.t_cost() <= MAX_COSTS.1 => Ok(Self(text)),
            _ => refuse!("must be an Argon2id hash of at most 64 MiB and 4 passes"),
        }
    }
}
