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
use linklet_transfer::{Report, Step};
use serde::Serialize;
use tokio::{sync::mpsc::Receiver, time::timeout};
use utoipa::ToSchema;

use crate::http::problem::problem;

#[derive(Default, Serialize, ToSchema)]
pub(crate) struct ImportProgress {
    #[serde(flatten)]
    step: Step,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    report: Option<Report>,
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
    steps: Receiver<Step>,
    import: impl Future<Output = Result<Report, Failure>> + Send + 'static,
) -> Response {
    let lines =
        stream::unfold(Some((tokio::spawn(import), steps, Step::default())), async |running| {
            let (import, mut steps, last) = running?;
            let (mut line, next) = (ImportProgress::default(), timeout(PAUSE, steps.recv()).await);
            let has_ended = matches!(next, Ok(None));
            line.step = next.ok().flatten().unwrap_or(last);
            let Step { rows, bytes, waiting, .. } = line.step;
            let running = if has_ended {
                match import.await {
                    Ok(Ok(report)) => line.report = Some(report),
                    Ok(Err(failure)) => line.problem = Some(problem(failure)),
                    Err(_) => {}
                }
                None
            } else {
                Some((import, steps, Step { rows, bytes, waiting, ..Step::default() }))
            };
            Some((Ok::<_, Infallible>(format!("{}\n", serde_json::json!(line))), running))
        });
    // nginx would hold the lines back.
    ([("content-type", LINES), ("x-accel-buffering", "no")], Body::from_stream(lines))
        .into_response()
}
