//! Who did something, in a form that outlasts their key or their account.

use serde::{Deserialize, Serialize};

/// Its JSON is what stores and exports hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    #[serde(rename = "type")]
    pub kind: ActorKind,
    /// That of the person or the key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What they were called at the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ActorKind {
    Person,
    Key,
    /// The bearer of a manage token.
    Token,
    Anonymous,
    /// Someone at the command line, who holds the store's own credentials.
    Operator,
    /// Linklet itself.
    System,
}

impl Actor {
    /// Every link holds a copy of the name.
    const MAX_NAME_CHARS: usize = 64;

    pub fn named(kind: ActorKind, id: &str, name: Option<&str>) -> Self {
        let name = name.map(|name| name.chars().take(Self::MAX_NAME_CHARS).collect());
        Self { kind, id: Some(id.into()), name }
    }

    /// Drops its name if its id is among `ids`.
    pub fn anonymize(&mut self, ids: &[String]) {
        if self.id.as_ref().is_some_and(|id| ids.contains(id)) {
            self.name = None;
        }
    }
}

impl From<ActorKind> for Actor {
    fn from(kind: ActorKind) -> Self {
        Self { kind, id: None, name: None }
    }
}
