//! An import's answer as lines of JSON, which also keep a gateway from giving up on it.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    http::{HeaderMap, header::ACCEPT},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use linklet_app::Failure;
use linklet_serve::Problem;
use serde::Serialize;
use tokio::{sync::watch, time::timeout};
use utoipa::ToSchema;

use super::import::ImportReport;
use crate::http::problem::problem;

#[derive(Default, Serialize, ToSchema)]
pub(crate) struct ImportProgress {
    /// How many are done.
    pub(super) rows: usize,
    /// For the store, which is out of reach.
    pub(super) waiting: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    report: Option<ImportReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    problem: Option<Problem>,
}

const LINES: &str = "application/x-ndjson";
const PAUSE: Duration = Duration::from_millis(500);

pub(super) fn is_wanted(headers: &HeaderMap) -> bool {
    headers.get(ACCEPT).and_then(|types| types.to_str().ok()).is_some_and(|it| it.contains(LINES))
}

pub(super) fn show(
    progress: watch::Receiver<ImportProgress>,
    import: impl Future<Output = Result<ImportReport, Failure>> + Send + 'static,
) -> Response {
    let lines = stream::unfold(Some((tokio::spawn(import), progress)), async |running| {
        let (mut import, progress) = running?;
        let ended = timeout(PAUSE, &mut import).await;
        let ImportProgress { rows, waiting, .. } = *progress.borrow();
        let mut line = ImportProgress { rows, waiting, ..ImportProgress::default() };
        let running = ended.is_err().then_some((import, progress));
        match ended {
            Ok(Ok(Ok(report))) => line.report = Some(report),
            Ok(Ok(Err(failure))) => line.problem = Some(problem(failure)),
            Ok(Err(_)) | Err(_) => {}
        }
        Some((Ok::<_, Infallible>(format!("{}\n", serde_json::json!(line))), running))
    });
    // nginx would hold the lines back.
    ([("content-type", LINES), ("x-accel-buffering", "no")], Body::from_stream(lines))
        .into_response()
}
