//! `POST /v1/import`.

use std::io::Cursor;

use axum::{
    Json,
    body::Bytes,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use linklet_app::{
    App, Context, Failure, InField,
    access::Action,
    import::{Import, Mode, Outcome},
    links::Effect,
};
use linklet_transfer::{Batches, Choices, Rules, Totals, write_batch};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use utoipa::{IntoParams, ToSchema};

use super::import_progress::{self, ImportProgress};
use crate::http::{
    api::Shared,
    body::File,
    budget::Allotment,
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
    /// Say what would happen, and write nothing.
    dry_run: Option<bool>,
    /// Follow edits made at the source to links that an earlier import brought in.
    update: Option<bool>,
    /// Whose links they become, in place of the file's owners or `admin`.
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
    /// Columns to pass over although they seem to restrict a link, parted by commas.
    ignore_column: Option<String>,
    /// If the file is not UTF-8 and has no byte-order mark.
    encoding: Option<String>,
    /// Read each line as one URL.
    plain: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ImportReport {
    created: u64,
    updated: u64,
    unchanged: u64,
    refused: u64,
    /// For people: the totals, how the file was read, and where a link is not as it was.
    notes: Vec<String>,
    /// The first 1,000 refusals, each with its place in the file.
    refusals: Vec<String>,
    /// The first 20 links that are new or updated.
    sample: Vec<ImportedLink>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ImportedLink {
    short_url: String,
    long_url: String,
    disabled: bool,
}

const MAX_REFUSALS: usize = 1000;
const SAMPLE: usize = 20;
const BATCH: usize = 1000;

/// Import a file
///
/// For admins. It takes every form that `linklet import` does, up to 10 MiB, and is safe to repeat.
/// With `Accept: application/x-ndjson`, it shows its progress in lines of JSON. The last has `report` or `problem`.
#[utoipa::path(post, path = "/v1/import", operation_id = "importLinks", tag = "links",
    params(ImportQuery), request_body(content = File, content_type = "application/octet-stream"),
    responses((status = 200, description = "What became of the file's links", content((ImportReport = "application/json"), (ImportProgress = "application/x-ndjson")))))]
pub(crate) async fn import(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(query): Query<ImportQuery>,
    request: Request,
) -> Result<Response> {
    api.app.access.authorize(&cx, Action::Import)?;
    let mode = Mode {
        dry_run: query.dry_run.unwrap_or_default(),
        update: query.update.unwrap_or_default(),
    };
    let rules = Rules {
        targets: (*api.targets()).clone(),
        lifetimes: api.lifetimes,
        code_style: api.code_style,
        choices: query.choices()?,
    };
    let wants_progress = import_progress::is_wanted(request.headers());
    let allotment = Allotment::of(request.extensions());
    let (file, place) = api.bulk_body_of(request, &cx).await?;
    let held = (allotment, place);
    let (progress, watching) = watch::channel(ImportProgress::default());
    let run = async move |app: App, cx| (run(&app, &cx, file, rules, mode, progress).await, held).0;
    let report = async move { api.app.run_to_end(&cx, run).await };
    Ok(if wants_progress {
        import_progress::show(watching, report)
    } else {
        Json(report.await?).into_response()
    })
}

async fn run(
    app: &App,
    cx: &Context,
    file: Bytes,
    rules: Rules,
    mode: Mode,
    progress: watch::Sender<ImportProgress>,
) -> Result<ImportReport, Failure> {
    let (public_url, mut import) =
        (rules.targets.public_url.clone(), Import::begin(app, cx, mode).await?);
    let mut batches = Batches::read(Cursor::new(file), rules, BATCH);
    let (mut totals, mut refusals, mut sample, mut is_empty) =
        (Totals::default(), Vec::new(), Vec::new(), true);
    while let Some(batch) = batches.next().await {
        is_empty = false;
        let outcomes =
            write_batch(&mut import, batch, |_| progress.send_modify(|it| it.waiting = true))
                .await?;
        progress.send_modify(|it| (it.rows, it.waiting) = (it.rows + outcomes.len(), false));
        for (place, outcome) in outcomes {
            totals.add(&outcome, app.now());
            match outcome {
                Outcome::Refused(why) if refusals.len() < MAX_REFUSALS => {
                    refusals.push(format!("{place}: {why}"))
                }
                Outcome::Link(row) if row.effect != Effect::Unchanged && sample.len() < SAMPLE => {
                    sample.push(ImportedLink {
                        short_url: public_url.short_url(&row.link.code),
                        long_url: row.link.target.to_string(),
                        disabled: row.link.disabled || row.link.blocked,
                    });
                }
                _ => {}
            }
        }
    }
    let (notes, read) = batches.finish().await;
    match (read, is_empty) {
        (Ok(()), true) => return Err(Failure::invalid("file", "holds no links")),
        (Err(why), true) => {
            return Err(Failure::invalid("file", format!("cannot be imported: {why:#}")));
        }
        (Ok(()), false) => {}
        (Err(why), false) => {
            totals.refused += 1;
            refusals.insert(0, format!("the rest of the file: {why:#}"));
        }
    }
    let notes = totals.to_string().lines().map(str::to_owned).chain(notes).collect();
    let Totals { new: created, updated, same: unchanged, refused, .. } = totals;
    Ok(ImportReport { created, updated, unchanged, refused, notes, refusals, sample })
}

impl ImportQuery {
    fn choices(self) -> Result<Choices, Failure> {
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let list = |text: Option<String>| -> Vec<String> {
            let items = text.iter().flat_map(|text| text.split(',')).map(str::trim);
            items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
        };
        let mappings = list(self.map_domain).into_iter().map(|pair| pair.parse());
        Ok(Choices {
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
