//! `/v1/keys`, for admins.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequestParts, State},
    http::{StatusCode, request::Parts},
};
use linklet_core::{Allowance, Key, KeyEdit, Time, Title};
use linklet_serve::Problem;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Api, Result, Shared,
    body::{JsonBody, present},
    params::{KeyInPath, NoQuery, optional},
};
use crate::{
    access::Client,
    failure::InField,
    keys::{Admin, NewKey},
};

#[derive(Deserialize, ToSchema)]
#[schema(as = NewKey, example = json!({"owner": "marketing", "allowance": "1000/month"}))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct IssueBody {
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
}

/// A field that is absent stays as it is, and `null` clears it.
#[derive(Default, Deserialize, ToSchema)]
#[schema(as = KeyEdit, example = json!({"topUp": 500}))]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(super) struct KeyEditBody {
    #[serde(deserialize_with = "present")]
    name: Option<Option<String>>,
    #[serde(deserialize_with = "present")]
    rate_limit: Option<Option<String>>,
    /// A new allowance starts full.
    #[serde(deserialize_with = "present")]
    allowance: Option<Option<String>>,
    /// Links to add to what remains of the allowance, once.
    #[schema(format = Int64, maximum = 4294967295u32)]
    top_up: Option<u32>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Key)]
#[serde(rename_all = "camelCase")]
pub(super) struct ShownKey {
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
    #[schema(format = DateTime)]
    created_at: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct KeyList {
    items: Vec<ShownKey>,
}

impl FromRequestParts<Arc<Api>> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self> {
        Ok(Self::check(&Client::from_request_parts(request, api).await?)?)
    }
}

/// Issue a key
#[utoipa::path(post, path = "/v1/keys", operation_id = "createKey", tag = "keys", request_body = IssueBody,
    responses((status = 201, description = "The key, for the only time", body = ShownKey)))]
pub(super) async fn issue(
    State(api): Shared,
    admin: Admin,
    _: NoQuery,
    JsonBody(body): JsonBody<IssueBody>,
) -> Result<(StatusCode, Json<ShownKey>)> {
    let new = NewKey {
        owner: body.owner.parse().in_field("owner")?,
        name: Title::optional(&body.name.unwrap_or_default()).in_field("name")?,
        admin: body.admin.unwrap_or_default(),
        rate: optional(body.rate_limit, "rateLimit")?,
        allowance: optional(body.allowance, "allowance")?,
    };
    let (key, secret) = api.shortener.issue_key(admin, new).await?;
    Ok((StatusCode::CREATED, Json(ShownKey { key: Some(secret.reveal().into()), ..shown(&key) })))
}

/// List the keys
#[utoipa::path(get, path = "/v1/keys", operation_id = "listKeys", tag = "keys",
    responses((status = 200, description = "Every key, oldest first", body = KeyList)))]
pub(super) async fn list(State(api): Shared, admin: Admin, _: NoQuery) -> Result<Json<KeyList>> {
    Ok(Json(KeyList { items: api.shortener.keys(admin).await?.iter().map(shown).collect() }))
}

/// Change a key's limits, or top up its allowance
#[utoipa::path(patch, path = "/v1/keys/{id}", operation_id = "editKey", tag = "keys",
    params(("id" = String, Path)), request_body = KeyEditBody,
    responses((status = 200, description = "The key as it is now", body = ShownKey)))]
pub(super) async fn edit(
    State(api): Shared,
    admin: Admin,
    KeyInPath(id): KeyInPath,
    _: NoQuery,
    JsonBody(body): JsonBody<KeyEditBody>,
) -> Result<Json<ShownKey>> {
    let name = body.name.map(|name| Title::optional(&name.unwrap_or_default()));
    let allowance = body.allowance.map(|rate| optional(rate, "allowance")).transpose()?;
    let edit = KeyEdit {
        name: name.transpose().in_field("name")?,
        rate: body.rate_limit.map(|rate| optional(rate, "rateLimit")).transpose()?,
        allowance: allowance.map(|rate| rate.map(|rate| Allowance::full(rate, Time::now()))),
    };
    Ok(Json(shown(&api.shortener.edit_key(admin, &id, edit, body.top_up).await?)))
}

/// Revoke a key
#[utoipa::path(delete, path = "/v1/keys/{id}", operation_id = "revokeKey", tag = "keys",
    params(("id" = String, Path)),
    responses((status = 204, description = "The key is revoked; its owner's links stay")))]
pub(super) async fn revoke(
    State(api): Shared,
    admin: Admin,
    KeyInPath(id): KeyInPath,
    _: NoQuery,
) -> Result<StatusCode> {
    api.shortener.revoke_key(admin, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn shown(key: &Key) -> ShownKey {
    ShownKey {
        id: key.id().to_string(),
        key: None,
        owner: key.owner.to_string(),
        name: key.name.as_ref().map(Title::to_string),
        admin: key.admin,
        rate_limit: key.rate.map(|rate| rate.to_string()),
        allowance: key.allowance.map(|allowance| allowance.rate.to_string()),
        remaining: key.allowance.map(|allowance| allowance.balance_at(Time::now()) as u64),
        created_at: key.created_at.to_string(),
    }
}
