//! What a person or a key may do in a team.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Invalid, refuse};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// Reads links and statistics.
    Viewer,
    /// Makes links, and nothing else.
    Creator,
    /// Reads, makes, changes and deletes links.
    #[default]
    Editor,
    /// Also manages the team's members and keys.
    Manager,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Viewer, Self::Creator, Self::Editor, Self::Manager];

    /// Whether it allows all that `other` does. A viewer and a creator have nothing in common.
    pub fn includes(self, other: Self) -> bool {
        self == other || self == Self::Manager || (self == Self::Editor && other != Self::Manager)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Creator => "creator",
            Self::Editor => "editor",
            Self::Manager => "manager",
        }
    }
}

impl FromStr for Role {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match Self::ALL.into_iter().find(|role| role.as_str().eq_ignore_ascii_case(text.trim())) {
            Some(role) => Ok(role),
            None => refuse!("must be viewer, creator, editor or manager"),
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
