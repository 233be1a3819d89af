//! Reading, listing, editing and deleting links.

use axum::{Json, extract::State, http::StatusCode};
use linklet_core::{Code, Edit, Expiry, Owner, RedirectStatus, Tag, Time, Title, store::Position};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Result, Shared,
    body::{JsonBody, present},
    create::expiry,
    link::{PublicLink, WholeLink},
    params::{CodeInPath, NoQuery, Query, optional},
};
use crate::{
    access::Client,
    failure::{Failure, InField},
    find::{Search, Whose},
    manage::Seen,
};

/// The whole link for whoever manages it, and its public fields for anyone else.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Shown {
    Whole(Box<WholeLink>),
    Public(PublicLink),
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct ListQuery {
    /// Only links to this target.
    long_url: Option<String>,
    /// Only links with exactly this tag.
    tag: Option<String>,
    /// Words to find in the code, the title or the target, in any case.
    #[param(max_length = 200)]
    q: Option<String>,
    /// For admins: another owner, or `*` for all links.
    owner: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct LinkPage {
    items: Vec<ListedLink>,
    /// Null on the last page.
    #[schema(required)]
    next_cursor: Option<String>,
    /// The search ran out of time before it had filled the page. `nextCursor` goes on from there.
    stopped_early: bool,
}

#[derive(Serialize, ToSchema)]
struct ListedLink {
    #[serde(flatten)]
    link: WholeLink,
    /// Null if the statistics are out of reach.
    #[schema(required)]
    clicks: Option<u64>,
}

/// A field that is absent stays as it is, and `null` clears it.
#[derive(Default, Deserialize, ToSchema)]
#[schema(as = LinkEdit, example = json!({"longUrl": "https://example.com/summer", "expiresAt": null}))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(super) struct EditBody {
    #[serde(deserialize_with = "present")]
    #[schema(nullable = false, min_length = 1)]
    long_url: Option<String>,
    #[serde(deserialize_with = "present")]
    expires_at: Option<Option<String>>,
    /// Counted from now.
    #[serde(deserialize_with = "present")]
    expires_in: Option<Option<String>>,
    #[serde(deserialize_with = "present")]
    #[schema(minimum = 301, maximum = 308)]
    redirect_status: Option<Option<u16>>,
    #[serde(deserialize_with = "present")]
    forward_query: Option<Option<bool>>,
    #[serde(deserialize_with = "present")]
    title: Option<Option<String>>,
    #[serde(deserialize_with = "present")]
    tags: Option<Option<Vec<String>>>,
    /// A link that an admin disabled can be enabled only by an admin.
    #[serde(deserialize_with = "present")]
    disabled: Option<Option<bool>>,
}

/// Read a link
///
/// Its owner, its manage token and admins get every field of a `Link`.
#[utoipa::path(get, path = "/v1/urls/{code}", operation_id = "getLink", tag = "links",
    params(("code" = String, Path)), security((), ("key" = [])),
    responses((status = 200, description = "The link", body = PublicLink)))]
pub(super) async fn show(
    State(api): Shared,
    client: Client,
    CodeInPath(code): CodeInPath,
    _: NoQuery,
) -> Result<Json<Shown>> {
    Ok(Json(match api.shortener.look_up(&client, &code).await? {
        Seen::Whole(link) => Shown::Whole(api.whole(&link).into()),
        Seen::Public(link) => Shown::Public(api.public(&link)),
    }))
}

/// List and search your links
#[utoipa::path(get, path = "/v1/urls", operation_id = "listLinks", tag = "links", params(ListQuery),
    responses((status = 200, description = "Newest first, without deleted links", body = LinkPage)))]
pub(super) async fn list(
    State(api): Shared,
    client: Client,
    Query(query): Query<ListQuery>,
) -> Result<Json<LinkPage>> {
    // A form sends the fields that were left empty too.
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let target = given(query.long_url).map(|url| api.shortener.targets.spell(&url));
    let search = Search {
        whose: match given(query.owner) {
            Some(owner) if owner == Owner::EVERYONE => Whose::Everyone,
            owner => optional(owner, "owner")?.map_or(Whose::Own, Whose::Of),
        },
        target: target.transpose().in_field("longUrl")?,
        tag: optional(given(query.tag), "tag")?,
        text: match query.q.unwrap_or_default() {
            text if text.chars().count() <= 200 => text,
            _ => return Err(Failure::invalid("q", "must be at most 200 characters long").into()),
        },
        before: given(query.cursor).map(|cursor| read_cursor(&cursor)).transpose()?,
        limit: match query.limit.unwrap_or(50) {
            limit @ 1..=1000 => limit,
            _ => return Err(Failure::invalid("limit", "must be from 1 to 1000").into()),
        },
    };
    let page = api.shortener.find(&client, search).await?;
    let links = page.links.iter().zip(api.shortener.totals(&page.links).await);
    Ok(Json(LinkPage {
        items: links.map(|(link, clicks)| ListedLink { link: api.whole(link), clicks }).collect(),
        next_cursor: page.next.map(|at| hex::encode(format!("{} {}", at.time.millis(), at.code))),
        stopped_early: page.stopped_early,
    }))
}

fn read_cursor(cursor: &str) -> Result<Position, Failure> {
    let read = || {
        let text = String::from_utf8(hex::decode(cursor).ok()?).ok()?;
        let (time, code) = text.split_once(' ')?;
        Some(Position {
            time: Time::from_millis(time.parse().ok()?),
            code: Code::from_stored(code),
        })
    };
    read().ok_or_else(|| Failure::invalid("cursor", "must be the nextCursor of an earlier page"))
}

/// Edit, prolong or disable a link
#[utoipa::path(patch, path = "/v1/urls/{code}", operation_id = "editLink", tag = "links",
    params(("code" = String, Path)), request_body = EditBody,
    responses((status = 200, description = "The link as it is now", body = WholeLink)))]
pub(super) async fn edit(
    State(api): Shared,
    client: Client,
    CodeInPath(code): CodeInPath,
    _: NoQuery,
    JsonBody(body): JsonBody<EditBody>,
) -> Result<Json<WholeLink>> {
    let names_expiry = body.expires_at.is_some() || body.expires_in.is_some();
    let expiry =
        expiry(body.expires_at.flatten().as_deref(), body.expires_in.flatten().as_deref())?;
    let target = body.long_url.map(|url| api.shortener.targets.check(&url));
    let status =
        body.redirect_status.map(|n| n.map_or(Ok(RedirectStatus::default()), TryInto::try_into));
    let title = body.title.map(|title| Title::optional(&title.unwrap_or_default()));
    let edit = Edit {
        target: target.transpose().in_field("longUrl")?,
        expires_at: None,
        status: status.transpose().in_field("redirectStatus")?,
        forward_query: body.forward_query.map(Option::unwrap_or_default),
        title: title.transpose().in_field("title")?,
        tags: body
            .tags
            .map(|tags| Tag::list(tags.unwrap_or_default()))
            .transpose()
            .in_field("tags")?,
        disabled: body.disabled.map(Option::unwrap_or_default),
    };
    let expiry = names_expiry.then(|| expiry.unwrap_or(Expiry::Never));
    Ok(Json(api.whole(&api.shortener.edit(&client, &code, edit, expiry).await?)))
}

/// Delete a link
#[utoipa::path(delete, path = "/v1/urls/{code}", operation_id = "deleteLink", tag = "links",
    params(("code" = String, Path)),
    responses((status = 204, description = "The link now answers 410")))]
pub(super) async fn delete(
    State(api): Shared,
    client: Client,
    CodeInPath(code): CodeInPath,
    _: NoQuery,
) -> Result<StatusCode> {
    api.shortener.delete(&client, &code).await?;
    Ok(StatusCode::NO_CONTENT)
}
