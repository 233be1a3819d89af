//! Takedowns, for admins: of a host, or of all of an owner's links.

use axum::{Json, extract::State, http::StatusCode};
use linklet_app::{InField, access::Action, links::Swept};
use linklet_core::{
    Title,
    domains::{Block, Blocklist},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::{
    actor::ShownActor,
    api::Shared,
    body::JsonBody,
    caller::Caller,
    params::{NoQuery, OwnerInPath, TextInPath},
    problem::Result,
};

#[derive(Deserialize, ToSchema)]
#[schema(as = NewBlock, example = json!({"host": "evil.example", "reason": "Phishing"}))]
#[serde(deny_unknown_fields)]
pub(crate) struct BlockBody {
    /// Every host below it is blocked too.
    #[schema(min_length = 1)]
    host: String,
    /// Only admins see it.
    #[schema(max_length = 1024)]
    reason: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Block)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ShownBlock {
    host: String,
    #[schema(required)]
    reason: Option<String>,
    #[schema(format = DateTime)]
    created_at: String,
    created_by: ShownActor,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct BlockList {
    items: Vec<ShownBlock>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct OwnerBlocked {
    /// By this request.
    blocked: u64,
    /// Links that stay as they are because the store cannot read them.
    damaged: u64,
    /// False if the request stopped after 45 seconds. Send it again to go on.
    done: bool,
}

/// Block a host
///
/// Within 2 seconds no link leads there, and none can be made.
#[utoipa::path(post, path = "/v1/blocks", operation_id = "blockHost", tag = "blocks", request_body = BlockBody,
    responses((status = 201, description = "The new block", body = ShownBlock), (status = 200, description = "It was blocked already", body = ShownBlock)))]
pub(crate) async fn add(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
    JsonBody(body): JsonBody<BlockBody>,
) -> Result<(StatusCode, Json<ShownBlock>)> {
    api.app.access.authorize(&cx, Action::ManageBlocks)?;
    let host = Blocklist::read_host(&body.host).in_field("host")?;
    let reason = Title::optional(&body.reason.unwrap_or_default()).in_field("reason")?;
    let (block, is_new) =
        api.app.domains.block_host(&cx, host, reason.map(|it| it.to_string())).await?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(shown(block))))
}

/// List the blocked hosts
#[utoipa::path(get, path = "/v1/blocks", operation_id = "listBlocks", tag = "blocks",
    responses((status = 200, description = "Oldest first, without those of the blocklist file", body = BlockList)))]
pub(crate) async fn list(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
) -> Result<Json<BlockList>> {
    Ok(Json(BlockList {
        items: api.app.domains.blocks(&cx).await?.into_iter().map(shown).collect(),
    }))
}

/// Lift a block
#[utoipa::path(delete, path = "/v1/blocks/{host}", operation_id = "unblockHost", tag = "blocks",
    params(("host" = String, Path)), responses((status = 204, description = "Its links work again")))]
pub(crate) async fn remove(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(host): TextInPath,
    _: NoQuery,
) -> Result<StatusCode> {
    api.app.access.authorize(&cx, Action::ManageBlocks)?;
    api.app.domains.unblock_host(&cx, Blocklist::read_host(&host).in_field("host")?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Block all of an owner's links
///
/// That covers every domain, and deleted links too. It is safe to repeat.
#[utoipa::path(post, path = "/v1/owners/{owner}/block", operation_id = "blockOwner", tag = "blocks",
    params(("owner" = String, Path)), responses((status = 200, description = "How far it came", body = OwnerBlocked)))]
pub(crate) async fn owner(
    State(api): Shared,
    Caller(cx, _): Caller,
    OwnerInPath(owner): OwnerInPath,
    _: NoQuery,
) -> Result<Json<OwnerBlocked>> {
    let Swept { changed, damaged, is_done } = api.app.links.block_all_of(&cx, owner).await?;
    Ok(Json(OwnerBlocked { blocked: changed, damaged, done: is_done }))
}

fn shown(Block { host, reason, created_at, created_by }: Block) -> ShownBlock {
    ShownBlock { host, reason, created_at: created_at.to_string(), created_by: created_by.into() }
}
