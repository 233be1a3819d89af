//! `/v1/keys`, for admins and the managers of teams.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequestParts, State},
    http::{HeaderMap, StatusCode, request::Parts},
};
use linklet_app::{
    Context, Failure, InField,
    access::{Action, NewKey},
};
use linklet_core::{
    Host, Time, Title,
    access::{Key, KeyChange, Rights, Role},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::teams::RoleSchema;
use crate::http::{
    actor::ShownActor,
    api::{Api, Shared},
    body::{JsonBody, present},
    caller::Caller,
    headers::{RetryHeader, retry},
    params::{KeyInPath, NoQuery, optional},
    problem::{Refusal, Result},
};

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = NewKey, example = json!({"owner": "marketing", "allowance": "1000/month"}))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct IssueBody {
    /// All keys of one owner manage the same links.
    #[schema(min_length = 1)]
    owner: String,
    /// A note on what the key is for.
    name: Option<String>,
    admin: Option<bool>,
    /// How fast it may create links, such as `100/s`, in place of the default.
    rate_limit: Option<String>,
    /// How many links it may create, such as `1000/month`. It refills evenly.
    allowance: Option<String>,
    /// Without it, `editor`.
    #[schema(value_type = Option<RoleSchema>)]
    role: Option<String>,
    #[schema(format = DateTime)]
    expires_at: Option<String>,
    /// It makes, sees and changes links on these domains only. The default domain goes by its host too.
    #[schema(min_items = 1, max_items = 100)]
    domains: Option<Vec<String>>,
}

/// A field that is absent stays as it is, and `null` clears it.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = KeyEdit, example = json!({"topUp": 500}))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct KeyEditBody {
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    name: Option<Option<String>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    rate_limit: Option<Option<String>>,
    /// A new allowance starts full.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    allowance: Option<Option<String>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = RoleSchema, required = false)]
    role: Option<String>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(format = DateTime)]
    expires_at: Option<Option<String>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(min_items = 1, max_items = 100)]
    domains: Option<Option<Vec<String>>>,
    /// Links to add to what remains of the allowance, once.
    #[schema(format = Int64, maximum = 4294967295u32)]
    top_up: Option<u32>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Key)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ShownKey {
    id: String,
    /// The key itself. It is given once, and only its hash is stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    key: Option<String>,
    owner: String,
    name: Option<String>,
    admin: bool,
    rate_limit: Option<String>,
    allowance: Option<String>,
    /// The links that are left of the allowance.
    remaining: Option<u64>,
    #[schema(value_type = RoleSchema)]
    role: Role,
    #[schema(format = DateTime)]
    expires_at: Option<String>,
    /// Null for every domain.
    domains: Option<Vec<String>>,
    #[schema(format = DateTime)]
    created_at: String,
    created_by: Option<ShownActor>,
    /// To within a minute.
    #[schema(format = DateTime)]
    last_used_at: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct KeyList {
    items: Vec<ShownKey>,
    /// The server's settings hold an admin key, which is not listed and cannot be revoked.
    admin_key_in_settings: bool,
}

/// Refuses other callers before their body is read.
pub(crate) struct Manager(Context);

impl FromRequestParts<Arc<Api>> for Manager {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self> {
        let Caller(cx, _) = Caller::from_request_parts(request, api).await?;
        Ok(api.app.access.authorize(&cx, Action::ManageKeys).map(|()| Self(cx))?)
    }
}

/// Issue a key
#[utoipa::path(post, path = "/v1/keys", operation_id = "createKey", tag = "keys",
    params(RetryHeader), request_body = IssueBody,
    responses((status = 201, description = "The key, for the only time", body = ShownKey)))]
pub(crate) async fn issue(
    State(api): Shared,
    Manager(cx): Manager,
    _: NoQuery,
    headers: HeaderMap,
    JsonBody(body): JsonBody<IssueBody>,
) -> Result<(StatusCode, Json<ShownKey>)> {
    let retry = retry(&headers, &body)?;
    let new = NewKey {
        owner: body.owner.parse().in_field("owner")?,
        name: Title::optional(&body.name.unwrap_or_default()).in_field("name")?,
        admin: body.admin.unwrap_or_default(),
        rate: optional(body.rate_limit, "rateLimit")?,
        allowance: optional(body.allowance, "allowance")?,
    };
    let rights = Rights {
        role: optional(body.role, "role")?.unwrap_or_default(),
        expires_at: optional(body.expires_at, "expiresAt")?,
        domains: hosts(body.domains)?,
    };
    let (key, secret) = api.app.access.issue_key(&cx, new, rights, retry).await?;
    Ok((StatusCode::CREATED, Json(ShownKey { key: Some(secret.reveal().into()), ..shown(&key) })))
}

/// List the keys
#[utoipa::path(get, path = "/v1/keys", operation_id = "listKeys", tag = "keys",
    responses((status = 200, description = "Every key that you manage, oldest first", body = KeyList)))]
pub(crate) async fn list(
    State(api): Shared,
    Manager(cx): Manager,
    _: NoQuery,
) -> Result<Json<KeyList>> {
    let items = api.app.access.keys(&cx).await?.iter().map(shown).collect();
    Ok(Json(KeyList {
        items,
        admin_key_in_settings: cx.is_admin() && api.app.access.has_admin_key_in_settings(),
    }))
}

/// Change a key's role or limits, or top up its allowance
#[utoipa::path(patch, path = "/v1/keys/{id}", operation_id = "editKey", tag = "keys",
    params(("id" = String, Path), RetryHeader), request_body = KeyEditBody,
    responses((status = 200, description = "The key as it is now", body = ShownKey)))]
pub(crate) async fn edit(
    State(api): Shared,
    Manager(cx): Manager,
    KeyInPath(id): KeyInPath,
    _: NoQuery,
    headers: HeaderMap,
    JsonBody(body): JsonBody<KeyEditBody>,
) -> Result<Json<ShownKey>> {
    let retry = retry(&headers, &(id.as_str(), &body))?;
    let name = body.name.map(|name| Title::optional(&name.unwrap_or_default()));
    let change = KeyChange {
        name: name.transpose().in_field("name")?,
        rate: body.rate_limit.map(|rate| optional(rate, "rateLimit")).transpose()?,
        allowance: body.allowance.map(|rate| optional(rate, "allowance")).transpose()?,
        role: optional(body.role, "role")?,
        expires_at: body.expires_at.map(|end| optional(end, "expiresAt")).transpose()?,
        domains: body.domains.map(hosts).transpose()?,
        top_up: body.top_up.unwrap_or_default(),
        ..KeyChange::default()
    };
    Ok(Json(shown(&api.app.access.change_key(&cx, id, change, retry).await?)))
}

/// Revoke a key
///
/// One with a rate or an allowance of its own takes the keys that it issued with it.
#[utoipa::path(delete, path = "/v1/keys/{id}", operation_id = "revokeKey", tag = "keys",
    params(("id" = String, Path)),
    responses((status = 204, description = "The key is revoked; its owner's links stay")))]
pub(crate) async fn revoke(
    State(api): Shared,
    Manager(cx): Manager,
    KeyInPath(id): KeyInPath,
    _: NoQuery,
) -> Result<StatusCode> {
    api.app.access.revoke_key(&cx, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn hosts(texts: Option<Vec<String>>) -> Result<Option<Vec<Host>>, Failure> {
    let each = |texts: Vec<String>| texts.iter().map(|it| Host::of_reference(it)).collect();
    texts.map(each).transpose().in_field("domains")
}

pub(crate) fn shown(key: &Key) -> ShownKey {
    ShownKey {
        id: key.id().to_string(),
        key: None,
        owner: key.owner.to_string(),
        name: key.name.as_ref().map(Title::to_string),
        admin: key.admin,
        rate_limit: key.rate.map(|rate| rate.to_string()),
        allowance: key.allowance.map(|allowance| allowance.rate.to_string()),
        remaining: key.allowance.map(|allowance| allowance.balance_at(Time::now()) as u64),
        role: key.rights.role,
        expires_at: key.rights.expires_at.map(|time| time.to_string()),
        domains: key.rights.domains.as_ref().map(|all| all.iter().map(Host::to_string).collect()),
        created_at: key.created_at.to_string(),
        created_by: key.created_by.clone().map(Into::into),
        last_used_at: key.last_used_at.map(|time| time.to_string()),
    }
}
