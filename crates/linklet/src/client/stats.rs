//! `linklet stats`.

use anyhow::{Context, Result};
use clap::Args;
use jiff::{Timestamp, ToSpan, civil::Date};
use linklet_app::stats::INTERVALS;
use reqwest::Method;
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
}

/// The label of each list's lines, and its field.
const LISTS: [(&str, &str); 6] = [
    ("referrer", "referrers"),
    ("device", "devices"),
    ("country", "countries"),
    ("system", "systems"),
    ("browser", "browsers"),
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
        let (code, domain) = match &link {
            Some(link) => api
                .code_and_domain(link, domain.as_deref())
                .await
                .map(|(code, on)| (Some(code), on))?,
            None => (None, domain.as_deref()),
        };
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
            ("format", filters.list.as_ref().map(|_| "csv")),
        ];
        let request = api.request(Method::GET, "/v1/stats").query(&subject).query(&filters);
        if filters.list.is_some() {
            return print(api.send(request).await?.bytes().await?);
        }
        let report = api.json(request).await?;
        warn_of_gaps(&report);
        print(if self.json { format!("{report}\n") } else { for_period(&report) })
    }
}

fn all_time(stats: &Value) -> String {
    let totals =
        format!("clicks\t{}\tall time\nbots\t{}\tall time\n", stats["clicks"], stats["botClicks"]);
    let lists = LISTS.map(|(label, list)| lines(label, &stats[list], "name", "all time"));
    totals + &lines("day", &stats["days"], "date", "UTC") + &lists.concat()
}

fn for_period(report: &Value) -> String {
    let text = |name: &str| report[name].as_str().unwrap_or_default();
    let period = format!("{} to {}, {}", text("from"), text("to"), text("tz"));
    let listed = if report["listsAreExact"] == true {
        period.clone()
    } else {
        format!("{period}, by whole UTC days")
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
        + &series
        + &lines("link", &report["links"], "shortUrl", &period)
        + &lists.concat()
}

fn lines(label: &str, list: &Value, name: &str, time: &str) -> String {
    let items = list.as_array().into_iter().flatten().filter(|item| item["clicks"] != 0);
    items
        .map(|item| format!("{label}\t{}\t{time}\n", line(item, &[name, "clicks"]).trim_end()))
        .collect()
}

fn warn_of_gaps(report: &Value) {
    if let Some(day) = report["keptFrom"].as_str() {
        eprintln!("Clicks from before {day} are no longer kept by day, and are missing here.");
    }
    if let Some(count @ 1..) = report["clicksWithoutDetail"].as_u64() {
        eprintln!(
            "{count} clicks are known by their day alone. They stand on their UTC dates, and are in no list."
        );
    }
    for code in report["damaged"].as_array().into_iter().flatten() {
        eprintln!("{code} is left out, since the store cannot read its statistics.");
    }
}
