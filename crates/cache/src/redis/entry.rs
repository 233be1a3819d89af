//! A route as Redis holds it: the version in digits, for the script to compare, and then JSON.

use linklet_core::{Code, Route, Target, Time};
use serde::{Deserialize, Serialize};

/// The format version is in the key, so releases with different formats never read each other's.
pub(super) fn key(code: &Code) -> String {
    format!("linklet:1:{code}")
}

#[derive(Serialize, Deserialize)]
struct Entry {
    id: String,
    url: String,
    status: u16,
    alias: bool,
    query: bool,
    gone: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    purge: Option<i64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unsupported: bool,
}

/// What follows the version.
pub(super) fn encode(route: &Route) -> serde_json::Result<String> {
    serde_json::to_string(&Entry {
        id: route.id.to_string(),
        url: route.target.to_string(),
        status: route.status.number(),
        alias: route.is_alias,
        query: route.forward_query,
        gone: route.withdrawn,
        expires: route.expires_at.map(Time::millis),
        purge: route.purge_at.map(Time::millis),
        unsupported: route.unsupported,
    })
}

/// What cannot be read is a miss.
pub(super) fn decode(text: &str) -> Option<Route> {
    let (version, json) = text.split_at(text.find('{')?);
    let entry: Entry = serde_json::from_str(json).ok()?;
    Some(Route {
        id: entry.id.parse().ok()?,
        version: version.parse().ok()?,
        is_alias: entry.alias,
        target: Target::from_stored(&entry.url),
        status: entry.status.try_into().ok()?,
        forward_query: entry.query,
        withdrawn: entry.gone,
        expires_at: entry.expires.map(Time::from_millis),
        purge_at: entry.purge.map(Time::from_millis),
        unsupported: entry.unsupported,
    })
}
