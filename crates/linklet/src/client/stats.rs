//! `linklet stats`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use jiff::{Timestamp, ToSpan, civil::Date};
use linklet_app::stats::INTERVALS;
use percent_encoding::percent_decode_str;
use reqwest::{Method, Response, header::CONTENT_DISPOSITION};
use serde::Serialize;
use serde_json::Value;

use super::session::{Session, line, print};

#[derive(Args)]
pub(crate) struct Question {
    /// A code or a short URL. With no flag but --days, its totals and lists are for all time
    link: Option<String>,
    /// Only links on this domain, or the domain of a link that is given by its code
    #[arg(long)]
    domain: Option<String>,
    /// How many days, up to today or to --to
    #[arg(long, default_value_t = 30, conflicts_with = "from", value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Args, Default, PartialEq, Serialize)]
struct Filters {
    /// The first date, such as 2031-03-01
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// The last date [default: today]
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// The time zone of dates, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    #[arg(long, value_parser = INTERVALS)]
    interval: Option<String>,
    #[arg(long, conflicts_with = "link")]
    tag: Option<String>,
    /// For admins: another owner, or * for all
    #[arg(long, conflicts_with = "link")]
    owner: Option<String>,
    /// Print CSV: the series or, as with --csv=links or --csv=referrers, one list whole
    #[arg(long = "csv", value_name = "LIST", num_args = 0..=1, require_equals = true, default_missing_value = "series")]
    list: Option<String>,
    /// Save all tables as one workbook in this folder, and print the file's path
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, require_equals = true, default_missing_value = ".", conflicts_with = "list")]
    #[serde(skip)]
    xlsx: Option<PathBuf>,
}

/// The label of each list's lines, and its field.
const LISTS: [(&str, &str); 9] = [
    ("referrer", "referrers"),
    ("device", "devices"),
    ("country", "countries"),
    ("system", "systems"),
    ("browser", "browsers"),
    ("source", "sources"),
    ("medium", "mediums"),
    ("campaign", "campaigns"),
    ("target", "targets"),
];

impl Session {
    pub(super) async fn stats(
        &self,
        Question { link, domain, days, mut filters }: Question,
    ) -> Result<()> {
        let api = &self.api;
        if let Some(link) = link.as_ref().filter(|_| filters == Filters::default()) {
            let request = api.about(Method::GET, link, domain.as_deref(), "/stats").await?;
            let stats = api.json(request.query(&[("days", days)])).await?;
            return print(if self.json { format!("{stats}\n") } else { all_time(&stats) });
        }
        let (code, domain) = api.subject(link.as_deref(), domain.as_deref()).await?;
        if filters.from.is_none() {
            let last = match &filters.to {
                Some(to) => {
                    Date::strptime("%F", to).context("--to must be a date such as 2031-03-01")?
                }
                None => Timestamp::now()
                    .in_tz(filters.tz.as_deref().unwrap_or("UTC"))
                    .context("--tz")?
                    .date(),
            };
            filters.from = Some(last.checked_sub(i32::from(days - 1).days())?.to_string());
        }
        let subject = [
            ("code", code.as_deref()),
            ("domain", domain),
            (
                "format",
                filters.list.as_ref().map(|_| "csv").or(filters.xlsx.as_ref().map(|_| "xlsx")),
            ),
        ];
        let request = api.request(Method::GET, "/v1/stats").query(&subject).query(&filters);
        if filters.list.is_some() {
            return print(api.send(request).await?.bytes().await?);
        }
        if let Some(folder) = &filters.xlsx {
            return save(api.send(request).await?, folder).await;
        }
        let report = api.json(request).await?;
        warn_of_gaps(&report);
        print(if self.json { format!("{report}\n") } else { for_period(&report) })
    }
}

/// Under the name that the server gives it.
async fn save(answer: Response, folder: &Path) -> Result<()> {
    let header = answer
        .headers()
        .get(CONTENT_DISPOSITION)
        .and_then(|it| it.to_str().ok())
        .unwrap_or_default();
    let name = header.split_once("UTF-8''").map(|it| it.1).or_else(|| header.split('"').nth(1));
    let name = percent_decode_str(name.unwrap_or_default()).decode_utf8_lossy();
    let name = Path::new(&*name).file_stem().context("the answer names no file")?;
    let path = folder.join(name).with_added_extension("xlsx");
    std::fs::write(&path, answer.bytes().await?)
        .with_context(|| format!("cannot write {}", path.display()))?;
    print(format!("{}\n", path.display()))
}

fn all_time(stats: &Value) -> String {
    let totals = [("clicks", "clicks"), ("bots", "botClicks")];
    let totals =
        totals.map(|(label, name)| format!("{label}\t{}\tall time\n", stats[name])).concat();
    let lists = LISTS.map(|(label, list)| lines(label, &stats[list], "name", "all time"));
    totals
        + &scans(stats, "all time")
        + &lines("day", &stats["days"], "date", "UTC")
        + &lists.concat()
}

fn for_period(report: &Value) -> String {
    let text = |name: &str| report[name].as_str().unwrap_or_default();
    let period = format!("{} to {}, {}", text("from"), text("to"), text("tz"));
    let listed = if report["listsAreExact"] == true {
        period.clone()
    } else {
        format!("{period}, partly apportioned")
    };
    let totals = [
        ("clicks", "clicks", &period),
        ("bots", "botClicks", &period),
        ("visitors", "visitors", &listed),
    ];
    let totals = totals.map(|(label, name, time)| format!("{label}\t{}\t{time}\n", report[name]));
    let lists = LISTS.map(|(label, list)| lines(label, &report[list], "name", &listed));
    let series = lines(text("interval"), &report["series"], "start", text("tz"));
    totals.concat()
        + &scans(report, &listed)
        + &series
        + &lines("link", &report["links"], "shortUrl", &period)
        + &lines("tag", &report["tags"], "name", &period)
        + &lists.concat()
}

/// Nothing if there were none, as for a row of a list.
fn scans(report: &Value, time: &str) -> String {
    report["scans"]
        .as_u64()
        .filter(|&count| count > 0)
        .map(|count| format!("scans\t{count}\t{time}\n"))
        .unwrap_or_default()
}

fn lines(label: &str, list: &Value, name: &str, time: &str) -> String {
    let items = list.as_array().into_iter().flatten().filter(|item| item["clicks"] != 0);
    let show = |item: &Value| {
        let url = item["longUrl"].as_str().map(|url| format!("\t{url}")).unwrap_or_default();
        format!("{label}\t{}\t{time}{url}\n", line(item, &[name, "clicks"]).trim_end())
    };
    items.map(show).collect()
}

fn warn_of_gaps(report: &Value) {
    if let Some(day) = report["keptFrom"].as_str() {
        eprintln!("Clicks from before {day} are no longer kept by day, and are missing here.");
    }
    if let Some(count @ 1..) = report["clicksWithoutDetail"].as_u64() {
        eprintln!(
            "{count} clicks are known by their day alone. They stand on their UTC dates, and are (unknown) in each list."
        );
    }
    for code in report["damaged"].as_array().into_iter().flatten() {
        eprintln!("{code} is left out, since the store cannot read its statistics.");
    }
}
