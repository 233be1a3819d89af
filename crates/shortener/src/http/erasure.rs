//! Erasing a link or a person.

use axum::{Json, extract::State, http::HeaderMap};
use linklet_app::InField;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    access::people::KeepQuery,
    api::Shared,
    caller::Caller,
    domains::manage::DomainQuery,
    headers::{IfMatchHeader, if_match},
    params::{CodeInPath, Query, TextInPath},
    problem::Result,
};

#[derive(Serialize, ToSchema)]
pub(crate) struct Erased {
    /// False if the search of a large store has taken over 20 s. It goes on by itself; send the request again to wait for it.
    done: bool,
}

/// Erase a link
///
/// It ends for good. Its targets, title, tags, clicks and history go, and its name stays held.
#[utoipa::path(post, path = "/v1/urls/{code}/erase", operation_id = "eraseLink", tag = "links",
    params(("code" = String, Path), DomainQuery, IfMatchHeader),
    responses((status = 200, description = "The link now answers 410", body = Erased)))]
pub(crate) async fn link(
    State(api): Shared,
    CodeInPath(code): CodeInPath,
    Caller(cx, _): Caller,
    Query(query): Query<DomainQuery>,
    headers: HeaderMap,
) -> Result<Json<Erased>> {
    let code = api.on_domain(code, query.domain).await?;
    Ok(Json(Erased { done: api.app.erase_link(&cx, code, if_match(&headers)).await? }))
}

/// Erase a person
///
/// They are removed, and their name and address go from every record and event. Their id and their links stay.
#[utoipa::path(post, path = "/v1/people/{id}/erase", operation_id = "erasePerson", tag = "teams",
    params(("id" = String, Path), KeepQuery),
    responses((status = 200, description = "They cannot sign in", body = Erased)))]
pub(crate) async fn person(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    Query(query): Query<KeepQuery>,
) -> Result<Json<Erased>> {
    Ok(Json(Erased {
        done: api.app.erase_person(&cx, id.parse().in_field("id")?, query.ids()).await?,
    }))
}
