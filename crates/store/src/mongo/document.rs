//! A link as a document. Fields at their default are left out, since there are billions of these.

use std::ops::Not;

use linklet_core::{Code, Link, Owner, Tag, Target, Time, Title, store::Result};
use mongodb::bson::DateTime;
use serde::{Deserialize, Serialize};

use crate::damaged;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LinkDocument {
    #[serde(rename = "_id")]
    code: String,
    id: String,
    version: i64,
    target: String,
    target_hash: i64,
    status: u16,
    created_at: DateTime,
    #[serde(default, skip_serializing_if = "Not::not")]
    is_alias: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    forward_query: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deleted_at: Option<DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    purge_at: Option<DateTime>,
    #[serde(default, skip_serializing_if = "Not::not")]
    disabled: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    blocked: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requires: Vec<String>,
    /// Only ever written by the server, from its own clock.
    #[serde(skip_serializing)]
    pub(super) changed_at: Option<DateTime>,
}

/// The fields that a document may leave out, which an update must therefore clear.
pub(super) const OPTIONAL_FIELDS: [&str; 12] = [
    "isAlias",
    "forwardQuery",
    "title",
    "tags",
    "owner",
    "token",
    "expiresAt",
    "deletedAt",
    "purgeAt",
    "disabled",
    "blocked",
    "requires",
];

impl LinkDocument {
    pub(super) fn of(link: &Link) -> Self {
        Self {
            code: link.code.to_string(),
            id: link.id.to_string(),
            version: link.version,
            target: link.target.to_string(),
            target_hash: link.target.hash(),
            status: link.status.number(),
            created_at: date(link.created_at),
            is_alias: link.is_alias,
            forward_query: link.forward_query,
            title: link.title.as_ref().map(Title::to_string),
            tags: link.tags.iter().map(Tag::to_string).collect(),
            owner: link.owner.as_ref().map(Owner::to_string),
            token: link.token.map(|token| token.to_string()),
            expires_at: link.expires_at.map(date),
            deleted_at: link.deleted_at.map(date),
            purge_at: link.purge_at.map(date),
            disabled: link.disabled,
            blocked: link.blocked,
            requires: link.requires.clone(),
            changed_at: None,
        }
    }

    pub(super) fn code(&self) -> Code {
        Code::from_stored(&self.code)
    }

    pub(super) fn into_link(self) -> Result<Link> {
        Ok(Link {
            code: self.code(),
            id: self.id.parse().map_err(damaged)?,
            version: self.version,
            is_alias: self.is_alias,
            target: Target::from_stored(&self.target),
            status: self.status.try_into().map_err(damaged)?,
            forward_query: self.forward_query,
            title: self.title.as_deref().map(Title::from_stored),
            tags: self.tags.iter().map(|tag| Tag::from_stored(tag)).collect(),
            owner: self.owner.as_deref().map(Owner::from_stored),
            token: self.token.map(|token| token.parse()).transpose().map_err(damaged)?,
            created_at: time(self.created_at),
            expires_at: self.expires_at.map(time),
            deleted_at: self.deleted_at.map(time),
            purge_at: self.purge_at.map(time),
            disabled: self.disabled,
            blocked: self.blocked,
            requires: self.requires,
        })
    }
}

pub(super) fn date(time: Time) -> DateTime {
    DateTime::from_millis(time.millis())
}

pub(super) fn time(date: DateTime) -> Time {
    Time::from_millis(date.timestamp_millis())
}
