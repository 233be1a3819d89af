//! What little is kept of a visitor: never an address, and never the user agent itself.

use compact_str::{CompactString, ToCompactString, format_compact};
use linklet_core::{
    links::{Choice, Country, System},
    stats::{Entry, List, Mark, Quarter, pack_clicks},
};
use smallvec::SmallVec;

use crate::{agents::Browser, visitors::Seen};

#[derive(Debug, PartialEq, Eq)]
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

    /// Packs `clicks` of such visitors.
    pub(super) fn pack(&self, out: &mut Vec<u8>, at: Quarter, clicks: u64, marks: &[Mark]) {
        let Self::Person { referrer, browser, country, target } = self else {
            return pack_clicks(out, at, &[Entry::Bots(at.place())], clicks, marks);
        };
        let country = country.map(|code| code.to_compact_string());
        let target = target.map(|target| match target {
            Choice::Main => "default".into(),
            Choice::Rule(place) => format_compact!("rule {}", place + 1),
            Choice::Share(place) => format_compact!("split {}", place + 1),
        });
        let system = browser.os.map_or(List::OTHER, |os| System::NAMES[os as usize]);
        let mut entries = SmallVec::<[_; 8]>::from_slice(&[
            Entry::People(at.place()),
            Entry::Named(List::Referrers, if referrer.is_empty() { "(direct)" } else { referrer }),
            Entry::Named(List::Devices, browser.device.name()),
            Entry::Named(List::Systems, system),
            Entry::Named(List::Browsers, browser.name().unwrap_or(List::OTHER)),
        ]);
        entries.extend(country.as_deref().map(|name| Entry::Named(List::Countries, name)));
        entries.extend(target.as_deref().map(|name| Entry::Named(List::Targets, name)));
        pack_clicks(out, at, &entries, clicks, marks);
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
