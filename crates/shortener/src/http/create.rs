//! `POST /v1/urls` and `POST /v1/bulk`.

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use linklet_core::{Digest, Expiry, Lifetime, RedirectStatus, Tag, Title};
use linklet_serve::{Kind, Problem};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::{
    Api, IDEMPOTENCY_KEY, Result, Shared,
    body::{self, JsonBody},
    link::WholeLink,
    params::{NoQuery, optional},
};
use crate::{
    access::Client,
    create::{Asked, NewLink, Retry},
    failure::{Failure, InField},
};

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = NewLink, example = json!({"longUrl": "https://example.com/spring", "expiresIn": "7d"}))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct CreateBody {
    /// An http, https, mailto or tel URL. One without a scheme is read as https.
    #[schema(min_length = 1)]
    long_url: String,
    /// A name of your own in place of a random code. It ignores case.
    #[schema(min_length = 1)]
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<String>,
    /// An RFC 3339 time with an offset.
    #[schema(example = "2031-03-01T12:00:00Z")]
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
    /// A duration such as `90s` or `7d`.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_in: Option<String>,
    /// 301, 302 (the default), 307 or 308.
    #[schema(minimum = 301, maximum = 308)]
    #[serde(skip_serializing_if = "Option::is_none")]
    redirect_status: Option<u16>,
    /// Add the query of each visit to the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    forward_query: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tags: Option<Vec<String>>,
    /// Answer with your live link of this target and these options, if you have one. Needs a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    reuse: Option<bool>,
}

/// What a route gives to a link that does not say.
#[derive(Default, Clone, Copy)]
pub(super) struct Defaults {
    pub(super) status: RedirectStatus,
    pub(super) lifetime: Option<Lifetime>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it describes a header that is read as bytes")]
struct RetryHeader {
    /// For 24 hours, the same request under the same key gives the first result. Needs a key.
    #[param(rename = "Idempotency-Key", nullable = false, min_length = 1, max_length = 255)]
    key: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[schema(as = NewLinks)]
#[serde(deny_unknown_fields)]
struct BulkBody<'a> {
    /// Each is a `NewLink`. One that is not gets an error of its own.
    #[schema(value_type = Vec<Value>, max_items = 1000, example = json!([{"longUrl": "https://example.com/"}]))]
    #[serde(borrow, deserialize_with = "body::first::<{ MAX_ITEMS + 1 }, _, _>")]
    items: Vec<&'a RawValue>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct BulkResult {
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
/// A thousand of the longest URLs that the default setting allows.
const MAX_BULK_BYTES: usize = 10 << 20;

/// Create a link
#[utoipa::path(post, path = "/v1/urls", operation_id = "createLink", tag = "links",
    params(RetryHeader), request_body = CreateBody, security((), ("key" = [])),
    responses(
        (status = 201, description = "The link is stored", body = WholeLink),
        (status = 200, description = "`reuse` found a link", body = WholeLink),
    ))]
pub(super) async fn create(
    State(api): Shared,
    client: Client,
    _: NoQuery,
    headers: HeaderMap,
    JsonBody(body): JsonBody<CreateBody>,
) -> Result<(StatusCode, Json<WholeLink>)> {
    api.create(&client, &headers, &body, Defaults::default()).await
}

/// Create up to 1,000 links
#[utoipa::path(post, path = "/v1/bulk", operation_id = "createLinks", tag = "links",
    params(RetryHeader), request_body = BulkBody, security((), ("key" = [])),
    responses((status = 200, description = "A link or a problem for each item", body = BulkResult)))]
pub(super) async fn bulk(
    State(api): Shared,
    client: Client,
    _: NoQuery,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<BulkResult>> {
    api.shortener.access.may_create(&client)?;
    let busy =
        |_| Problem::new(Kind::Unavailable, "Too many bulk requests are running; try again.");
    let _place = api.bulk_places.try_acquire().map_err(busy)?;
    let bytes = body::read(body, MAX_BULK_BYTES).await?;
    let BulkBody { items } = body::parse(&bytes)?;
    if items.len() > MAX_ITEMS {
        return Err(Failure::invalid(
            "items",
            format!("may hold at most {MAX_ITEMS}; send several requests"),
        )
        .into());
    }
    let bodies: Vec<Result<CreateBody>> = items.iter().map(|item| body::parse_item(item)).collect();
    let retry = retry(
        &client,
        &headers,
        &bodies.iter().map(|body| body.as_ref().ok()).collect::<Vec<_>>(),
    )?;
    let readable =
        bodies.iter().flatten().map(|body| api.check(body, Defaults::default())).collect();
    let mut outcomes = api.shortener.create_all(&client, readable, retry).await?.into_iter();
    let items =
        bodies.into_iter().filter_map(|body| {
            let outcome = match body {
                Ok(_) => outcomes.next()?.map_err(Problem::from),
                Err(problem) => Err(problem),
            };
            Some(outcome.map_or_else(BulkItem::Problem, |created| {
                BulkItem::Link(api.created(&created).into())
            }))
        });
    Ok(Json(BulkResult { items: items.collect() }))
}

impl Api {
    pub(super) async fn create(
        &self,
        client: &Client,
        headers: &HeaderMap,
        body: &CreateBody,
        defaults: Defaults,
    ) -> Result<(StatusCode, Json<WholeLink>)> {
        self.shortener.access.may_create(client)?;
        let (new, retry) = (
            self.check(body, defaults)?,
            retry(client, headers, &(body, defaults.status.number()))?,
        );
        let created = self.shortener.create(client, new, retry).await?;
        let status = if created.reused { StatusCode::OK } else { StatusCode::CREATED };
        Ok((status, Json(self.created(&created))))
    }

    fn check(&self, body: &CreateBody, defaults: Defaults) -> Result<NewLink, Failure> {
        let status = body.redirect_status.map_or(Ok(defaults.status), RedirectStatus::try_from);
        let expiry = expiry(body.expires_at.as_deref(), body.expires_in.as_deref())?;
        Ok(NewLink {
            target: self.shortener.targets.check(&body.long_url).in_field("longUrl")?,
            alias: optional(body.alias.as_ref(), "alias")?,
            expiry: expiry.map_or(Asked::Default(defaults.lifetime), Asked::Exactly),
            status: status.in_field("redirectStatus")?,
            forward_query: body.forward_query.unwrap_or_default(),
            title: Title::optional(body.title.as_deref().unwrap_or_default()).in_field("title")?,
            tags: Tag::list(body.tags.iter().flatten()).in_field("tags")?,
            reuse: body.reuse.unwrap_or_default(),
        })
    }
}

pub(super) fn expiry(at: Option<&str>, within: Option<&str>) -> Result<Option<Expiry>, Failure> {
    match (optional(at, "expiresAt")?, optional(within, "expiresIn")?) {
        (Some(_), Some(_)) => {
            Err(Failure::invalid("expiresIn", "cannot go with expiresAt; give one of them"))
        }
        (at, within) => Ok(at.map(Expiry::At).or(within.map(Expiry::In))),
    }
}

/// The body is compared as it was understood, so its spacing and the order of its fields are free.
fn retry(
    client: &Client,
    headers: &HeaderMap,
    body: &impl Serialize,
) -> Result<Option<Retry>, Failure> {
    let Some(key) = headers.get(IDEMPOTENCY_KEY) else { return Ok(None) };
    if !(1..=255).contains(&key.len()) {
        return Err(Failure::invalid("Idempotency-Key", "must be 1 to 255 bytes long"));
    }
    let request = Digest::of(&[&serde_json::to_vec(body).unwrap_or_default()]);
    Retry::new(client, key.as_bytes(), request).map(Some)
}
