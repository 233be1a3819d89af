//! Handing all of an owner's links over, and claiming one that has no owner.

use axum::{Json, extract::State};
use linklet_app::{InField, links::Swept};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::link::WholeLink;
use crate::http::{
    api::Shared,
    body::JsonBody,
    caller::Caller,
    domains::manage::DomainQuery,
    params::{CodeInPath, NoQuery, OwnerInPath, Query},
    problem::Result,
};

#[derive(Deserialize, ToSchema)]
#[schema(as = Transfer, example = json!({"to": "marketing"}))]
#[serde(deny_unknown_fields)]
pub(crate) struct TransferBody {
    #[schema(min_length = 1)]
    to: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct TransferResult {
    /// By this request.
    moved: u64,
    /// Links that stay because the store cannot read them.
    damaged: u64,
    /// False if the request stopped after 45 seconds. Send it again to go on.
    done: bool,
}

#[derive(Deserialize, ToSchema)]
#[schema(as = Claim)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ClaimBody {
    /// The one that came with the link.
    manage_token: String,
}

/// Hand all of an owner's links to another
///
/// For an admin, or a manager of both. Statistics go along, and keys stay. It is safe to repeat.
#[utoipa::path(post, path = "/v1/owners/{owner}/transfer", operation_id = "transferLinks", tag = "teams",
    params(("owner" = String, Path)), request_body = TransferBody,
    responses((status = 200, description = "How far it came", body = TransferResult)))]
pub(crate) async fn transfer(
    State(api): Shared,
    Caller(cx, _): Caller,
    OwnerInPath(from): OwnerInPath,
    _: NoQuery,
    JsonBody(body): JsonBody<TransferBody>,
) -> Result<Json<TransferResult>> {
    let to = body.to.parse().in_field("to")?;
    let Swept { changed: moved, damaged, is_done } = api.app.links.transfer(&cx, from, to).await?;
    Ok(Json(TransferResult { moved, damaged, done: is_done }))
}

/// Claim a link that was made without a key
///
/// It goes to the owner that you act for, and its manage token stops working.
#[utoipa::path(post, path = "/v1/urls/{code}/claim", operation_id = "claimLink", tag = "links",
    params(("code" = String, Path), DomainQuery), request_body = ClaimBody,
    responses((status = 200, description = "The link as it is now", body = WholeLink)))]
pub(crate) async fn claim(
    State(api): Shared,
    CodeInPath(code): CodeInPath,
    Caller(cx, _): Caller,
    Query(query): Query<DomainQuery>,
    JsonBody(body): JsonBody<ClaimBody>,
) -> Result<WholeLink> {
    let code = api.on_domain(code, query.domain).await?;
    Ok(api.shown(&api.app.links.claim(&cx, code, (*body.manage_token).into()).await?).await)
}
