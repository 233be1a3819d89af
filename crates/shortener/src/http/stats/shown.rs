//! A report as the API shows it.

use linklet_app::stats::{Period, Report};
use linklet_core::{
    domains::PublicUrl,
    links::Code,
    stats::{List, TargetClicks},
};
use serde::Serialize;
use utoipa::ToSchema;

use super::totals::{Share, shares};

/// Every figure is for the period. Each list but that of tags adds up to `clicks`, which leaves bots out.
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
    /// Those of the clicks that came by a QR code with `?qr`.
    scans: u64,
    /// An estimate of the different people on each UTC day, added over the days.
    visitors: u64,
    /// Empty points too.
    series: Vec<Point>,
    /// The 100 that were clicked most.
    links: Vec<RankedLink>,
    /// The 100 whose links were clicked most. A click counts for each tag of its link. Empty for one link, and in a shared report.
    tags: Vec<Share>,
    /// Each list has up to 250 names, with the rest under `(other)`.
    referrers: Vec<Share>,
    countries: Vec<Share>,
    devices: Vec<Share>,
    systems: Vec<Share>,
    browsers: Vec<Share>,
    /// The `utm_source` that visits arrived with, or `(none)`.
    sources: Vec<Share>,
    mediums: Vec<Share>,
    campaigns: Vec<Share>,
    /// For one link, and else empty.
    targets: Vec<TargetShare>,
    /// The same as `tz`.
    lists_tz: String,
    /// False if the period cuts through a day that an earlier release kept by the whole UTC day. That day's
    /// lists and visitors are then apportioned.
    lists_are_exact: bool,
    /// No referrer has had more clicks than this beyond those under its name.
    referrer_error: u64,
    /// Clicks of which only the day is known, as an import may bring them. They stand on their UTC dates, and are `(unknown)` in each list.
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

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TargetShare {
    /// `default`, or a place as it is now, such as `rule 1` or `split 2`, or else `rule (removed)` or `split (removed)`.
    name: String,
    /// That of the rule or the share.
    #[schema(required)]
    id: Option<String>,
    /// For a removed one, its last URL. Null if the history no longer has that.
    #[schema(required)]
    long_url: Option<String>,
    clicks: u64,
}

const TOP_LINKS: usize = 100;

impl ShownReport {
    pub(super) fn of(report: Report, period: &Period, public_url: &PublicUrl) -> Self {
        let [referrers, countries, devices, systems, browsers, _, sources, mediums, campaigns] =
            report.lists.map(List::top).map(shares);
        let point = |(start, clicks, bot_clicks)| Point { start, clicks, bot_clicks };
        let target = |TargetClicks { name, id, long_url, clicks }| TargetShare {
            name,
            id,
            long_url,
            clicks,
        };
        let ranked = |(code, clicks): &(Code, u64)| RankedLink {
            code: code.name().into(),
            domain: code.domain().map(|host| host.to_string()),
            short_url: public_url.short_url(code),
            clicks: *clicks,
        };
        Self {
            from: period.from.to_string(),
            to: period.to.to_string(),
            tz: period.zone_name().into(),
            interval: period.interval.into(),
            clicks: report.clicks,
            bot_clicks: report.bot_clicks,
            scans: report.scans,
            visitors: report.visitors,
            series: report.series.into_iter().map(point).collect(),
            links: report.links.iter().take(TOP_LINKS).map(ranked).collect(),
            tags: shares(report.tags.into_iter().take(TOP_LINKS).collect()),
            referrers,
            countries,
            devices,
            systems,
            browsers,
            sources,
            mediums,
            campaigns,
            targets: report.targets.into_iter().map(target).collect(),
            lists_tz: period.zone_name().into(),
            lists_are_exact: report.lists_are_exact,
            referrer_error: report.referrer_error,
            clicks_without_detail: report.clicks_without_detail,
            kept_from: report.kept_from.map(|day| day.to_string()),
            damaged: report.damaged.iter().map(Code::to_string).collect(),
        }
    }
}
