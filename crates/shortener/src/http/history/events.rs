//! The history of one link, and the events of a team or of everything.

use std::collections::BTreeMap;

use axum::{Json, extract::State};
use linklet_app::{Failure, history::EventFilter};
use linklet_core::{
    Owner,
    domains::PublicUrl,
    event::{Change, Changes, Event, KINDS, Via},
    links::Code,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::http::{
    actor::ShownActor,
    api::Shared,
    caller::Caller,
    links::list::{given, limit, whose},
    params::{CodeInPath, Query, optional},
    problem::Result,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct HistoryQuery {
    /// The link's domain, unless it is the default one.
    domain: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventsQuery {
    /// One of your teams. Without it, the one that you act for, or everything for an admin.
    owner: Option<String>,
    /// Only these types, with commas between. `link` stands for all that start with `link.`, and so on.
    #[serde(rename = "type")]
    kinds: Option<String>,
    /// Only what this person or key did, by its id.
    actor: Option<String>,
    /// Only events at this time or later.
    #[param(format = DateTime)]
    since: Option<String>,
    /// Only events before this time.
    #[param(format = DateTime)]
    until: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<usize>,
    /// The `nextCursor` of the page before. To read forwards, begin with `start` or with `now`.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EventPage {
    items: Vec<ShownEvent>,
    /// Null after the oldest event. With a filter, a page before the last may be short or empty. Forwards it is never null, and you are up to date when it stays the same.
    #[schema(required)]
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Event)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ShownEvent {
    id: String,
    /// Such as `link.updated` or `key.deleted`.
    #[serde(rename = "type")]
    kind: String,
    #[schema(format = DateTime)]
    at: String,
    actor: ShownActor,
    /// `api`, `page`, `command-line`, `yourls` or `import`.
    #[schema(value_type = String)]
    via: Via,
    request_id: String,
    /// The bulk edit that it was part of.
    #[schema(required)]
    edit_id: Option<String>,
    #[schema(required)]
    owner: Option<String>,
    /// A link's code, the id of a key, a member or a person, or a host.
    subject: String,
    /// Null unless it is about a link.
    #[schema(required)]
    link: Option<LinkName>,
    changes: BTreeMap<String, ShownChange>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LinkName {
    code: String,
    #[schema(required)]
    domain: Option<String>,
    short_url: String,
}

/// A field's value before and after. A password shows only as `(secret)`.
#[derive(Serialize, ToSchema)]
#[schema(as = Change)]
pub(crate) struct ShownChange {
    from: Value,
    to: Value,
}

/// Read a link's history
#[utoipa::path(get, path = "/v1/urls/{code}/history", operation_id = "getHistory", tag = "history",
    params(("code" = String, Path), HistoryQuery),
    responses((status = 200, description = "Newest first. A deleted link has one until it is purged", body = EventPage)))]
pub(crate) async fn history(
    State(api): Shared,
    CodeInPath(code): CodeInPath,
    Caller(cx, _): Caller,
    Query(query): Query<HistoryQuery>,
) -> Result<Json<EventPage>> {
    let code = api.on_domain(code, query.domain).await?;
    let page = api
        .app
        .history
        .of_link(&cx, &code, given(query.cursor).as_deref(), limit(query.limit)?)
        .await?;
    let items = page.items.into_iter().map(|it| ShownEvent::of(it, &api.public_url)).collect();
    Ok(Json(EventPage { items, next_cursor: page.next }))
}

/// List or follow events
#[utoipa::path(get, path = "/v1/events", operation_id = "listEvents", tag = "history", params(EventsQuery),
    responses((status = 200, description = "Newest first, or oldest first after `start` or `now`", body = EventPage)))]
pub(crate) async fn events(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(query): Query<EventsQuery>,
) -> Result<Json<EventPage>> {
    let (whose, cursor) = (whose(query.owner)?, given(query.cursor));
    let filter = EventFilter {
        kinds: kinds(&query.kinds.unwrap_or_default())?,
        actor: given(query.actor),
        since: optional(given(query.since), "since")?,
        until: optional(given(query.until), "until")?,
    };
    let page = api
        .app
        .history
        .events(&cx, (&whose, &filter), cursor.as_deref(), limit(query.limit)?)
        .await?;
    Ok(Json(EventPage {
        items: page.items.into_iter().map(|it| ShownEvent::of(it, &api.public_url)).collect(),
        next_cursor: page.next,
    }))
}

fn kinds(list: &str) -> Result<Vec<&'static str>, Failure> {
    let mut kinds = Vec::new();
    for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        let known = kinds.len();
        kinds.extend(
            KINDS.iter().filter(|kind| **kind == name || kind.split('.').next() == Some(name)),
        );
        if kinds.len() == known {
            return Err(Failure::invalid(
                "type",
                format!("must hold some of {}", KINDS.join(", ")),
            ));
        }
    }
    Ok(kinds)
}

impl ShownEvent {
    pub(crate) fn of(event: Event, public_url: &PublicUrl) -> Self {
        let link = event.is_about_a_link().then(|| LinkName::of(&event.subject, public_url));
        Self {
            id: event.id,
            kind: event.kind,
            at: event.at.to_string(),
            actor: event.actor.into(),
            via: event.via,
            request_id: event.request_id,
            edit_id: event.edit_id.map(|id| id.to_string()),
            owner: event.owner.as_ref().map(Owner::to_string),
            subject: link.as_ref().map_or(event.subject, |link| link.code.clone()),
            link,
            changes: shown_changes(event.changes),
        }
    }
}

impl LinkName {
    pub(crate) fn of(key: &str, public_url: &PublicUrl) -> Self {
        let code = Code::from_stored(key);
        Self {
            code: code.name().into(),
            domain: code.domain().map(|host| host.to_string()),
            short_url: public_url.short_url(&code),
        }
    }
}

pub(crate) fn shown_changes(changes: Changes) -> BTreeMap<String, ShownChange> {
    changes
        .into_iter()
        .map(|(name, Change { from, to })| (name, ShownChange { from, to }))
        .collect()
}
