//! Who is at the other end, as far as that can be believed.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Once,
};

use axum::http::{HeaderMap, HeaderValue};
use ipnet::IpNet;
use linklet_core::ClientAddress;
use linklet_setup::Settings;
use serde::{Deserialize, Serialize};

use crate::{Head, Peer};

pub struct Proxies(Vec<IpNet>);

/// How a request arrived, for `linklet doctor`. Anyone may ask, so it holds no trusted address.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestView {
    /// In the order in which they count.
    pub hosts: Vec<String>,
    /// Whether the request itself shows that it came through a proxy.
    pub is_forwarded: bool,
    pub is_peer_trusted: bool,
    /// Whether a trusted proxy gave an address.
    pub names_visitor: bool,
    /// That address, unless it is a trusted one too.
    pub visitor: Option<String>,
}

const FORWARDING_HEADERS: [&str; 6] =
    ["x-forwarded-for", "forwarded", "x-real-ip", "x-forwarded-host", "x-forwarded-proto", "via"];

impl Proxies {
    pub fn new(settings: &Settings) -> Self {
        Self(settings.trusted_proxies.clone())
    }

    pub fn was_forwarded(headers: &HeaderMap) -> bool {
        FORWARDING_HEADERS.iter().any(|&name| headers.contains_key(name))
    }

    pub fn trusts(&self, Peer(address): Peer) -> bool {
        self.0.iter().any(|network| network.contains(&address))
    }

    /// Walks `X-Forwarded-For` from the right, for as long as a trusted proxy wrote the entry.
    pub fn client(&self, peer: Peer, headers: &HeaderMap) -> ClientAddress {
        let lines = headers.get_all("x-forwarded-for").iter().map(HeaderValue::as_bytes);
        self.walk(peer, lines, || Self::was_forwarded(headers))
    }

    pub fn visitor(&self, peer: Peer, head: &Head) -> ClientAddress {
        self.walk(peer, head.all("x-forwarded-for"), || has_forwarding_header(head))
    }

    /// Whether the request comes from a proxy nearby that does not say, or is not believed, for whom. Its
    /// address then stands for all visitors. From further away, anyone could pose as such a proxy.
    pub fn hides_visitor(&self, peer: Peer, head: &Head) -> bool {
        let is_nearby = match peer.0 {
            IpAddr::V4(address) => address.is_loopback() || address.is_private(),
            IpAddr::V6(address) => address.is_loopback() || address.is_unique_local(),
        };
        let names_visitor = self.trusts(peer) && head.header("x-forwarded-for").is_some();
        is_nearby && !names_visitor && (head.is_http_10 || has_forwarding_header(head))
    }

    /// The hosts that a request was sent to, starting with what the nearest proxy says.
    pub fn hosts<'a>(&self, peer: Peer, head: &Head<'a>) -> impl Iterator<Item = &'a str> {
        let is_forwarded = self.trusts(peer) && head.header("x-forwarded-host").is_some();
        let lines = head.all(if is_forwarded { "x-forwarded-host" } else { "host" }).rev();
        lines.filter_map(|line| str::from_utf8(line).ok()).flat_map(|line| line.rsplit(','))
    }

    pub(crate) fn view_of(&self, peer: Peer, head: &Head) -> RequestView {
        let mut hops = hops(head.all("x-forwarded-for")).peekable();
        let names_visitor = self.trusts(peer) && hops.peek().is_some();
        RequestView {
            hosts: self.hosts(peer, head).map(|it| it.trim().into()).collect(),
            is_forwarded: head.is_http_10 || has_forwarding_header(head),
            is_peer_trusted: self.trusts(peer),
            names_visitor,
            visitor: hops.find(|it| names_visitor && !self.trusts(*it)).map(|it| it.0.to_string()),
        }
    }

    fn walk<'a>(
        &self,
        peer: Peer,
        lines: impl DoubleEndedIterator<Item = &'a [u8]>,
        was_forwarded: impl Fn() -> bool,
    ) -> ClientAddress {
        static WARNING: Once = Once::new();
        if !WARNING.is_completed() && !self.trusts(peer) && was_forwarded() {
            WARNING.call_once(|| {
                tracing::warn!(
                    peer = %peer.0,
                    "ignoring forwarding headers from a peer that is not in LINKLET_TRUSTED_PROXIES; \
                     if it is your proxy, Linklet cannot tell the visitors behind it apart"
                );
            });
        }
        let (mut hops, mut client) = (hops(lines), peer);
        while self.trusts(client)
            && let Some(hop) = hops.next()
        {
            client = hop;
        }
        client.0.into()
    }
}

fn has_forwarding_header(head: &Head) -> bool {
    let is_forwarding =
        |name: &str| FORWARDING_HEADERS.iter().any(|it| name.eq_ignore_ascii_case(it));
    head.headers.iter().any(|header| is_forwarding(header.name))
}

/// The entries of `X-Forwarded-For` from the right, up to the first that is no address.
fn hops<'a>(lines: impl DoubleEndedIterator<Item = &'a [u8]>) -> impl Iterator<Item = Peer> {
    let entries = lines.flat_map(|line| line.split(|&byte| byte == b',')).rev();
    entries.map_while(read_hop).map(|address| Peer(address.to_canonical()))
}

/// Some proxies add the client's port.
fn read_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse::<SocketAddr>().map(|socket| socket.ip())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_client_is_the_last_hop_that_no_trusted_proxy_vouches_past() {
        let proxies = Proxies(["10.0.0.0/8", "198.51.100.2/32"].map(|n| n.parse().unwrap()).into());
        for (peer, forwarded_for, client) in [
            ("10.0.0.1", "203.0.113.7, 198.51.100.2", "203.0.113.7"),
            ("192.0.2.9", "203.0.113.7, 198.51.100.2", "192.0.2.9"),
            ("10.0.0.1", "192.0.2.66, 203.0.113.7", "203.0.113.7"),
            ("10.0.0.1", "203.0.113.7:4711", "203.0.113.7"),
            ("10.0.0.1", "::ffff:203.0.113.7", "203.0.113.7"),
            ("10.0.0.1", "203.0.113.7, unknown", "10.0.0.1"),
            ("10.0.0.1", "2001:db8:1:2:3:4:5:6", "2001:db8:1:2::"),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert("x-forwarded-for", forwarded_for.parse().unwrap());
            assert_eq!(proxies.client(Peer(peer.parse().unwrap()), &headers).to_string(), client);
        }
    }
}
