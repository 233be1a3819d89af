//! Other routes by which clients of this design create links.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::{post, put},
};
use linklet_core::RedirectStatus;

use super::{
    Api, Result, Shared,
    body::JsonBody,
    create::{self, CreateBody, Defaults},
    link::WholeLink,
    params::NoQuery,
};
use crate::access::Client;

pub(super) fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/v1/urls/", post(create::create))
        .route("/shortlinks", post(shortlinks))
        .route("/data/url", put(data_url))
}

async fn shortlinks(
    State(api): Shared,
    client: Client,
    _: NoQuery,
    headers: HeaderMap,
    JsonBody(body): JsonBody<CreateBody>,
) -> Result<Json<WholeLink>> {
    Ok(api.create(&client, &headers, &body, Defaults::default()).await?.1)
}

async fn data_url(
    State(api): Shared,
    client: Client,
    _: NoQuery,
    headers: HeaderMap,
    JsonBody(body): JsonBody<CreateBody>,
) -> Result<(StatusCode, Json<WholeLink>)> {
    let defaults =
        Defaults { status: RedirectStatus::MOVED_PERMANENTLY, lifetime: "10y".parse().ok() };
    api.create(&client, &headers, &body, defaults).await
}
