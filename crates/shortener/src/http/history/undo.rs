//! Undoing one change to a link, or a whole bulk edit.

use axum::{Json, extract::State, http::HeaderMap};
use linklet_app::{Failure, InField, access::Action};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::http::{
    api::Shared,
    body::JsonBody,
    caller::Caller,
    domains::manage::DomainQuery,
    headers::{IfMatchHeader, if_match},
    links::{bulk_edit::BulkEditResult, link::WholeLink},
    params::{CodeInPath, NoQuery, Query},
    problem::Result,
};

#[derive(Deserialize, ToSchema)]
#[schema(as = Undo)]
#[serde(deny_unknown_fields)]
pub(crate) struct UndoBody {
    /// The `id` of an event in the link's history.
    event: String,
}

#[derive(Deserialize, ToSchema)]
#[schema(as = BulkUndo)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BulkUndoBody {
    /// The `editId` of the bulk edit to undo.
    undo: String,
    /// Answer as if, and write nothing.
    dry_run: Option<bool>,
    /// The `nextCursor` of the same request before.
    cursor: Option<String>,
    /// With `cursor`: the `editId` of the first answer. An undo is a bulk edit itself.
    edit_id: Option<String>,
}

/// Undo a change to a link
///
/// Each field that the event changed gets its earlier value. An earlier password cannot be brought back.
#[utoipa::path(post, path = "/v1/urls/{code}/undo", operation_id = "undoChange", tag = "history",
    params(("code" = String, Path), DomainQuery, IfMatchHeader), request_body = UndoBody,
    responses((status = 200, description = "The link as it is now", body = WholeLink)))]
pub(crate) async fn event(
    State(api): Shared,
    CodeInPath(code): CodeInPath,
    Caller(cx, _): Caller,
    Query(query): Query<DomainQuery>,
    headers: HeaderMap,
    JsonBody(body): JsonBody<UndoBody>,
) -> Result<WholeLink> {
    let link = (api.on_domain(code, query.domain).await?, if_match(&headers));
    Ok(api.shown(&api.app.history.undo_event(&cx, link, &body.event, api.targets()).await?).await)
}

/// Undo a bulk edit
///
/// A link fails, and stays as it is, if one of the same fields was changed again since.
/// Where the edit had deleted, disabled, blocked or put a password on it, any later change fails it.
#[utoipa::path(post, path = "/v1/bulk/undo", operation_id = "undoEdit", tag = "history", request_body = BulkUndoBody,
    responses((status = 200, description = "What was done, or would be", body = BulkEditResult)))]
pub(crate) async fn bulk_edit(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
    JsonBody(body): JsonBody<BulkUndoBody>,
) -> Result<Json<BulkEditResult>> {
    api.app.access.authorize(&cx, Action::EditMany(None))?;
    let before = body.cursor.map(|it| it.parse()).transpose();
    let before = before
        .map_err(|_| Failure::invalid("cursor", "must be the nextCursor of an earlier answer"))?;
    let (edit, started_at) = (body.undo.parse().in_field("undo")?, api.app.now());
    let run = api.bulk_run(&cx, body.edit_id, body.dry_run)?;
    let outcome = api.app.history.undo_edit(&cx, (edit, before), run, api.targets()).await?;
    Ok(Json(api.bulk_result(outcome, run, started_at)))
}
