//! `GET /v1/export/all`.

use axum::{
    BoxError,
    body::Body,
    extract::State,
    http::header::{CACHE_CONTROL, CONTENT_TYPE},
    response::IntoResponse,
};
use futures_util::stream;
use linklet_transfer::{Format, Piece};
use serde::Deserialize;
use tokio::sync::mpsc;
use utoipa::IntoParams;

use crate::http::{api::Shared, body::File, caller::Caller, params::Query, problem::Result};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExportQuery {
    /// Whether it holds the events.
    #[param(default = true)]
    history: Option<bool>,
}

/// Export everything
///
/// As `linklet export --format jsonl`, for admins whose key does not expire. It holds the secrets of webhooks, and the
/// hashes of keys and passwords. If the store fails halfway, the answer breaks off.
#[utoipa::path(get, path = "/v1/export/all", operation_id = "exportAll", tag = "links", params(ExportQuery),
    responses((status = 200, description = "JSON Lines", body = File, content_type = "application/octet-stream")))]
pub(crate) async fn export_all(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(query): Query<ExportQuery>,
) -> Result<impl IntoResponse> {
    // Before the status is sent, so that a refusal is an ordinary problem.
    api.app.finish_erasures(&cx).await?;
    let (request, caller) = (cx.request_id.clone(), cx.to_string());
    tracing::info!(request = &*request, caller, "exporting all of the store");
    let (sender, pieces) = mpsc::channel(1);
    let export = tokio::spawn(async move {
        let with_history = query.history != Some(false);
        linklet_transfer::export(
            (&api.app, &cx),
            Format::Jsonl,
            with_history,
            &api.public_url,
            sender,
        )
        .await
    });
    let body = stream::try_unfold((pieces, export), async |(mut pieces, export)| {
        loop {
            match pieces.recv().await {
                Some(Piece::Bytes(bytes)) => {
                    return Ok::<_, BoxError>(Some((bytes, (pieces, export))));
                }
                // The last line counts them, and the store has logged each.
                Some(Piece::LeftOut(_)) => {}
                None => {
                    return Ok(export
                        .await?
                        .inspect_err(|cause| tracing::warn!(%cause, "an export broke off"))
                        .map(|()| None)?);
                }
            }
        }
    });
    Ok((
        [(CONTENT_TYPE, "application/octet-stream"), (CACHE_CONTROL, "no-store")],
        Body::from_stream(body),
    ))
}
