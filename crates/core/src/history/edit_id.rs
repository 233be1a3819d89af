//! The name of a bulk edit, which each of its events carries.

use std::{fmt, str::FromStr};

use crate::{Actor, Digest, Invalid, Time, text::json_as_text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EditId {
    /// No event of the edit is older, so a search for them ends there.
    pub began_at: Time,
    random: u32,
    /// A digest of the rest and of who began it. Others see the id in events, and must not add to what its maker may undo.
    mark: u32,
}
json_as_text!(EditId);

impl EditId {
    pub fn new(began_at: Time, random: u32, by: &Actor) -> Self {
        let (time, actor) = (began_at.millis().to_le_bytes(), by.id.as_deref().unwrap_or_default());
        let mark = Digest::of(&[&time, &random.to_le_bytes(), actor.as_bytes()]).number() as u32;
        Self { began_at, random, mark }
    }

    pub fn was_begun_by(self, actor: &Actor) -> bool {
        self == Self::new(self.began_at, self.random, actor)
    }
}

impl FromStr for EditId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let read = || {
            let (time, rest) = text.trim().strip_prefix("edit-")?.split_once('-')?;
            let (random, mark) = rest.split_at_checked(8)?;
            Some(Self {
                began_at: Time::from_millis(time.parse().ok()?),
                random: u32::from_str_radix(random, 16).ok()?,
                mark: u32::from_str_radix(mark, 16).ok()?,
            })
        };
        read().ok_or_else(|| {
            Invalid("must be the editId of a bulk edit's answer, or of one of its events".into())
        })
    }
}

impl fmt::Display for EditId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "edit-{}-{:08x}{:08x}", self.began_at.millis(), self.random, self.mark)
    }
}
