//! `GET /v1/directory`.

use axum::{Json, extract::State};
use linklet_app::{
    Failure,
    directory::{Listed, Question},
};
use linklet_core::{Owner, Tag, Title};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    link::ShownAudience,
    list::{given, limit, short_enough},
};
use crate::http::{api::Shared, caller::Caller, params::Query, problem::Result};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct DirectoryQuery {
    /// Words to find in the name, the title, the tags or the target, in any case.
    #[param(max_length = 200)]
    q: Option<String>,
    /// A name that leads nowhere. Only links with a similar one are listed, the nearest first.
    near: Option<String>,
    /// Only links on this domain. The default domain goes by the public URL's host.
    domain: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DirectoryPage {
    items: Vec<DirectoryEntry>,
    #[schema(required)]
    next_cursor: Option<String>,
    total: usize,
    /// False if over 50,000 links are not public. Only the newest so many were searched.
    total_is_exact: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct DirectoryEntry {
    code: String,
    #[schema(required)]
    domain: Option<String>,
    short_url: String,
    /// Null if it has a password or a limit, or leads to a blocked host.
    #[schema(required)]
    long_url: Option<String>,
    #[schema(required)]
    title: Option<String>,
    tags: Vec<String>,
    audience: ShownAudience,
    #[schema(required)]
    owner: Option<String>,
    /// The team's name or, for someone's own link, theirs.
    #[schema(required)]
    owner_name: Option<String>,
    /// Null if the statistics are out of reach.
    #[schema(required)]
    clicks: Option<u64>,
}

/// Search the links that are not public
///
/// Someone who is signed in finds the `signedIn` links of all teams, and the `owner` links of their own. A key finds those
/// that it may read.
#[utoipa::path(get, path = "/v1/directory", operation_id = "searchDirectory", tag = "links", params(DirectoryQuery),
    responses((status = 200, description = "The most clicked first", body = DirectoryPage)))]
pub(crate) async fn search(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(query): Query<DirectoryQuery>,
) -> Result<Json<DirectoryPage>> {
    let skip = given(query.cursor).map_or(Ok(0), |it| it.parse());
    let question = Question {
        text: short_enough(query.q)?,
        near: given(query.near),
        domain: api.domains_to_list(query.domain.as_deref()).await?,
        skip: skip
            .map_err(|_| Failure::invalid("cursor", "must be the nextCursor of an earlier page"))?,
        limit: limit(query.limit)?,
    };
    let found = api.app.directory.search(&cx, question).await?;
    let entry = |Listed { link, shows_target, owner_name, clicks }| {
        let (name, owner) = (link.name(), link.owner.as_ref().map(Owner::to_string));
        DirectoryEntry {
            code: name.name().into(),
            domain: name.domain().map(|host| host.to_string()),
            short_url: api.public_url.short_url(&name),
            long_url: shows_target.then(|| link.target.to_string()),
            title: link.title.as_ref().map(Title::to_string),
            tags: link.tags.iter().map(Tag::to_string).collect(),
            audience: api.app.domains.known.audience_of(&link).into(),
            owner_name: owner_name.or(owner.clone()),
            owner,
            clicks,
        }
    };
    Ok(Json(DirectoryPage {
        items: found.items.into_iter().map(entry).collect(),
        next_cursor: found.next.map(|skip| skip.to_string()),
        total: found.total,
        total_is_exact: found.is_whole,
    }))
}
