//! `POST /v1/import`.

use std::io::{Cursor, Read};

use axum::{
    Json,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use linklet_app::{App, Context, Failure, InField, access::Action, import::Mode};
use linklet_transfer::{About, Choices, Report, Rules};
use serde::Deserialize;
use tokio::sync::mpsc;
use utoipa::IntoParams;

use super::{
    import_progress::{self, ImportProgress},
    uploads::UploadedFile,
};
use crate::http::{
    api::Shared,
    body::{self, File},
    budget::{Allotment, MAX_BODY_BYTES},
    caller::Caller,
    domains::manage::reference,
    params::{Query, optional},
    problem::Result,
};

/// As the flags of `linklet import`.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ImportQuery {
    /// The name under which the file was sent in parts, in place of a body.
    upload: Option<String>,
    /// Say what would happen, and write nothing.
    dry_run: Option<bool>,
    /// Follow what the file has changed since an earlier import.
    update: Option<bool>,
    /// The same, and also where that undoes an edit that was made here.
    overwrite: Option<bool>,
    /// Whose links they become, in place of a manager's own team, or for an admin the file's owners or `admin`.
    owner: Option<String>,
    /// Put each link on its own short domain, which is made if need be.
    keep_domains: Option<bool>,
    /// Pairs such as `old.example=new.example`, parted by commas.
    map_domain: Option<String>,
    /// Take only the links of this short domain.
    domain: Option<String>,
    forward_query: Option<bool>,
    /// How to read a date such as 01/02/2026: `dmy` or `mdy`.
    dates: Option<String>,
    /// That of times without an offset, in place of UTC.
    timezone: Option<String>,
    /// Pairs of a field and a column, such as `code=Label`, parted by commas. With `code=` every link gets a new name.
    column: Option<String>,
    /// Let the links work in any letter case.
    ignore_case: Option<bool>,
    /// Go on, and count as complete, although the import has said that something cannot come in.
    accept_losses: Option<bool>,
    /// Columns to pass over although they seem to restrict a link, parted by commas.
    ignore_column: Option<String>,
    /// If the file is not UTF-8 and has no byte-order mark.
    encoding: Option<String>,
    /// Read each line as one URL.
    plain: Option<bool>,
}

const BATCH: usize = 1000;

/// Import a file
///
/// For admins, and for managers into their own team. It takes every form that `linklet import` does, and is safe to
/// repeat. A file of over 10 MiB is first sent in parts.
/// With `Accept: application/x-ndjson`, it shows its progress in lines of JSON. The last has `report` or `problem`.
#[utoipa::path(post, path = "/v1/import", operation_id = "importLinks", tag = "links",
    params(ImportQuery), request_body(content = File, content_type = "application/octet-stream"),
    responses((status = 200, description = "What became of the file's links", content((Report = "application/json"), (ImportProgress = "application/x-ndjson")))))]
pub(crate) async fn import(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(mut query): Query<ImportQuery>,
    request: Request,
) -> Result<Response> {
    api.app.access.authorize(&cx, Action::Upload)?;
    let [dry_run, update, overwrite] =
        [query.dry_run, query.update, query.overwrite].map(Option::unwrap_or_default);
    let (mode, upload) =
        (Mode { dry_run, update: update || overwrite, overwrite }, query.upload.take());
    let rules =
        Rules::new((*api.targets()).clone(), api.lifetimes, api.code_style, query.choices()?);
    api.app.access.authorize(&cx, Action::Import(rules.choices.owner.as_ref().or(cx.owner())))?;
    let (head, body) = request.into_parts();
    let (wants_progress, allotment) =
        (import_progress::is_wanted(&head.headers), Allotment::of(&head.extensions));
    let bytes = body::read(&head, body, MAX_BODY_BYTES).await?;
    let upload = match upload {
        Some(_) if !bytes.is_empty() => {
            return Err(Failure::invalid("upload", "cannot go with a body").into());
        }
        Some(name) => Some(api.app.upload(&cx, &name).await?),
        None => None,
    };
    let held = (allotment, api.budget.start_import(&cx).await?);
    api.check_caller_again(&head).await?;

    let (steps, shown) = mpsc::channel(2);
    let run = async move |app: App, cx: Context| {
        let file: Box<dyn Read + Send> = match &upload {
            Some(upload) => Box::new(UploadedFile::new(app.clone(), upload.clone())),
            None => Box::new(Cursor::new(bytes)),
        };
        let report = linklet_transfer::import((&app, &cx), file, rules, (mode, BATCH), steps).await;
        if let Some(upload) = upload {
            // One that stays is removed the next day.
            let _ = app.remove_upload(&upload).await;
        }
        drop(held);
        let report = report?;
        // A client that shows the progress can also put a question to its user.
        match report
            .stop
            .as_ref()
            .filter(|it| report.is_empty() && (it.about == About::File || !wants_progress))
        {
            Some(stop) => {
                Err(Failure::invalid("file", format!("cannot be imported: {}", stop.text)))
            }
            None => Ok(report),
        }
    };
    let report = async move { api.app.run_to_end(&cx, run).await };
    if wants_progress {
        return Ok(import_progress::show(shown, report));
    }
    drop(shown);
    Ok(Json(report.await?).into_response())
}

impl ImportQuery {
    fn choices(self) -> Result<Choices, Failure> {
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let list = |text: Option<String>| -> Vec<String> {
            let items = text.iter().flat_map(|text| text.split(',')).map(str::trim);
            items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
        };
        let mappings = list(self.map_domain).into_iter().map(|pair| pair.parse());
        let columns = list(self.column).into_iter().map(|pair| pair.parse());
        Ok(Choices {
            column: columns.collect::<Result<_, _>>().in_field("column")?,
            ignore_case: self.ignore_case.unwrap_or_default(),
            accept_losses: self.accept_losses.unwrap_or_default(),
            owner: optional(given(self.owner), "owner")?,
            keep_domains: self.keep_domains.unwrap_or_default(),
            map_domain: mappings.collect::<Result<_, _>>().in_field("mapDomain")?,
            domain: reference(self.domain.as_deref())?,
            forward_query: self.forward_query,
            dates: optional(given(self.dates), "dates")?,
            timezone: optional(given(self.timezone), "timezone")?,
            ignore_column: list(self.ignore_column),
            encoding: optional(given(self.encoding), "encoding")?,
            plain: self.plain.unwrap_or_default(),
        })
    }
}
