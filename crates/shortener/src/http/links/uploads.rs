//! `PUT /v1/uploads/{name}/{part}`.

use std::io::{self, Cursor, Read};

use axum::{
    extract::{Path, Request, State, rejection::PathRejection},
    http::StatusCode,
};
use linklet_app::{
    App, Failure,
    access::Action,
    import::{PART_BYTES, Upload},
};
use tokio::runtime::Handle;

use crate::http::{
    api::Shared,
    body::File,
    caller::Caller,
    params::NoQuery,
    problem::{Result, problem},
};

/// The parts of an upload, one after another.
pub(super) struct UploadedFile {
    app: App,
    upload: Upload,
    next: u32,
    unread: Cursor<Vec<u8>>,
}

/// Send a part of a file to import
///
/// Parts have up to 1 MiB, and come in order, from 0. Sending one again does no harm. `POST /v1/import` then takes
/// the name as `upload`, and removes the file. One that is never imported is removed after a day.
#[utoipa::path(put, path = "/v1/uploads/{name}/{part}", operation_id = "uploadPart", tag = "links",
    params(("name" = String, Path, description = "A new one for each file, such as a UUID."), ("part" = u32, Path)),
    request_body(content = File, content_type = "application/octet-stream"),
    responses((status = 204, description = "The part is stored")))]
pub(crate) async fn add_part(
    State(api): Shared,
    Caller(cx, _): Caller,
    path: Result<Path<(String, u32)>, PathRejection>,
    _: NoQuery,
    request: Request,
) -> Result<StatusCode> {
    api.app.access.authorize(&cx, Action::Upload)?;
    let Path((name, part)) =
        path.map_err(|_| Failure::invalid("part", "must be a number, from 0"))?;
    let bytes = api.body_of(request, PART_BYTES).await?;
    api.app
        .run_to_end(&cx, async move |app, cx| app.add_part(&cx, &name, part, &bytes).await)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

impl UploadedFile {
    pub(super) fn new(app: App, upload: Upload) -> Self {
        Self { app, upload, next: 0, unread: Cursor::default() }
    }
}

/// It blocks, so it is for a thread of its own.
impl Read for UploadedFile {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.unread.position() == self.unread.get_ref().len() as u64
            && self.next < self.upload.parts
        {
            let part = Handle::current().block_on(self.app.read_part(&self.upload, self.next));
            self.unread = Cursor::new(part.map_err(|why| io::Error::other(problem(why).detail))?);
            self.next += 1;
        }
        self.unread.read(into)
    }
}
