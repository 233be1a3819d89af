//! What a receiver is sent.

use linklet_core::{
    domains::PublicUrl,
    event::{Counts, Event, LINK_CLICKED},
};
use serde::Serialize;
use serde_json::json;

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
    json!({ "type": event.kind, "timestamp": event.at, "data": data }).to_string()
}
