//! People who sign in, and the teams that they are in.
//!
//! The JSON of these types is what stores and exports hold, so a field may be added and none may
//! change.

use std::{collections::BTreeMap, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Role;
use crate::{
    Digest, Invalid, Owner, Time, refuse,
    store::Recorded,
    text::{json_as_text, stored_as_text},
};

/// Follows from the provider's issuer and the person's `sub` there, and from nothing else.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PersonId(Box<str>);
stored_as_text!(PersonId);
json_as_text!(PersonId);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Person {
    #[serde(flatten)]
    pub profile: Profile,
    pub created_at: Time,
    pub signed_in_at: Time,
    /// While it is set, they cannot sign in and their own keys do not work.
    pub removed_at: Option<Time>,
    /// The ids of the keys that were to outlast their removal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept_keys: Vec<String>,
    /// For someone who was erased, whose id no longer follows from their profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    erased_id: Option<PersonId>,
    /// Oldest first. They are kept here so that one write removes a person and ends them all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sessions: Vec<Session>,
    #[serde(flatten)]
    unknown_fields: Map<String, Value>,
}

/// What the provider said of a person when they last signed in.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub issuer: String,
    pub subject: String,
    pub name: Option<String>,
    pub email: Option<String>,
    pub email_verified: bool,
    pub groups: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    /// That of the cookie's value.
    pub hash: Digest,
    pub ends_at: Time,
}

/// Who is in a team. An owner that has never had a member has no such record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Team {
    pub owner: Owner,
    pub people: BTreeMap<PersonId, Role>,
    /// By the provider's name for each group.
    pub groups: BTreeMap<String, Role>,
    #[serde(flatten)]
    unknown_fields: Map<String, Value>,
}

const OWN_SPACE_PREFIX: &str = "person:";

impl PersonId {
    pub(crate) const LENGTH: usize = 20;

    /// The owner of this person's own links and keys.
    pub fn own_space(&self) -> Owner {
        Owner::from_stored(&format!("{OWN_SPACE_PREFIX}{self}"))
    }

    /// The person whose own space `owner` is. `None` for a team.
    pub fn of_space(owner: &Owner) -> Option<Self> {
        let id = owner.as_str().strip_prefix(OWN_SPACE_PREFIX)?;
        id.parse().ok().filter(|parsed: &Self| parsed.as_str() == id)
    }
}

impl FromStr for PersonId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim().to_ascii_lowercase();
        let id = text.strip_prefix(OWN_SPACE_PREFIX).unwrap_or(&text);
        if id.len() != Self::LENGTH || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            refuse!("must be a person's id, which is {} hex digits", Self::LENGTH);
        }
        Ok(Self(id.into()))
    }
}

impl Profile {
    pub fn id(&self) -> PersonId {
        let digest = Digest::of(&[b"person", self.issuer.as_bytes(), self.subject.as_bytes()]);
        PersonId(digest.to_string()[..PersonId::LENGTH].into())
    }

    /// What to call them.
    pub fn label(&self) -> &str {
        let label = self.name.as_ref().or(self.email.as_ref()).unwrap_or(&self.subject);
        if label.is_empty() { "Erased person" } else { label }
    }

    pub fn verified_email(&self) -> Option<&str> {
        self.email.as_deref().filter(|_| self.email_verified)
    }
}

impl Session {
    pub const COOKIE: &str = "linklet-session";
}

impl Person {
    /// One more sign-in ends the oldest.
    pub const MAX_SESSIONS: usize = 20;

    pub fn new(profile: Profile, now: Time) -> Self {
        let (removed_at, kept_keys, sessions, unknown_fields) = Default::default();
        Self {
            profile,
            created_at: now,
            signed_in_at: now,
            removed_at,
            kept_keys,
            erased_id: None,
            sessions,
            unknown_fields,
        }
    }

    pub fn id(&self) -> PersonId {
        self.erased_id.clone().unwrap_or_else(|| self.profile.id())
    }

    /// All that stays is their id, by which they are kept out, and what a removal must still know.
    pub fn erased(self) -> Self {
        let (erased_id, removed_at) = (Some(self.id()), self.removed_at);
        let blank = Self::new(Profile::default(), removed_at.unwrap_or(self.created_at));
        Self { erased_id, removed_at, kept_keys: self.kept_keys, ..blank }
    }

    pub fn is_erased(&self) -> bool {
        self.erased_id.is_some()
    }

    pub fn signed_in(mut self, profile: Profile, session: Session, now: Time) -> Self {
        self.sessions.retain(|session| session.ends_at > now);
        self.sessions.push(session);
        self.sessions.drain(..self.sessions.len().saturating_sub(Self::MAX_SESSIONS));
        Self { profile, signed_in_at: now, erased_id: None, ..self }
    }

    pub fn has_session(&self, hash: Digest, now: Time) -> bool {
        self.sessions.iter().any(|session| session.hash == hash && session.ends_at > now)
    }
}

impl Team {
    /// Of people and groups together.
    pub const MAX_MEMBERS: usize = 2000;

    pub fn new(owner: Owner) -> Self {
        let (people, groups, unknown_fields) = Default::default();
        Self { owner, people, groups, unknown_fields }
    }

    /// Those that they have by name and through their groups, the highest first. They add up.
    pub fn roles_of(&self, id: &PersonId, groups: &[String]) -> Vec<Role> {
        let through_groups = groups.iter().filter_map(|group| self.groups.get(group));
        let held: Vec<_> = self.people.get(id).into_iter().chain(through_groups).collect();
        Role::ALL.into_iter().rev().filter(|role| held.contains(&role)).collect()
    }
}

impl Recorded for Person {
    const KIND: &str = "person";
}

impl Recorded for Team {
    const KIND: &str = "team";
}
