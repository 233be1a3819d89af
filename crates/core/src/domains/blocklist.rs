//! Hosts that no link may lead to.

use std::{
    borrow::Cow,
    iter,
    net::{IpAddr, Ipv6Addr},
    str::FromStr,
};

use foldhash::{HashSet, HashSetExt};
use serde::{Deserialize, Serialize};
use url::Url;

use super::public_url::host;
use crate::{Actor, Invalid, Time, refuse};

#[derive(Debug, Clone, Default)]
pub struct Blocklist(HashSet<String>);

impl Blocklist {
    /// The entry that covers `host`: itself, or a domain above it.
    pub(crate) fn find(&self, host: &str) -> Option<&str> {
        let has_capitals = host.bytes().any(|byte| byte.is_ascii_uppercase());
        let host =
            if has_capitals { Cow::Owned(host.to_ascii_lowercase()) } else { unmapped(host) };
        let mut domains = iter::successors(Some(&*host), |name| Some(name.split_once('.')?.1));
        domains.find_map(|domain| self.0.get(domain)).map(String::as_str)
    }

    /// The entry that covers a URL which is in its normal form, as every target is. Visits call
    /// this, so it does not parse the URL again.
    pub fn covering(&self, url: &str) -> Option<&str> {
        if self.0.is_empty() {
            return None;
        }
        let rest = url.split_once(':')?.1.strip_prefix("//")?;
        let authority = &rest[..rest.find(['/', '?', '#']).unwrap_or(rest.len())];
        let host = authority.rsplit('@').next()?;
        let host = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |it| it.0);
        self.find(host.trim_end_matches('.'))
    }

    /// Reads a host as someone would paste it: bare, as `*.host`, or as the URL of its home page.
    pub fn read_host(text: &str) -> Result<String, Invalid> {
        match read_host(text.trim()).filter(|host| (1..=253).contains(&host.len())) {
            Some(host) => Ok(host),
            None => refuse!("must be a host such as evil.example, without a path"),
        }
    }

    pub fn of(hosts: impl Iterator<Item = String>) -> Self {
        Self(hosts.collect())
    }
}

/// A host that an admin has blocked. Its JSON is what stores, Redis and exports hold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Block {
    pub host: String,
    pub reason: Option<String>,
    pub created_at: Time,
    pub created_by: Actor,
}

/// Reads hosts as lists are kept: one or more a line, bare, as `*.host`, as a site's URL or in the
/// form of a hosts file, with `#` comments.
impl FromStr for Blocklist {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut hosts = HashSet::new();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let line = line.split('#').next().unwrap_or_default();
            let words = line.split([' ', '\t', '\r', ',', ';', '"']).filter(|w| !w.is_empty());
            let mut words: Vec<_> = words.collect();
            // A hosts file puts an address first, and then the names that it stands for.
            let is_address =
                |word: &str| word.split('%').next().is_some_and(|ip| ip.parse::<IpAddr>().is_ok());
            if matches!(words[..], [first, second, ..] if is_address(first) && (first == second || !is_address(second)))
            {
                words.remove(0);
            }
            for word in words {
                let Some(host) = read_host(word) else {
                    refuse!("has {word:?} on line {number}, which is not a host name");
                };
                hosts.insert(host);
            }
        }
        Ok(Self(hosts))
    }
}

fn read_host(word: &str) -> Option<String> {
    let name = word.split_once("://").map_or(word, |(_, rest)| rest);
    let url = Url::parse(&format!("https://{}", name.trim_start_matches(['*', '.']))).ok()?;
    // A path would block less than its whole host, and a wildcard elsewhere would block nothing.
    host(&url)
        .filter(|host| url.path() == "/" && !host.contains('*'))
        .map(|host| unmapped(host).into())
}

/// An IPv4 address can also be written as an IPv6 one.
fn unmapped(host: &str) -> Cow<'_, str> {
    let mapped =
        || host.strip_prefix('[')?.strip_suffix(']')?.parse::<Ipv6Addr>().ok()?.to_ipv4_mapped();
    mapped().map_or(host.into(), |address| address.to_string().into())
}
