//! `POST /v1/bulk`.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::HeaderMap,
    response::IntoResponse,
};
use linklet_app::{Failure, access::Action};
use linklet_serve::Problem;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use utoipa::ToSchema;

use super::{
    create::{CreateBody, Defaults},
    link::WholeLink,
};
use crate::http::{
    api::Shared,
    body,
    caller::Caller,
    headers::{IDEMPOTENCY_KEY, RetryHeader, retry},
    params::NoQuery,
    problem::{Result, problem},
};

#[derive(Deserialize, ToSchema)]
#[schema(as = NewLinks)]
#[serde(deny_unknown_fields)]
struct BulkBody<'a> {
    /// One that is not valid gets an error of its own.
    #[schema(value_type = Vec<CreateBody>, max_items = 1000, example = json!([{"longUrl": "https://example.com/"}]))]
    #[serde(borrow, deserialize_with = "body::first::<{ MAX_ITEMS + 1 }, _, _>")]
    items: Vec<&'a RawValue>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct BulkResult {
    /// In the order of the request.
    #[schema(value_type = Vec<BulkItem>)]
    items: Vec<Box<RawValue>>,
}

/// A link, or a problem with its `status`.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum BulkItem {
    Link(Box<WholeLink>),
    Problem(Problem),
}

const MAX_ITEMS: usize = 1000;

/// Create up to 1,000 links
#[utoipa::path(post, path = "/v1/bulk", operation_id = "createLinks", tag = "links",
    params(RetryHeader), request_body = BulkBody, security((), ("key" = [])),
    responses((status = 200, description = "A link or a problem for each item", body = BulkResult)))]
pub(crate) async fn bulk(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
    headers: HeaderMap,
    request: Request,
) -> Result<impl IntoResponse> {
    api.app.access.authorize(&cx, Action::CreateLinks)?;
    let (bytes, place) = api.bulk_body_of(request, &cx).await?;
    let working = Arc::new(place);

    let BulkBody { items } = body::parse(&bytes)?;
    if items.len() > MAX_ITEMS {
        let why = format!("may hold at most {MAX_ITEMS}; send several requests");
        return Err(Failure::invalid("items", why).into());
    }
    let (mut unreadable, mut readable, mut understood) = (Vec::new(), Vec::new(), Vec::new());
    for item in items {
        let body = body::parse_item(item).and_then(CreateBody::with_known_fields);
        if headers.contains_key(IDEMPOTENCY_KEY) {
            understood.push(body.as_ref().ok().and_then(|body| to_raw_value(body).ok()));
        }
        readable.extend(body.as_ref().map(|body| api.check(body, Defaults::default())));
        unreadable.push(body.err().map(|refusal| refusal.0));
    }
    let retry = retry(&headers, &understood)?;
    drop((bytes, understood));

    let outcomes = api.app.links.create_all(&cx, readable, retry, working.clone()).await?;
    let (left, mut outcomes) = (api.left_of(outcomes.iter().flatten()).await, outcomes.into_iter());
    let items = unreadable.into_iter().filter_map(|unread| {
        let outcome = match unread.inspect(|problem| cx.log_refusal(None, problem.name())) {
            Some(problem) => Err(problem),
            None => outcomes.next()?.map_err(problem),
        };
        Some(outcome.map_or_else(BulkItem::Problem, |created| {
            BulkItem::Link(api.created(&created, &left).into())
        }))
    });
    // One by one, since a link's rules take far more room as values than as text.
    let items = items.flat_map(|item| to_raw_value(&item)).collect();
    Ok(Json(BulkResult { items }))
}
