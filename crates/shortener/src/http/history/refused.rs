//! `/v1/webhooks/{id}/refused`.

use axum::{Json, extract::State, http::StatusCode};
use linklet_app::{Failure, history::Refusal};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::webhooks::{ShownWebhook, shown};
use crate::http::{
    api::Shared,
    caller::Caller,
    links::list::given,
    params::{NoQuery, Query, TextInPath},
    problem::Result,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct RefusedQuery {
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RefusedPage {
    items: Vec<RefusedEvent>,
    /// Null on the last page.
    #[schema(required)]
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct RefusedEvent {
    /// As in the header `webhook-id`.
    id: String,
    #[serde(rename = "type")]
    kind: String,
    /// When the event happened.
    #[schema(format = DateTime)]
    at: String,
    /// A link's code, the id of a key, a member or a person, or a host. Empty for clicks.
    subject: String,
    /// The receiver's last. Null if it did not answer.
    #[schema(required)]
    status: Option<u16>,
}

/// List the events that a webhook's receiver refused
#[utoipa::path(get, path = "/v1/webhooks/{id}/refused", operation_id = "listRefusedEvents", tag = "webhooks",
    params(("id" = String, Path), RefusedQuery),
    responses((status = 200, description = "Newest first, 50 to a page", body = RefusedPage)))]
pub(crate) async fn list(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    Query(query): Query<RefusedQuery>,
) -> Result<Json<RefusedPage>> {
    let before = given(query.cursor).map(|cursor| cursor.parse()).transpose();
    let before = before
        .map_err(|_| Failure::invalid("cursor", "must be the nextCursor of an earlier page"))?;
    let page = api.app.history.refusals(&cx, &id, before).await?;
    let shown = |Refusal { event, status }| RefusedEvent {
        id: event.id,
        kind: event.kind,
        at: event.at.to_string(),
        subject: event.subject,
        status,
    };
    Ok(Json(RefusedPage {
        items: page.items.into_iter().map(shown).collect(),
        next_cursor: page.next.map(|position| position.to_string()),
    }))
}

/// Send all refused events again
///
/// Each keeps its `webhook-id`. One that is refused once more comes back to the list.
#[utoipa::path(post, path = "/v1/webhooks/{id}/resend", operation_id = "resendRefusedEvents", tag = "webhooks",
    params(("id" = String, Path)), responses((status = 200, description = "The webhook, with those events waiting", body = ShownWebhook)))]
pub(crate) async fn resend(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    _: NoQuery,
) -> Result<Json<ShownWebhook>> {
    Ok(Json(shown(api.app.history.resend_refused(&cx, &id).await?)))
}

/// Discard all refused events
#[utoipa::path(delete, path = "/v1/webhooks/{id}/refused", operation_id = "discardRefusedEvents", tag = "webhooks",
    params(("id" = String, Path)), responses((status = 204, description = "They stay in the history")))]
pub(crate) async fn discard(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    _: NoQuery,
) -> Result<StatusCode> {
    api.app.history.discard_refused(&cx, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
