//! What a request tells of its visitor.

use axum::http::HeaderName;
use linklet_core::{
    ClientAddress,
    links::{Country, Intent},
};
use linklet_serve::{Head, Peer, Proxies};

use crate::{
    agents::{Agents, Browser},
    geoip::GeoIp,
};

pub(crate) struct Visitors {
    pub(crate) agents: Agents,
    pub(crate) proxies: Proxies,
    pub(crate) country_header: Option<HeaderName>,
    pub(crate) geoip: Option<GeoIp>,
}

/// What both rules and clicks need, from one pass over the headers.
pub(crate) struct Seen<'a> {
    pub(crate) address: ClientAddress,
    pub(crate) agent: &'a [u8],
    pub(crate) browser: Option<Browser>,
    pub(crate) referrer: Option<&'a [u8]>,
    pub(crate) country: Option<Country>,
    /// False for `HEAD` and for prefetches. A bot's request is a click of its own kind.
    pub(crate) is_click: bool,
}

/// Each is sent only when the browser fetches ahead of any click.
const PREFETCH_HEADERS: [&str; 4] = ["sec-purpose", "purpose", "x-purpose", "x-moz"];

impl Visitors {
    pub(crate) fn see<'a>(&self, head: &Head<'a>, peer: Peer) -> Seen<'a> {
        let (mut agent, mut referrer) = (None, None);
        let mut is_click = !matches!(head.method, "HEAD" | "OPTIONS");
        for header in head.headers {
            let is = |name: &str| header.name.eq_ignore_ascii_case(name);
            if is("user-agent") {
                agent.get_or_insert(header.value);
            } else if is("referer") {
                referrer.get_or_insert(header.value);
            } else if PREFETCH_HEADERS.into_iter().any(is) {
                is_click = false;
            }
        }
        let agent = agent.unwrap_or_default();
        let address = self.proxies.visitor(peer, head);
        let (browser, country) = (self.agents.browser(agent), self.country(head, peer, address));
        Seen { address, agent, browser, referrer, country, is_click }
    }

    fn country(&self, head: &Head, peer: Peer, address: ClientAddress) -> Option<Country> {
        let header = self.country_header.as_ref().filter(|_| self.proxies.trusts(peer));
        let by_proxy = header.and_then(|name| Country::of(head.header(name.as_str())?));
        by_proxy.or_else(|| self.geoip.as_ref()?.country(address.ip()))
    }
}

impl Seen<'_> {
    pub(crate) fn intent(&self, head: &Head) -> Intent {
        match head.method {
            "POST" if self.is_click => Intent::Submit,
            _ if self.is_click && self.browser.is_some() => Intent::Click,
            _ => Intent::Look,
        }
    }
}
