//! Other routes by which clients of this design create links.

use std::sync::Arc;

use axum::{
    Router,
    extract::{RawQuery, State},
    http::{HeaderMap, StatusCode},
    response::Redirect,
    routing::{post, put},
};
use linklet_core::links::RedirectStatus;

use super::{
    create::{self, CreateBody, Defaults},
    link::WholeLink,
};
use crate::http::{
    api::{Api, Shared},
    body::JsonBody,
    caller::Caller,
    params::NoQuery,
    problem::Result,
};

pub(crate) fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/v1/urls/", post(create::create))
        .route("/shortlinks", post(shortlinks).get(|query| to_redirector("urls/shortlinks", query)))
        .route("/data/url", put(data_url).get(|query| to_redirector("../urls/data/url", query)))
}

/// A gateway that routes by the path alone sends the visits to a link of that name here too.
async fn to_redirector(path: &str, RawQuery(query): RawQuery) -> Redirect {
    Redirect::temporary(&query.map_or(path.into(), |query| format!("{path}?{query}")))
}

async fn shortlinks(
    State(api): Shared,
    caller: Caller,
    _: NoQuery,
    headers: HeaderMap,
    JsonBody(body): JsonBody<CreateBody>,
) -> Result<WholeLink> {
    Ok(api.create(&caller, &headers, body, Defaults::default()).await?.1)
}

async fn data_url(
    State(api): Shared,
    caller: Caller,
    _: NoQuery,
    headers: HeaderMap,
    JsonBody(body): JsonBody<CreateBody>,
) -> Result<(StatusCode, WholeLink)> {
    let defaults =
        Defaults { status: RedirectStatus::MOVED_PERMANENTLY, lifetime: "10y".parse().ok() };
    api.create(&caller, &headers, body, defaults).await
}
