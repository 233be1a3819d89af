//! Single cells, as people and programs spell them.

use anyhow::{Context, Result, bail, ensure};
use jiff::{
    Timestamp,
    civil::DateTime,
    fmt::{rfc2822, strtime},
    tz::Offset,
};
use linklet_core::{Tag, Time};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum DateOrder {
    /// 01/02/2026 is in February
    Dmy,
    /// 01/02/2026 is in January
    Mdy,
}

/// A spreadsheet runs a cell that starts with one of these. A quote is here so that it survives.
const GUARDED: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

pub(super) fn guard(text: String) -> String {
    if text.starts_with(GUARDED) { format!("'{text}") } else { text }
}

pub(super) fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| rest.starts_with(GUARDED)).unwrap_or(text)
}

/// Parted by `|`. One within a tag is written `%7C`.
pub(super) fn join_tags(tags: &[Tag]) -> String {
    tags.iter()
        .map(|tag| tag.as_str().replace("%7C", "%257C").replace('|', "%7C"))
        .collect::<Vec<_>>()
        .join("|")
}

pub(super) fn split_tags(text: &str, separators: &[char]) -> Vec<String> {
    let tags = text.split(separators).filter(|tag| !tag.trim().is_empty());
    tags.map(|tag| tag.replace("%7C", "|").replace("%257C", "%7C")).collect()
}

pub(super) fn flag(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "y" | "1" => Ok(true),
        "false" | "no" | "n" | "0" => Ok(false),
        _ => bail!("{text:?} is neither true nor false"),
    }
}

/// Clicks are whole, so `1.234` and `1,234` can both only be a thousand and more.
pub(super) fn count(text: &str) -> Result<u64> {
    let whole = [".0", ",0", ".00", ",00"]
        .iter()
        .find_map(|zeros| text.strip_suffix(zeros))
        .unwrap_or(text);
    let groups: Vec<_> = whole.split([',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect();
    let number = groups[1..]
        .iter()
        .all(|group| group.len() == 3)
        .then(|| groups.concat().parse::<u64>().ok());
    // A spreadsheet writes a number too wide for its column as `1.2E+07`.
    let scientific = || {
        Some(
            text.replace(',', ".")
                .parse::<f64>()
                .ok()
                .filter(|_| text.contains(['e', 'E']))?
                .round() as u64,
        )
    };
    number
        .flatten()
        .or_else(scientific)
        .filter(|&number| number < 1 << 52)
        .with_context(|| format!("{text:?} is not a whole number"))
}

const PLAIN_DATES: [&str; 11] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%a %b %d %Y",
];
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"];
const TIMES: [&str; 7] = [
    "",
    " %H:%M",
    " %H:%M:%S%.f",
    " %I:%M %p",
    " %I:%M:%S %p",
    " %H:%M:%S%.f %z",
    " %H:%M:%S%.f %:z",
];

/// A time without an offset is in UTC. `None` is a way of writing "never".
pub(super) fn time(text: &str, order: Option<DateOrder>) -> Result<Option<Time>> {
    if text.starts_with("0000-00-00")
        || ["never", "null", "none", "n/a", "-"].contains(&&*text.to_lowercase())
    {
        return Ok(None);
    }
    if let Some(time) = standard(text) {
        return Ok(Some(time.into()));
    }
    let bare = text
        .split(" (")
        .next()
        .unwrap_or(text)
        .replace(" GMT+", " +")
        .replace(" GMT-", " -")
        .replace(',', " ");
    let bare = bare
        .split_whitespace()
        .filter(|word| !["UTC", "GMT", "at"].contains(word))
        .collect::<Vec<_>>()
        .join(" ");
    let time = match (spelt(&bare, &DAY_FIRST), spelt(&bare, &MONTH_FIRST), order) {
        (None, None, _) => spelt(&bare, &PLAIN_DATES),
        (day_first, _, Some(DateOrder::Dmy)) => day_first,
        (_, month_first, Some(DateOrder::Mdy)) => month_first,
        (Some(one), Some(other), None) if one != other => {
            bail!(
                "{text:?} may have its day or its month first; say which with --dates dmy or --dates mdy"
            )
        }
        (one, other, None) => one.or(other),
    };
    let time =
        time.with_context(|| format!("{text:?} is not a date such as 2026-01-02 03:04:05"))?;
    // `%y` puts 69 to 99 in the last century, which would end a link that is meant to last.
    ensure!(
        Offset::UTC.to_datetime(time).year() >= 2000 || has_whole_year(&bare),
        "{text:?} may be in either century; write its year with four digits"
    );
    Ok(Some(time.into()))
}

fn has_whole_year(text: &str) -> bool {
    text.split(['/', '.', '-', ' ']).any(|part| matches!(part.parse(), Ok(1900..=2000)))
}

fn standard(text: &str) -> Option<Timestamp> {
    let civil = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let number = || match text.parse::<f64>().ok()? {
        // Spreadsheets count days from the end of 1899; programs count from 1970.
        days @ 2e4..8e4 => {
            Timestamp::from_second(((days - 25_569.0) * 86_400.0).round() as i64).ok()
        }
        seconds @ 1e8..1e10 => Timestamp::from_second(seconds as i64).ok(),
        millis @ 9e11..1e13 => Timestamp::from_millisecond(millis as i64).ok(),
        _ => None,
    };
    text.parse()
        .ok()
        .or_else(civil)
        .or_else(number)
        .or_else(|| rfc2822::DateTimeParser::new().parse_timestamp(text).ok())
}

fn spelt(text: &str, dates: &[&str]) -> Option<Timestamp> {
    let mut formats = dates.iter().flat_map(|date| TIMES.map(|time| format!("{date}{time}")));
    formats.find_map(|format| {
        let parsed = strtime::parse(format, text).ok()?;
        // `%Y` would take a year of two digits as one in antiquity.
        let civil = parsed.to_datetime().ok().filter(|civil| civil.year() >= 1900)?;
        parsed.offset().unwrap_or(Offset::UTC).to_timestamp(civil).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, order: Option<DateOrder>) -> String {
        time(text, order).map_or_else(|error| error.to_string(), |time| time.unwrap().to_string())
    }

    #[test]
    fn one_moment_is_read_from_every_spelling() {
        for text in [
            "2026-01-22T15:04:00Z",
            "2026-01-22T16:04:00+0100",
            "2026-01-22 15:04:00",
            "2026-01-22 15:04:00 UTC",
            "2026-01-22 16:04:00 +0100",
            "2026/1/22 15:04",
            "22.01.2026 15:04",
            "22/01/2026 15:04",
            "1/22/26 3:04 PM",
            "Jan 22, 2026, 3:04:00 PM",
            "22 January 2026 15:04",
            "Thu, 22 Jan 2026 15:04:00 GMT",
            "1769094240",
            "Thu Jan 22 2026 10:04:00 GMT-0500 (Eastern Standard Time)",
            "46044.62777778",
        ] {
            assert_eq!(read(text, None), "2026-01-22T15:04:00Z", "{text}");
        }
    }

    #[test]
    fn an_ambiguous_date_names_the_flag_that_settles_it() {
        assert!(read("01/02/2026", None).contains("--dates"));
        assert_eq!(read("01/02/2026", Some(DateOrder::Dmy)), "2026-02-01T00:00:00Z");
        assert_eq!(read("01/02/2026", Some(DateOrder::Mdy)), "2026-01-02T00:00:00Z");
        assert!(read("22/01/2026", Some(DateOrder::Mdy)).contains("not a date"));
    }

    #[test]
    fn a_year_of_two_digits_is_never_taken_for_one_of_the_last_century() {
        assert!(read("31.12.99", None).contains("four digits"));
        assert_eq!(read("31.12.68", None), "2068-12-31T00:00:00Z");
        assert_eq!(read("31.12.1999", None), "1999-12-31T00:00:00Z");
    }

    #[test]
    fn counts_may_be_grouped() {
        for text in ["1234", "1,234", "1.234", "1 234", "1234.0", "1.234E+03"] {
            assert_eq!(count(text).unwrap(), 1234);
        }
        assert!(["12.5", "-1", "many"].iter().all(|text| count(text).is_err()));
    }
}
