//! `GET /v1/stats`.

use axum::{
    Json,
    extract::State,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use linklet_app::{
    Failure,
    stats::{Period, PeriodText, Report, Subject},
};
use linklet_core::{links::Code, stats::List, store::StoreError};
use linklet_transfer::to_csv;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::totals::{Share, shares};
use crate::http::{
    api::{Api, Shared},
    caller::Caller,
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
    /// `json` (the default) or `csv`.
    format: Option<String>,
    /// What a CSV holds: `series` (the default), `links` or one of the lists, whole.
    list: Option<String>,
}

/// Every figure is for the period. The lists and `visitors` leave bots out, and are kept by whole UTC days.
#[derive(Serialize, ToSchema)]
#[schema(as = Report)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ShownReport {
    #[schema(format = Date)]
    from: String,
    #[schema(format = Date)]
    to: String,
    tz: String,
    interval: String,
    clicks: u64,
    bot_clicks: u64,
    /// An estimate of the different people on each UTC day, added over the days.
    visitors: u64,
    /// Empty points too.
    series: Vec<Point>,
    /// The 100 that were clicked most.
    links: Vec<RankedLink>,
    /// Each list has up to 250 names, with the rest under `(other)`.
    referrers: Vec<Share>,
    countries: Vec<Share>,
    devices: Vec<Share>,
    systems: Vec<Share>,
    browsers: Vec<Share>,
    /// For one link: `rule 1` and on, `split 1` and on, and `default`.
    targets: Vec<Share>,
    /// Always `UTC`: the lists and `visitors` are kept by whole days of this zone.
    lists_tz: String,
    /// False if the period cuts through such a day's clicks. That day is then in the lists if at
    /// least half of its clicks are in the period.
    lists_are_exact: bool,
    /// No referrer has had more clicks than this beyond those under its name.
    referrer_error: u64,
    /// Clicks of which only the day is known, as an import may bring them. They stand on their UTC dates, and are in no list.
    clicks_without_detail: u64,
    /// Null, unless the period begins before this UTC date, from which on detail is still kept.
    #[schema(format = Date, required)]
    kept_from: Option<String>,
    /// The codes of links whose statistics the store cannot read, and which are left out.
    damaged: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Point {
    #[schema(format = DateTime)]
    start: String,
    clicks: u64,
    bot_clicks: u64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RankedLink {
    code: String,
    #[schema(required)]
    domain: Option<String>,
    short_url: String,
    clicks: u64,
}

/// The first six are in the order of a report's lists.
const TABLES: [&str; 8] =
    ["referrers", "countries", "devices", "systems", "browsers", "targets", "links", "series"];
const TOP_LINKS: usize = 100;

/// Read the clicks of a period, for one link or for many
#[utoipa::path(get, path = "/v1/stats", operation_id = "getReport", tag = "links", params(ReportQuery),
    responses((status = 200, description = "Whole, or else it is refused as too wide",
        content((ShownReport = "application/json"), (String = "text/csv")))))]
pub(crate) async fn report(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(query): Query<ReportQuery>,
) -> Result<Response> {
    let ReportQuery { from, to, tz, interval, code, tag, domain, owner, format, list } = query;
    let [from, to, tz, interval, code, tag, owner, format, list] =
        [from, to, tz, interval, code, tag, owner, format, list].map(given);
    let table = table(format.as_deref(), list.as_deref())?;
    let [from, to, tz, interval] = [&from, &to, &tz, &interval].map(Option::as_deref);
    let period = Period::new(PeriodText { from, to, tz, interval }, api.app.now())?;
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
    let report = api.app.stats.report(&cx, subject, &period).await?;
    let Some(table) = table else {
        return Ok(Json(api.shown_report(report, &period)).into_response());
    };
    let name =
        format!("attachment; filename=\"{}-{}-to-{}.csv\"", TABLES[table], period.from, period.to);
    let file = to_csv(api.rows(report, table)?)
        .map_err(|why| Failure::Store(StoreError::Internal(why.to_string())))?;
    Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, &name)], file)
        .into_response())
}

/// Its place in [`TABLES`], or `None` for JSON.
fn table(format: Option<&str>, list: Option<&str>) -> Result<Option<usize>, Failure> {
    match (format.unwrap_or("json"), list) {
        ("json", None) => Ok(None),
        ("json", Some(_)) => Err(Failure::invalid("list", "goes only with format=csv")),
        ("csv", _) => match TABLES.iter().position(|name| *name == list.unwrap_or("series")) {
            None => Err(Failure::invalid("list", format!("must be one of {}", TABLES.join(", ")))),
            found => Ok(found),
        },
        _ => Err(Failure::invalid("format", "must be json or csv")),
    }
}

impl Api {
    fn shown_report(&self, report: Report, period: &Period) -> ShownReport {
        let [referrers, countries, devices, systems, browsers, targets] =
            report.lists.map(List::top).map(shares);
        let series = report.series.into_iter().map(|(start, clicks, bot_clicks)| Point {
            start,
            clicks,
            bot_clicks,
        });
        ShownReport {
            from: period.from.to_string(),
            to: period.to.to_string(),
            tz: period.tz.iana_name().unwrap_or("UTC").into(),
            interval: period.interval.into(),
            clicks: report.clicks,
            bot_clicks: report.bot_clicks,
            visitors: report.visitors,
            series: series.collect(),
            links: report.links.iter().take(TOP_LINKS).map(|link| self.ranked(link)).collect(),
            referrers,
            countries,
            devices,
            systems,
            browsers,
            targets,
            lists_tz: "UTC".into(),
            lists_are_exact: report.lists_are_exact,
            referrer_error: report.referrer_error,
            clicks_without_detail: report.clicks_without_detail,
            kept_from: report.kept_from.map(|day| day.to_string()),
            damaged: report.damaged.iter().map(Code::to_string).collect(),
        }
    }

    fn ranked(&self, (code, clicks): &(Code, u64)) -> RankedLink {
        RankedLink {
            code: code.name().into(),
            domain: code.domain().map(|host| host.to_string()),
            short_url: self.public_url.short_url(code),
            clicks: *clicks,
        }
    }

    /// A table has no place to say that it lacks something, so then there is none.
    fn rows(&self, mut report: Report, table: usize) -> Result<Vec<Vec<String>>, Failure> {
        if let Some(day) = report.kept_from {
            return Err(Failure::invalid(
                "from",
                format!("must be after {day} in a CSV, since earlier detail is purged"),
            ));
        }
        if !report.damaged.is_empty() {
            return Err(Failure::Damaged("statistics"));
        }
        let (header, rows): (_, Vec<_>) = match TABLES[table] {
            "series" => {
                let row = |(start, clicks, bots): (String, u64, u64)| {
                    vec![start, clicks.to_string(), bots.to_string()]
                };
                ("start clicks botClicks", report.series.into_iter().map(row).collect())
            }
            "links" => {
                let row = |it: RankedLink| {
                    vec![
                        it.code,
                        it.domain.unwrap_or_default(),
                        it.short_url,
                        it.clicks.to_string(),
                    ]
                };
                (
                    "code domain shortUrl clicks",
                    report.links.iter().map(|it| row(self.ranked(it))).collect(),
                )
            }
            _ => {
                let rows = report.lists[table]
                    .drain(..)
                    .map(|(name, clicks)| vec![name, clicks.to_string()]);
                ("name clicks", rows.collect())
            }
        };
        Ok([header.split(' ').map(str::to_owned).collect()].into_iter().chain(rows).collect())
    }
}
