//! `GET /v1/me`.

use axum::{Json, extract::State};
use linklet_core::Owner;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Shared, params::NoQuery};
use crate::access::Client;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Me {
    /// Null without a key.
    #[schema(required)]
    owner: Option<String>,
    admin: bool,
    /// False where creating links needs a key that the caller has not given.
    may_create: bool,
    /// The start of every short URL.
    public_url: String,
}

/// Learn who you are to this service
#[utoipa::path(get, path = "/v1/me", operation_id = "getMe", tag = "keys", security((), ("key" = [])),
    responses((status = 200, description = "The caller", body = Me)))]
pub(super) async fn me(State(api): Shared, client: Client, _: NoQuery) -> Json<Me> {
    Json(Me {
        owner: client.caller.owner().map(Owner::to_string),
        admin: client.caller.is_admin(),
        may_create: api.shortener.access.may_create(&client).is_ok(),
        public_url: api.public_url.to_string(),
    })
}
