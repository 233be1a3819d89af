//! The events that a link's document holds, so that one write covers a change and its event.
//!
//! They stay there after they have reached the log, until the link's next write drops them. MongoDB
//! stamps each such write with its cluster time, by which a scan finds what a crash has kept from the log.

use linklet_core::{
    Actor,
    event::{Event, Via},
    links::{Link, link_changes},
};
use mongodb::bson::{Bson, DateTime, RawBsonRef, RawDocument, Timestamp, serialize_to_bson};
use serde::{Deserialize, Serialize};

use super::pending;
use crate::{
    mongo::driver::values::{date, decode, time},
    report::read_event,
};

pub(crate) const FIELD: &str = "events";
pub(crate) const STAMP: &str = "eventAt";
/// In a new document, the server puts its time in place of this.
pub(crate) const NOW: Timestamp = Timestamp { time: 0, increment: 0 };

/// A new link is its own event, apart from these. Any other event is an item of JSON.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Creation {
    at: DateTime,
    via: Via,
    request_id: String,
    /// Unless it is the link's creator.
    #[serde(skip_serializing_if = "Option::is_none")]
    actor: Option<Actor>,
}

/// The item of [`FIELD`] for a document that is inserted with `event`.
pub(crate) fn first_item(link: &Link, event: &Event) -> Bson {
    let actor = Some(event.actor.clone()).filter(|it| Some(it) != link.created_by.as_ref());
    let creation = Creation {
        at: date(event.at),
        via: event.via,
        request_id: event.request_id.clone(),
        actor,
    };
    let brief = serialize_to_bson(&creation).ok();
    brief
        .filter(|_| creation.event(link).as_ref() == Some(event))
        .unwrap_or_else(|| event.to_json().into())
}

/// Oldest first. `link` is what `document` holds.
pub(crate) fn held(document: &RawDocument, link: &Link) -> Vec<Event> {
    let items = document.get_array(FIELD).into_iter().flatten().flatten();
    let event = |item: RawBsonRef| match item.as_document() {
        Some(creation) => decode::<Creation>(creation).ok()?.event(link),
        None => read_event(item.as_str().unwrap_or_default()),
    };
    let mut events: Vec<_> = items.filter_map(event).collect();
    let of_format_2 = document.get_array(pending::FIELD).into_iter().flatten().flatten();
    for event in of_format_2.filter_map(|it| read_event(it.as_document()?.get_str("json").ok()?)) {
        if events.iter().all(|it| it.id != event.id) {
            events.insert(events.iter().take_while(|it| it.id < event.id).count(), event);
        }
    }
    events
}

impl Creation {
    fn event(self, link: &Link) -> Option<Event> {
        Some(Event {
            id: link.event_id(true),
            kind: "link.created".into(),
            at: time(self.at),
            actor: self.actor.or_else(|| link.created_by.clone())?,
            via: self.via,
            request_id: self.request_id,
            edit_id: None,
            owner: link.owner.clone(),
            former_owner: None,
            subject: link.code.to_string(),
            changes: link_changes(None, link),
            clicks: Default::default(),
        })
        .filter(|_| !link.is_unreadable())
    }
}
