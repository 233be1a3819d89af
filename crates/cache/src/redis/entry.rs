//! A route as Redis holds it: the version in digits, for the script to compare, and then JSON.

use linklet_core::{
    OwnerHash, Target, Time,
    links::{Code, Link, Route, StoredPolicy},
};
use serde::{Deserialize, Serialize};

/// The format version is in the key, so releases with different formats never read each other's.
pub(super) fn key(code: &Code) -> String {
    format!("1:{code}")
}

#[derive(Serialize, Deserialize)]
struct Entry {
    id: String,
    owner: OwnerHash,
    url: String,
    status: u16,
    alias: bool,
    query: bool,
    gone: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<i64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    free: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<String>,
    /// Empty if the writer did not know them all, and so has left part of the link out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requires: Vec<String>,
    /// The writer did not know all that the link requires.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unsupported: bool,
}

/// What follows the version.
pub(super) fn encode(route: &Route) -> serde_json::Result<String> {
    let policy = route.policy.as_deref().filter(|_| !route.unsupported);
    let stored = StoredPolicy::new(policy, route.expires_at);
    serde_json::to_string(&Entry {
        id: route.id.to_string(),
        owner: route.owner,
        url: route.target.to_string(),
        status: route.status.number(),
        alias: route.is_alias,
        query: route.forward_query,
        gone: route.withdrawn,
        expires: stored.expires_at.map(Time::millis),
        free: route.is_free,
        unsupported: route.unsupported,
        policy: stored.text,
        requires: stored.requires,
    })
}

/// What cannot be read is a miss. So is what is not whole, since the store may hold more.
pub(super) fn decode(text: &str) -> Option<Route> {
    let (version, json) = text.split_at(text.find('{')?);
    let entry: Entry = serde_json::from_str(json).ok()?;
    if entry.unsupported && entry.requires.is_empty() {
        return None;
    }
    let (code, target) = (Code::from_stored(""), Target::from_stored(&entry.url));
    let link = Link {
        version: version.parse().ok()?,
        is_alias: entry.alias,
        status: entry.status.try_into().ok()?,
        forward_query: entry.query,
        disabled: entry.gone,
        ..Link::new(code, entry.id.parse().ok()?, target, Time::from_millis(0))
    };
    let expires_at = entry.expires.map(Time::from_millis);
    let stored = StoredPolicy { text: entry.policy, requires: entry.requires, expires_at };
    Some(Route { is_free: entry.free, owner: entry.owner, ..stored.restore(link).ok()?.route() })
        .filter(|route| !route.unsupported)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_used_only_if_both_its_writer_and_its_reader_know_all_of_the_link() {
        let target = Target::from_stored("https://example.com/");
        let mut link = Link::new(Code::from_stored("k"), "1".parse().unwrap(), target, Time::now());
        (link.expires_at, link.policy.fallback) = (Some(Time::now()), Some(link.target.clone()));
        let json = encode(&link.route()).unwrap();
        assert!(json.ends_with(r#""requires":["fallbackUrl"]}"#), "{json}");

        let decoded = |json: &str| decode(&format!("{}{json}", link.version));
        assert_eq!(decoded(&json), Some(link.route()));
        assert_eq!(decoded(&json.replace(r#"["fallbackUrl""#, r#"["newer","fallbackUrl""#)), None);
        let newer = Link { requires: vec!["newer".into()], ..link.clone() };
        assert_eq!(decoded(&encode(&newer.route()).unwrap()), None);
    }
}
