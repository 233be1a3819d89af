//! What happened to a link, a key, a member, a domain, a block, a webhook or a shared report.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Actor, ActorKind, Owner, Time, history::EditId, store::Weighed};

/// Its JSON is what stores and exports hold, so a field may be added and none may change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub id: String,
    /// One of [`KINDS`], unless a newer release wrote it.
    #[serde(rename = "type")]
    pub kind: String,
    pub at: Time,
    pub actor: Actor,
    pub via: Via,
    pub request_id: String,
    /// The bulk edit that it was part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit_id: Option<EditId>,
    /// Whose event it is. Without an owner, only admins see it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    /// For a link that was handed over. That team sees the event too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_owner: Option<Owner>,
    /// What it happened to: a link's key, the id of a key or a member, or a host.
    pub subject: String,
    pub changes: Changes,
    /// For [`LINK_CLICKED`]: how many more clicks each link has, by the link's key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub clicks: BTreeMap<String, Counts>,
}

/// By the API's name for each field.
pub type Changes = BTreeMap<String, Change>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub from: Value,
    pub to: Value,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub clicks: u64,
    pub bot_clicks: u64,
}

/// Clicks that a redirector has just counted, on their way to becoming events. It cannot make those
/// itself, since it does not know who owns a link.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClickBatch {
    /// It starts with [`Event::clicks_id_prefix`].
    pub id: String,
    pub at: Time,
    /// By the link's key, and with the link's id.
    pub links: Vec<(String, String, Counts)>,
}

/// Through what a change was made. The page and the command line are known by what they say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    Page,
    CommandLine,
    Yourls,
    Import,
    #[serde(other)]
    Api,
}

/// It is for webhooks alone, and no part of the history.
pub const LINK_CLICKED: &str = "link.clicked";

/// The one event that an erased link keeps.
pub const LINK_ERASED: &str = "link.erased";
/// See [`Event::voided`]. Nothing shows or delivers these.
pub const VOID: &str = "void";

/// Those of links come first.
pub const KINDS: [&str; 26] = [
    "link.created",
    "link.updated",
    "link.deleted",
    "link.restored",
    "link.released",
    LINK_ERASED,
    "key.created",
    "key.updated",
    "key.deleted",
    "member.created",
    "member.updated",
    "member.deleted",
    "person.removed",
    "person.restored",
    "person.erased",
    "domain.created",
    "domain.updated",
    "domain.deleted",
    "block.created",
    "block.updated",
    "block.deleted",
    "webhook.created",
    "webhook.updated",
    "webhook.deleted",
    "report.shared",
    "report.revoked",
];

impl Event {
    /// The ids of the click events from that moment start with this.
    pub fn clicks_id_prefix(at: Time) -> String {
        format!("clicks-{:015}-", at.millis())
    }

    /// What an erasure leaves in its place. It keeps the id, so that the log refuses the event if that comes again.
    pub fn voided(self) -> Self {
        Self {
            id: self.id,
            kind: VOID.into(),
            at: self.at,
            actor: ActorKind::System.into(),
            via: Via::Api,
            request_id: String::new(),
            edit_id: None,
            owner: None,
            former_owner: None,
            subject: String::new(),
            changes: Changes::new(),
            clicks: BTreeMap::new(),
        }
    }

    pub fn is_about_a_link(&self) -> bool {
        self.kind.starts_with("link.")
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Weighed for Event {
    fn bytes(&self) -> usize {
        self.changes.bytes() + self.clicks.keys().map(|code| 64 + code.len()).sum::<usize>()
    }
}

impl Weighed for Changes {
    fn bytes(&self) -> usize {
        self.values().map(|change| change.from.bytes() + change.to.bytes()).sum()
    }
}

impl Weighed for Value {
    fn bytes(&self) -> usize {
        let held = match self {
            Self::String(text) => text.len(),
            Self::Array(items) => items.iter().map(Self::bytes).sum(),
            // A map's first node has room for eleven.
            Self::Object(fields) => {
                512 + fields.iter().map(|(name, it)| 64 + name.len() + it.bytes()).sum::<usize>()
            }
            _ => 0,
        };
        size_of::<Self>() + held
    }
}

/// The fields in which two JSON objects differ. One that is absent counts as null.
pub fn changes(old: &Value, new: &Value) -> Changes {
    let names = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let differing = names.filter(|name| old[name] != new[name]);
    differing
        .map(|name| (name.clone(), Change { from: old[name].clone(), to: new[name].clone() }))
        .collect()
}

/// The last part of a kind, for something that was there or not, before and after.
pub fn verb<T>(old: &Option<T>, new: &Option<T>) -> &'static str {
    match (old, new) {
        (None, _) => "created",
        (_, None) => "deleted",
        _ => "updated",
    }
}
