//! `GET /v1/stats`.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use linklet_app::{
    Context, Failure,
    stats::{Period, PeriodText, Report, Subject},
};
use linklet_serve::{Kind, Problem};
use serde::Deserialize;
use tokio::task::spawn_blocking;
use utoipa::IntoParams;

use super::{
    shown::ShownReport,
    tables::{TABLES, Tables},
};
use crate::http::{
    api::{Api, Shared},
    body::File,
    caller::Caller,
    downloads::{attachment, file_stem},
    links::list::given,
    params::Query,
    problem::Result,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReportQuery {
    /// The first date, in `tz`. Without it, the period has 30 days.
    #[param(format = Date)]
    from: Option<String>,
    /// The last date, which is included. Without it, today.
    #[param(format = Date)]
    to: Option<String>,
    /// An IANA time zone, such as `Europe/Berlin`. Without it, UTC.
    tz: Option<String>,
    /// `hour`, `day` (the default), `week` or `month`.
    interval: Option<String>,
    /// One link, on `domain` if that is given.
    code: Option<String>,
    /// Only links with this tag, in any case.
    tag: Option<String>,
    /// Only links on this domain. Without it and without `code`, those on all.
    domain: Option<String>,
    /// For admins: another owner, or `*` for all links.
    owner: Option<String>,
    /// `json` (the default), `csv` for one table, or `xlsx` for a workbook with all.
    format: Option<String>,
    /// What a CSV holds: `series` (the default), `links`, `tags` or one of the lists, whole.
    list: Option<String>,
}

/// In what form a report is wanted.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Json,
    /// With its place in [`TABLES`].
    Csv(usize),
    Workbook,
}

const WORKBOOK: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
/// What one row takes while a file is made, in the terms of [`Budget::start_work`](crate::http::budget::Budget::start_work).
const BYTES_PER_ROW: usize = 100;

/// Read the clicks of a period, for one link or for many
#[utoipa::path(get, path = "/v1/stats", operation_id = "getReport", tag = "links", params(ReportQuery),
    responses((status = 200, description = "Whole, or else it is refused as too wide",
        content((ShownReport = "application/json"), (String = "text/csv"),
            (File = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")))))]
pub(crate) async fn report(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(query): Query<ReportQuery>,
) -> Result<Response> {
    let ReportQuery { from, to, tz, interval, code, tag, domain, owner, format, list } = query;
    let (form, period) = (Form::of(format, list)?, api.period([from, to, tz, interval])?);
    let [code, tag, domain, owner] = [code, tag, domain, owner].map(given);
    let words = [&tag, &domain, &owner].into_iter().flatten().filter(|it| *it != "*");
    let words = words.map(String::as_str).collect::<Vec<_>>().join(" ");
    let subject = match code {
        Some(_) if tag.is_some() || owner.is_some() => {
            return Err(Failure::invalid(
                "code",
                "names one link, and cannot go with tag or owner",
            )
            .into());
        }
        Some(code) => Subject::One(
            api.on_domain(code.parse().map_err(|_| Failure::NoSuchLink)?, domain).await?,
        ),
        None => Subject::Many(api.search_all(domain, tag, owner).await?.into()),
    };
    let mut report = api.app.stats.report(&cx, subject, &period).await?;
    if let Some(link) = &report.link {
        api.app.history.recall_targets(link, &mut report.targets).await?;
    }
    match form {
        Form::Json => Ok(Json(ShownReport::of(report, &period, &api.public_url)).into_response()),
        form => api.report_file(&cx, (report, period), words, form).await,
    }
}

impl Form {
    pub(super) fn of(format: Option<String>, list: Option<String>) -> Result<Self, Failure> {
        match (given(format).as_deref().unwrap_or("json"), given(list).as_deref()) {
            ("json", None) => Ok(Self::Json),
            ("xlsx", None) => Ok(Self::Workbook),
            ("json" | "xlsx", Some(_)) => {
                Err(Failure::invalid("list", "goes only with format=csv"))
            }
            ("csv", list) => {
                let table = TABLES.iter().position(|name| *name == list.unwrap_or("series"));
                table.map(Self::Csv).ok_or_else(|| {
                    Failure::invalid("list", format!("must be one of {}", TABLES.join(", ")))
                })
            }
            _ => Err(Failure::invalid("format", "must be json, csv or xlsx")),
        }
    }
}

impl Api {
    /// From `from`, `to`, `tz` and `interval`.
    pub(super) fn period(&self, parameters: [Option<String>; 4]) -> Result<Period, Failure> {
        let given = parameters.map(given);
        let [from, to, tz, interval] = given.each_ref().map(Option::as_deref);
        Period::new(PeriodText { from, to, tz, interval }, self.app.now())
    }

    /// `words` say which links it is about, unless that is one.
    pub(super) async fn report_file(
        self: Arc<Self>,
        cx: &Context,
        (report, period): (Report, Period),
        words: String,
        form: Form,
    ) -> Result<Response> {
        let subject = match &report.link {
            Some(link) => link.name().to_string(),
            None if words.is_empty() => "all links".into(),
            None => words,
        };
        let (stem, dates) =
            (file_stem(&subject.replace(' ', "-")), format!("{}-to-{}", period.from, period.to));
        let rows = report.links.len()
            + report.series.len()
            + report.lists.iter().map(Vec::len).sum::<usize>();
        let turn = self.budget.start_work(cx, rows * BYTES_PER_ROW).await?;
        let make = move || {
            let (tables, _turn) = (Tables { report: &report, public_url: &self.public_url }, turn);
            Ok::<_, Failure>(match form {
                Form::Csv(table) => (
                    "text/csv; charset=utf-8",
                    format!("{stem}-{}-{dates}.csv", TABLES[table]),
                    tables.csv(table)?,
                ),
                _ => {
                    (WORKBOOK, format!("{stem}-{dates}.xlsx"), tables.workbook(&subject, &period)?)
                }
            })
        };
        let made = spawn_blocking(make)
            .await
            .map_err(|why| Problem::new(Kind::Internal, format!("No file: {why}.")));
        let (kind, name, file) = made??;
        Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, &attachment(&name))], file)
            .into_response())
    }
}
