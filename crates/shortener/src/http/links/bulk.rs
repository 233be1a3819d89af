//! `POST /v1/bulk`.

use std::sync::Arc;

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::State,
    http::{HeaderMap, header::CONTENT_TYPE},
    response::IntoResponse,
};
use linklet_app::{Failure, access::Action};
use linklet_serve::Problem;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::OwnedSemaphorePermit;
use utoipa::ToSchema;

use super::{
    create::{CreateBody, Defaults},
    link::WholeLink,
};
use crate::http::{
    api::Shared,
    body,
    budget::MAX_BODY_BYTES,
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
    items: Vec<BulkItem>,
}

/// A link, or a problem with its `status`.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum BulkItem {
    Link(Box<WholeLink>),
    Problem(Problem),
}

const MAX_ITEMS: usize = 1000;

/// Keeps its share of the budget until the client has taken it.
struct Answer {
    json: Vec<u8>,
    _reserved: [OwnedSemaphorePermit; 2],
}

/// Create up to 1,000 links
#[utoipa::path(post, path = "/v1/bulk", operation_id = "createLinks", tag = "links",
    params(RetryHeader), request_body = BulkBody, security((), ("key" = [])),
    responses((status = 200, description = "A link or a problem for each item", body = BulkResult)))]
pub(crate) async fn bulk(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
    headers: HeaderMap,
    body: Body,
) -> Result<impl IntoResponse> {
    api.app.access.authorize(&cx, Action::CreateLinks)?;
    body::check_announced_size(&body, MAX_BODY_BYTES)?;
    let announced = body.size_hint().upper().map_or(MAX_BODY_BYTES, |bytes| bytes as usize);
    let _reserved = api.bulk_budget.admit(announced).await?;
    let bytes = body::read(body, MAX_BODY_BYTES).await?;
    let working = Arc::new(api.bulk_budget.start_work(bytes.len()).await?);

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
    let json = serde_json::to_vec(&BulkResult { items: items.collect() }).unwrap_or_default();
    Ok(([(CONTENT_TYPE, "application/json")], Bytes::from_owner(Answer { json, _reserved })))
}

impl AsRef<[u8]> for Answer {
    fn as_ref(&self) -> &[u8] {
        &self.json
    }
}
