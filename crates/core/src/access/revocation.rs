//! The note that a key or a membership was taken away here, so that no import brings it back.

use serde::{Deserialize, Serialize};

use super::KeyId;
use crate::{Owner, event::Event, store::Recorded};

/// Its JSON is what stores and exports hold, so a field may be added and none may change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Revocation {
    /// That of its record too.
    pub id: String,
    /// For a key, the person or key that issued it, so that the keys which it issued can be traced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// For a key, so that an erasure finds those of a person's own space.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    /// The keys that it issued drew on a limit through it, and so end with it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ends_its_keys: bool,
}

impl Revocation {
    pub const EVENT_KINDS: [&str; 2] = ["key.deleted", "member.deleted"];

    pub fn of_key(id: &KeyId) -> Self {
        Self { id: format!("key {id}"), ..Self::default() }
    }

    pub fn key_id(&self) -> Option<&str> {
        self.id.strip_prefix("key ")
    }

    pub fn of_member(team: &Owner, member: &str) -> Self {
        Self { id: format!("member {}", serde_json::json!([team, member])), ..Self::default() }
    }

    pub fn told_by(event: &Event) -> Option<Self> {
        match &*event.kind {
            "key.deleted" => Some(Self {
                owner: event.owner.clone(),
                ..Self::of_key(&KeyId::from_stored(&event.subject))
            }),
            "member.deleted" => Some(Self::of_member(event.owner.as_ref()?, &event.subject)),
            _ => None,
        }
    }
}

impl Recorded for Revocation {
    const KIND: &str = "revocation";
}
