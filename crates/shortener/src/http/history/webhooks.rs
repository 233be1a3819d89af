//! `/v1/webhooks`, for admins and the managers of teams.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use linklet_app::history::{NewWebhook, WebhookEdit};
use linklet_core::{
    Owner, Time,
    history::{Delivery, Webhook},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::{
    actor::ShownActor,
    api::Shared,
    body::{JsonBody, present},
    caller::Caller,
    headers::{RetryHeader, retry},
    links::list::whose,
    params::{NoQuery, TextInPath},
    problem::Result,
};

#[derive(Deserialize, Serialize, ToSchema)]
#[schema(as = NewWebhook, example = json!({"url": "https://example.com/hooks/linklet", "events": ["link.created"]}))]
#[serde(deny_unknown_fields)]
pub(crate) struct AddBody {
    #[schema(min_length = 1, max_length = 2048)]
    url: String,
    /// The types of the history, and `link.clicked`.
    #[schema(min_items = 1)]
    events: Vec<String>,
    /// Whose events it gets. Without it, those of the owner that you act for, or all for an admin.
    owner: Option<String>,
}

/// A field that is absent stays as it is.
#[derive(Deserialize, ToSchema)]
#[schema(as = WebhookEdit, example = json!({"disabled": false}))]
#[serde(deny_unknown_fields)]
pub(crate) struct WebhookEditBody {
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false, min_length = 1, max_length = 2048)]
    url: Option<String>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false, min_items = 1)]
    events: Option<Vec<String>>,
    /// One that is switched on again goes on where it stopped.
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    disabled: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Webhook)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ShownWebhook {
    id: String,
    /// For checking signatures. It is given only when it is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    secret: Option<String>,
    /// Until when the secret before this one signs too.
    #[schema(format = DateTime, required)]
    old_secret_until: Option<String>,
    url: String,
    events: Vec<String>,
    /// Null where it gets the events of all owners.
    #[schema(required)]
    owner: Option<String>,
    disabled: bool,
    #[schema(required)]
    disabled_reason: Option<String>,
    /// Deliveries that are under way, or wait to be tried again.
    waiting: usize,
    /// Events that the receiver refused or that were given up, which can be sent again.
    refused: usize,
    /// Null while the last delivery succeeded.
    #[schema(format = DateTime, required)]
    failing_since: Option<String>,
    /// The receiver has asked, by `Retry-After`, to be sent nothing until then.
    #[schema(format = DateTime, required)]
    paused_until: Option<String>,
    #[schema(format = DateTime)]
    created_at: String,
    created_by: ShownActor,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct WebhookList {
    items: Vec<ShownWebhook>,
}

/// One attempt to deliver an event.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Delivery)]
pub(crate) struct ShownDelivery {
    /// That of the event, as in the header `webhook-id`.
    id: String,
    #[serde(rename = "type")]
    kind: String,
    #[schema(format = DateTime)]
    at: String,
    /// From 1.
    attempt: u32,
    ok: bool,
    /// Null if the receiver did not answer.
    #[schema(required)]
    status: Option<u16>,
    #[schema(required)]
    error: Option<String>,
    /// Null after a success, and after the last attempt.
    #[schema(format = DateTime, required)]
    next_attempt_at: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct DeliveryList {
    items: Vec<ShownDelivery>,
}

/// Add a webhook
#[utoipa::path(post, path = "/v1/webhooks", operation_id = "createWebhook", tag = "webhooks", request_body = AddBody,
    params(RetryHeader),
    responses((status = 201, description = "The webhook, with its secret", body = ShownWebhook)))]
pub(crate) async fn add(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
    headers: HeaderMap,
    JsonBody(body): JsonBody<AddBody>,
) -> Result<(StatusCode, Json<ShownWebhook>)> {
    let retry = retry(&headers, &body)?;
    let new = NewWebhook { whose: whose(body.owner)?, url: body.url, events: body.events };
    let webhook = api.app.history.add_webhook(&cx, &*api.courier, new, retry).await?;
    Ok((StatusCode::CREATED, Json(with_secret(webhook))))
}

/// List the webhooks
#[utoipa::path(get, path = "/v1/webhooks", operation_id = "listWebhooks", tag = "webhooks",
    responses((status = 200, description = "Those that you manage, oldest first", body = WebhookList)))]
pub(crate) async fn list(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
) -> Result<Json<WebhookList>> {
    Ok(Json(WebhookList {
        items: api.app.history.webhooks(&cx).await?.into_iter().map(shown).collect(),
    }))
}

/// Read a webhook
#[utoipa::path(get, path = "/v1/webhooks/{id}", operation_id = "getWebhook", tag = "webhooks",
    params(("id" = String, Path)), responses((status = 200, description = "The webhook", body = ShownWebhook)))]
pub(crate) async fn show(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    _: NoQuery,
) -> Result<Json<ShownWebhook>> {
    Ok(Json(shown(api.app.history.webhook(&cx, &id).await?)))
}

/// Change a webhook, or switch it off or on
#[utoipa::path(patch, path = "/v1/webhooks/{id}", operation_id = "editWebhook", tag = "webhooks",
    params(("id" = String, Path)), request_body = WebhookEditBody,
    responses((status = 200, description = "The webhook as it is now", body = ShownWebhook)))]
pub(crate) async fn edit(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    _: NoQuery,
    JsonBody(body): JsonBody<WebhookEditBody>,
) -> Result<Json<ShownWebhook>> {
    let edit = WebhookEdit { url: body.url, events: body.events, disabled: body.disabled };
    Ok(Json(shown(api.app.history.edit_webhook(&cx, &*api.courier, id, edit).await?)))
}

/// Delete a webhook
#[utoipa::path(delete, path = "/v1/webhooks/{id}", operation_id = "deleteWebhook", tag = "webhooks",
    params(("id" = String, Path)), responses((status = 204, description = "It gets nothing more")))]
pub(crate) async fn remove(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    _: NoQuery,
) -> Result<StatusCode> {
    api.app.history.remove_webhook(&cx, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Give a webhook a new secret
#[utoipa::path(post, path = "/v1/webhooks/{id}/rotate-secret", operation_id = "rotateWebhookSecret", tag = "webhooks",
    params(("id" = String, Path), RetryHeader),
    responses((status = 200, description = "The webhook, with its new secret. The old one signs too for 24 hours", body = ShownWebhook)))]
pub(crate) async fn rotate_secret(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    _: NoQuery,
    headers: HeaderMap,
) -> Result<Json<ShownWebhook>> {
    let retry = retry(&headers, &id)?;
    Ok(Json(with_secret(api.app.history.rotate_webhook_secret(&cx, id, retry).await?)))
}

/// Send a test delivery
#[utoipa::path(post, path = "/v1/webhooks/{id}/test", operation_id = "testWebhook", tag = "webhooks",
    params(("id" = String, Path)), responses((status = 200, description = "What came of it", body = ShownDelivery)))]
pub(crate) async fn test(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    _: NoQuery,
) -> Result<Json<ShownDelivery>> {
    Ok(Json(delivery(api.app.history.test_webhook(&cx, &*api.courier, &id).await?)))
}

/// List a webhook's recent deliveries
#[utoipa::path(get, path = "/v1/webhooks/{id}/deliveries", operation_id = "listDeliveries", tag = "webhooks",
    params(("id" = String, Path)), responses((status = 200, description = "The last 50 attempts, newest first", body = DeliveryList)))]
pub(crate) async fn deliveries(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    _: NoQuery,
) -> Result<Json<DeliveryList>> {
    let recent = api.app.history.webhook(&cx, &id).await?.progress.recent;
    Ok(Json(DeliveryList { items: recent.into_iter().map(delivery).collect() }))
}

fn with_secret(webhook: Webhook) -> ShownWebhook {
    ShownWebhook { secret: Some(webhook.secret.clone()), ..shown(webhook) }
}

pub(super) fn shown(webhook: Webhook) -> ShownWebhook {
    let now = Time::now();
    ShownWebhook {
        old_secret_until: webhook.old_secret_until(now).map(|time| time.to_string()),
        paused_until: webhook.progress.pause_at(now).map(|time| time.to_string()),
        id: webhook.id,
        secret: None,
        url: webhook.url,
        events: webhook.events,
        owner: webhook.owner.as_ref().map(Owner::to_string),
        disabled: webhook.disabled_reason.is_some(),
        disabled_reason: webhook.disabled_reason,
        waiting: webhook.progress.waiting.len() + webhook.progress.to_resend.len(),
        refused: webhook.progress.refused.len(),
        failing_since: webhook.progress.failing_since.map(|time| time.to_string()),
        created_at: webhook.created_at.to_string(),
        created_by: webhook.created_by.into(),
    }
}

fn delivery(attempt: Delivery) -> ShownDelivery {
    ShownDelivery {
        id: attempt.id,
        kind: attempt.kind,
        at: attempt.at.to_string(),
        attempt: attempt.number,
        ok: attempt.error.is_none(),
        status: attempt.status,
        error: attempt.error,
        next_attempt_at: attempt.next_attempt_at.map(|time| time.to_string()),
    }
}
