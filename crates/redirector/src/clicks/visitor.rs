//! What little is kept of a visitor: never an address, and never the user agent itself.

use compact_str::CompactString;
use linklet_core::{
    links::{Choice, Country, System},
    stats::{Bucket, Entry, List, Quarter, Totals},
};

use crate::{agents::Browser, visitors::Seen};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Visitor {
    /// Crawlers, link previews and scripts.
    Bot,
    Person {
        /// A host, or empty.
        referrer: CompactString,
        browser: Browser,
        country: Option<Country>,
        /// For a link that has rules or a split.
        target: Option<Choice>,
    },
}

impl Visitor {
    pub(crate) fn of(
        &Seen { browser, referrer, country, .. }: &Seen,
        target: Option<Choice>,
    ) -> Self {
        let Some(browser) = browser else { return Self::Bot };
        Self::Person {
            referrer: referrer.and_then(host).unwrap_or_default(),
            browser,
            country,
            target,
        }
    }

    /// Counts its clicks in the bucket of their day, and in the link's totals.
    pub(super) fn count(&self, clicks: u64, at: Quarter, day: &mut Bucket, totals: &mut Totals) {
        let Self::Person { referrer, browser, country, target } = self else {
            day.count(Entry::Bots(at.place()), clicks);
            totals.bot_clicks += clicks;
            return;
        };
        day.count(Entry::People(at.place()), clicks);
        totals.clicks += clicks;
        let country = country.map(|code| code.to_string());
        let target = target.map(|target| match target {
            Choice::Main => "default".to_owned(),
            Choice::Rule(place) => format!("rule {}", place + 1),
            Choice::Share(place) => format!("split {}", place + 1),
        });
        for (list, name) in [
            (List::Referrers, Some(if referrer.is_empty() { "(direct)" } else { referrer })),
            (List::Devices, Some(browser.device.name())),
            (List::Countries, country.as_deref()),
            (List::Systems, Some(browser.os.map_or(List::OTHER, |os| System::NAMES[os as usize]))),
            (List::Browsers, Some(browser.name().unwrap_or(List::OTHER))),
            (List::Targets, target.as_deref()),
        ] {
            let Some(name) = name else { continue };
            day.count(Entry::Named(list, name), clicks);
            if matches!(list, List::Referrers | List::Devices | List::Countries) {
                totals.lists.count(Entry::Named(list, name), clicks);
            }
        }
    }
}

/// Browsers send a URL in its normal form, so anything but a plain host name is no referrer.
fn host(url: &[u8]) -> Option<CompactString> {
    let rest = url[url.iter().position(|&byte| byte == b':')?..].strip_prefix(b"://")?;
    let length = rest
        .iter()
        .take_while(
            |byte| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'.' | b'-' | b'_'),
        )
        .count();
    if length > 100 || !matches!(rest.get(length), None | Some(b'/' | b':' | b'?' | b'#')) {
        return None;
    }
    let host = &rest[..length];
    let mut host = CompactString::from_utf8(host.strip_prefix(b"www.").unwrap_or(host)).ok()?;
    host.make_ascii_lowercase();
    Some(host)
}
