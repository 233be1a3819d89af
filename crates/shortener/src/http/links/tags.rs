//! `GET /v1/tags`.

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::list::whose;
use crate::http::{api::Shared, caller::Caller, params::Query, problem::Result};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct TagQuery {
    /// For admins: another owner, or `*` for all links.
    owner: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TagList {
    items: Vec<Tag>,
    /// There were too many links to read them all, so these are the tags of the newest.
    stopped_early: bool,
}

#[derive(Serialize, ToSchema)]
struct Tag {
    /// As its newest link has it. Tags that differ only in case are one.
    name: String,
    /// How many links have it, without deleted ones.
    links: u64,
}

/// List the tags of your links
#[utoipa::path(get, path = "/v1/tags", operation_id = "listTags", tag = "links", params(TagQuery),
    responses((status = 200, description = "The most used first", body = TagList)))]
pub(crate) async fn tags(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(query): Query<TagQuery>,
) -> Result<Json<TagList>> {
    let tags = api.app.links.tags(&cx, &whose(query.owner)?).await?;
    let items = tags.counts.iter().map(|(tag, links)| Tag { name: tag.to_string(), links: *links });
    Ok(Json(TagList { items: items.collect(), stopped_early: tags.stopped_early }))
}
