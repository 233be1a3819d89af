//! What little is kept of a visitor: never an address, and never the user agent itself.

use aho_corasick::{AhoCorasick, MatchKind};
use axum::http::{
    HeaderName, Method,
    header::{REFERER, USER_AGENT},
    request::Parts,
};
use compact_str::CompactString;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Visitor {
    /// Crawlers, link previews and scripts.
    Bot,
    Person {
        /// A host, or empty.
        referrer: CompactString,
        device: Device,
        country: Option<[u8; 2]>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Device {
    Desktop,
    Mobile,
    Tablet,
}

pub(crate) struct Classifier {
    signs: AhoCorasick,
    country_header: Option<HeaderName>,
}

const BOT: u8 = 1;
const MOBILE: u8 = 2;
const ANDROID: u8 = 4;
const TABLET: u8 = 8;

/// For agents that call themselves Mozilla; any other is a bot. A bare `bot` would catch phones
/// of the make Cubot, and an address is how crawlers say who runs them.
const SIGNS: [(&str, u8); 15] = [
    ("bot/", BOT),
    ("compatible;", BOT),
    ("http", BOT),
    ("crawl", BOT),
    ("spider", BOT),
    ("preview", BOT),
    ("externalhit", BOT),
    ("lighthouse", BOT),
    ("powershell", BOT),
    ("mobi", MOBILE),
    ("iphone", MOBILE),
    ("android", ANDROID),
    ("ipad", TABLET),
    ("tablet", TABLET),
    ("silk/", TABLET),
];

/// Each is sent only when the browser fetches ahead of any click.
static PREFETCH_HEADERS: [HeaderName; 4] = [
    HeaderName::from_static("sec-purpose"),
    HeaderName::from_static("purpose"),
    HeaderName::from_static("x-purpose"),
    HeaderName::from_static("x-moz"),
];

impl Classifier {
    pub(crate) fn new(country_header: Option<HeaderName>) -> anyhow::Result<Self> {
        // Only a leftmost search that minds case is done with vector instructions.
        let signs = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .build(SIGNS.map(|(text, _)| text))?;
        Ok(Self { signs, country_header })
    }

    /// `None` if the request is no click at all.
    pub(crate) fn classify(&self, request: &Parts, from_trusted_proxy: bool) -> Option<Visitor> {
        let headers = &request.headers;
        if request.method != Method::GET
            || PREFETCH_HEADERS.iter().any(|name| headers.contains_key(name))
        {
            return None;
        }
        let Some(device) = headers.get(USER_AGENT).and_then(|agent| self.device(agent.as_bytes()))
        else {
            return Some(Visitor::Bot);
        };
        let referrer =
            headers.get(REFERER).and_then(|url| host(url.as_bytes())).unwrap_or_default();
        let country_header = self.country_header.as_ref().filter(|_| from_trusted_proxy);
        let country = country_header.and_then(|name| country(headers.get(name)?.as_bytes()));
        Some(Visitor::Person { referrer, device, country })
    }

    fn device(&self, agent: &[u8]) -> Option<Device> {
        let agent = agent.strip_prefix(b"Mozilla/").or_else(|| agent.strip_prefix(b"Opera/"))?;
        let signs = self
            .signs
            .find_iter(&agent.to_ascii_lowercase())
            .fold(0, |all, found| all | SIGNS[found.pattern().as_usize()].1);
        match signs {
            0 => Some(Device::Desktop),
            _ if signs & BOT != 0 => None,
            // An Android tablet is told by leaving `Mobile` out.
            _ if signs & TABLET != 0 || signs == ANDROID => Some(Device::Tablet),
            _ => Some(Device::Mobile),
        }
    }
}

impl Device {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Desktop => "desktop",
            Self::Mobile => "mobile",
            Self::Tablet => "tablet",
        }
    }
}

/// Browsers send a URL in its normal form, so anything but a plain host name is no referrer.
fn host(url: &[u8]) -> Option<CompactString> {
    let rest = url[url.iter().position(|&byte| byte == b':')?..].strip_prefix(b"://")?;
    let host = rest.split(|byte| b"/:?#".contains(byte)).next()?;
    let is_plain = host.len() <= 100
        && host.iter().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(byte));
    let host = CompactString::from_utf8(host.strip_prefix(b"www.").unwrap_or(host)).ok()?;
    is_plain.then(|| host.to_ascii_lowercase())
}

/// CDNs write `XX` where they do not know.
fn country(code: &[u8]) -> Option<[u8; 2]> {
    let code = <[u8; 2]>::try_from(code).ok()?.map(|letter| letter.to_ascii_uppercase());
    (code.iter().all(u8::is_ascii_uppercase) && code != *b"XX").then_some(code)
}

#[cfg(test)]
mod tests {
    use super::{Device::*, *};

    #[test]
    fn agents_are_told_apart() {
        let classifier = Classifier::new(None).unwrap();
        for (agent, device) in [
            (
                "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
                Some(Desktop),
            ),
            ("Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) Mobile/15E148", Some(Mobile)),
            (
                "Mozilla/5.0 (Linux; Android 12; CUBOT P60) Chrome/140.0 Mobile Safari/537.36",
                Some(Mobile),
            ),
            ("Mozilla/5.0 (Linux; Android 14; SM-X710) Chrome/140.0 Safari/537.36", Some(Tablet)),
            ("Mozilla/5.0 (iPad; CPU OS 17_0 like Mac OS X) Mobile/15E148", Some(Tablet)),
            ("Mozilla/5.0 (compatible; Discordbot/2.0; +https://discordapp.com)", None),
            ("Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5", None),
            ("Mozilla/5.0 (Macintosh) Safari/601.2.4 facebookexternalhit/1.1 Facebot", None),
            ("Slackbot-LinkExpanding 1.0", None),
            ("WhatsApp/2.23.20.0", None),
            ("curl/8.5.0", None),
        ] {
            assert_eq!(classifier.device(agent.as_bytes()), device, "{agent}");
        }
    }
}
