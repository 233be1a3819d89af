//! A link's events: their ids, and the fields that they show. No secret, and no hash of one, is among them.

use serde_json::{Value, json};

use super::{Link, options::OPTIONS};
use crate::{
    Target,
    event::{Change, Changes, changes},
};

impl Link {
    /// The ids of a link's events start with this, and sort in the order of the events. The time
    /// comes first so that a new link's event goes at the end of an index.
    pub fn event_id_prefix(&self) -> String {
        format!("link-{}-{}-", self.created_at.millis(), self.id)
    }

    /// The same event of the same link has the same id, whoever writes or imports it.
    pub fn event_id(&self, is_new: bool) -> String {
        format!("{}{:016}", self.event_id_prefix(), if is_new { 0 } else { self.version })
    }
}

/// A new link shows its target, and whatever else is not at its default.
pub fn link_changes(old: Option<&Link>, new: &Link) -> Changes {
    let Some(old) = old else {
        let blank = Link::new(new.name(), new.id, Target::from_stored(""), new.created_at);
        let mut changes = link_changes(Some(&blank), new);
        changes.values_mut().for_each(|change| change.from = Value::Null);
        return changes;
    };
    let mut changes = changes(&link_fields(old), &link_fields(new));
    for option in OPTIONS {
        let [from, to] = [old, new].map(option.get);
        if from != to {
            changes.insert(option.name.into(), Change { from, to });
        }
    }
    if old.policy.password != new.policy.password {
        let [from, to] = [old, new].map(|link| link_field(link, "password"));
        changes.insert("password".into(), Change { from, to });
    }
    changes
}

/// One field, as an event shows it.
pub fn link_field(link: &Link, name: &str) -> Value {
    match OPTIONS.iter().find(|option| option.name == name) {
        Some(option) => (option.get)(link),
        None if name == "password" => json!(link.policy.password.as_ref().map(|_| "(secret)")),
        None => link_fields(link)[name].take(),
    }
}

fn link_fields(link: &Link) -> Value {
    json!({
        "code": link.name().name(),
        "longUrl": link.target.as_str(),
        "owner": link.owner,
        "expiresAt": link.expires_at,
        "deletedAt": link.deleted_at,
        "disabled": link.disabled,
        "blocked": link.blocked,
    })
}
