//! Short texts that people attach to links and keys.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::{
    Invalid,
    case::normalize,
    refuse,
    text::{json_as_text, stored_as_text},
};

/// Whom links and keys belong to.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner(Box<str>);
stored_as_text!(Owner);
json_as_text!(Owner);

/// A short stand-in for an owner, by which clicks are kept together. Two owners may share one.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct OwnerHash(pub u32);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Title(Box<str>);
stored_as_text!(Title);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag(Box<str>);
stored_as_text!(Tag);

impl Owner {
    /// Stands for every owner in a query, and so is no owner's name.
    pub const EVERYONE: &str = "*";

    /// The owner of the admin key from the settings, and of the one made at the first start.
    pub fn admin() -> Self {
        Self("admin".into())
    }
}

impl OwnerHash {
    /// It is stored, so it must never change.
    pub fn of(owner: Option<&Owner>) -> Self {
        Self(owner.map_or(0, |owner| SipHasher13::new().hash(owner.0.as_bytes()) as u32))
    }
}

impl FromStr for Owner {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.trim() == Self::EVERYONE {
            refuse!("must not be *, which stands for every owner");
        }
        one_line(text, 128).map(Self)
    }
}

impl Title {
    pub const MAX_CHARS: usize = 1024;

    /// A blank title is no title.
    pub fn optional(text: &str) -> Result<Option<Self>, Invalid> {
        (!text.trim().is_empty()).then(|| text.parse()).transpose()
    }
}

impl FromStr for Title {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        one_line(text, Self::MAX_CHARS).map(Self)
    }
}

impl Tag {
    const MAX_PER_LINK: usize = 32;

    /// The tags of one link, in the order given and each once.
    pub fn list(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Self>, Invalid> {
        let mut tags = Vec::new();
        for text in texts {
            let tag = text.as_ref().parse().map_err(|why| Invalid(format!("each {why}")))?;
            if !tags.contains(&tag) {
                tags.push(tag);
            }
            if tags.len() > Self::MAX_PER_LINK {
                refuse!("must be at most {} in number", Self::MAX_PER_LINK);
            }
        }
        Ok(tags)
    }
}

impl FromStr for Tag {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        one_line(text, 64).map(Self)
    }
}

fn one_line(text: &str, max_chars: usize) -> Result<Box<str>, Invalid> {
    let text = normalize(text.trim());
    if !(1..=max_chars).contains(&text.chars().count()) {
        refuse!("must be 1 to {max_chars} characters long");
    }
    if text.contains(char::is_control) {
        refuse!("must be one line, with no control characters");
    }
    Ok(text.into())
}
