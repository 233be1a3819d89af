//! The JSON Lines form, which holds all of an installation. Files of it outlive releases, so a
//! field may be added, and none may change.

use anyhow::{Context, Result, ensure};
use linklet_core::{Allowance, Key, Link, Tag, Tally, TargetRules};
use serde::{Deserialize, Serialize};

pub(super) const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Line {
    /// The first line.
    Linklet {
        format: u32,
    },
    Key(ArchivedKey),
    Link(Box<ArchivedLink>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ArchivedLink {
    code: String,
    id: String,
    version: i64,
    is_alias: bool,
    long_url: String,
    redirect_status: u16,
    forward_query: bool,
    title: Option<String>,
    tags: Vec<String>,
    owner: Option<String>,
    token_hash: Option<String>,
    created_at: String,
    expires_at: Option<String>,
    deleted_at: Option<String>,
    purge_at: Option<String>,
    disabled: bool,
    blocked: bool,
    requires: Vec<String>,
    stats: Option<Tally>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ArchivedKey {
    hash: String,
    owner: String,
    name: Option<String>,
    admin: bool,
    rate_limit: Option<String>,
    /// Its rate, its balance, and when that was counted.
    allowance: Option<(String, f64, String)>,
    created_at: String,
}

impl ArchivedLink {
    pub(super) fn of(link: Link, stats: Tally) -> Self {
        Self {
            code: link.code.to_string(),
            id: link.id.to_string(),
            version: link.version,
            is_alias: link.is_alias,
            long_url: link.target.to_string(),
            redirect_status: link.status.number(),
            forward_query: link.forward_query,
            title: text(link.title),
            tags: link.tags.iter().map(Tag::to_string).collect(),
            owner: text(link.owner),
            token_hash: text(link.token),
            created_at: link.created_at.to_string(),
            expires_at: text(link.expires_at),
            deleted_at: text(link.deleted_at),
            purge_at: text(link.purge_at),
            disabled: link.disabled,
            blocked: link.blocked,
            requires: link.requires,
            stats: Some(stats).filter(|stats| *stats != Tally::default()),
        }
    }

    pub(super) fn restore(self, rules: &TargetRules) -> Result<(Link, Tally)> {
        // A link that was taken down for its target must stay on record, blocklist or not.
        let is_down = self.blocked || self.deleted_at.is_some();
        let target =
            if is_down { rules.spell(&self.long_url) } else { rules.check(&self.long_url) };
        ensure!((0..1 << 52).contains(&self.version), "version is out of range");
        let link = Link {
            code: self.code.parse().context("code")?,
            id: self.id.parse().context("id")?,
            version: self.version,
            is_alias: self.is_alias,
            target: target.context("longUrl")?,
            status: self.redirect_status.try_into().context("redirectStatus")?,
            forward_query: self.forward_query,
            title: parsed(self.title).context("title")?,
            tags: Tag::list(self.tags).context("tags")?,
            owner: parsed(self.owner).context("owner")?,
            token: parsed(self.token_hash).context("tokenHash")?,
            created_at: self.created_at.parse().context("createdAt")?,
            expires_at: parsed(self.expires_at).context("expiresAt")?,
            deleted_at: parsed(self.deleted_at).context("deletedAt")?,
            purge_at: parsed(self.purge_at).context("purgeAt")?,
            disabled: self.disabled,
            blocked: self.blocked,
            requires: self.requires,
        };
        Ok((link, self.stats.unwrap_or_default()))
    }
}

impl ArchivedKey {
    pub(super) fn of(key: Key) -> Self {
        Self {
            hash: key.hash.to_string(),
            owner: key.owner.to_string(),
            name: text(key.name),
            admin: key.admin,
            rate_limit: text(key.rate),
            allowance: key
                .allowance
                .map(|a| (a.rate.to_string(), a.balance, a.counted_at.to_string())),
            created_at: key.created_at.to_string(),
        }
    }

    pub(super) fn restore(self) -> Result<Key> {
        let allowance = |(rate, balance, at): (String, f64, String)| -> Result<_> {
            Ok(Allowance { rate: rate.parse()?, balance, counted_at: at.parse()? })
        };
        Ok(Key {
            hash: self.hash.parse().context("hash")?,
            owner: self.owner.parse().context("owner")?,
            name: parsed(self.name).context("name")?,
            admin: self.admin,
            rate: parsed(self.rate_limit).context("rateLimit")?,
            allowance: self.allowance.map(allowance).transpose().context("allowance")?,
            created_at: self.created_at.parse().context("createdAt")?,
        })
    }
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn parsed<T: std::str::FromStr>(text: Option<String>) -> Result<Option<T>, T::Err> {
    text.map(|text| text.parse()).transpose()
}
