//! What a receiver is sent.

use linklet_core::{
    domains::PublicUrl,
    event::{Counts, Event, LINK_CLICKED},
    history::Webhook,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::http::{LinkName, ShownEvent};

#[derive(Serialize)]
struct Clicked {
    #[serde(flatten)]
    link: LinkName,
    #[serde(flatten)]
    counts: Counts,
}

/// The same text at every attempt.
pub(super) fn of(event: &Event, public_url: &PublicUrl) -> String {
    let data = if event.kind == LINK_CLICKED {
        let clicked =
            |(key, &counts): (&String, _)| Clicked { link: LinkName::of(key, public_url), counts };
        json!({ "id": event.id, "owner": event.owner, "links": event.clicks.iter().map(clicked).collect::<Vec<_>>() })
    } else {
        json!(ShownEvent::of(event.clone(), public_url))
    };
    let mut body = json!({ "type": event.kind, "timestamp": event.at, "data": data });
    loop {
        let text = body.to_string();
        if text.len() < Webhook::MAX_BODY_BYTES || omit_largest_change(&mut body["data"]).is_none()
        {
            return text;
        }
    }
}

/// `None` if there is none.
fn omit_largest_change(data: &mut Value) -> Option<()> {
    let changes = data.get_mut("changes")?.as_object_mut()?;
    let name = changes.iter().max_by_key(|(_, change)| change.to_string().len())?.0.clone();
    changes.remove(&name);
    let omitted = data.as_object_mut()?.entry("omittedChanges").or_insert(json!([]));
    omitted.as_array_mut()?.push(name.into());
    Some(())
}
