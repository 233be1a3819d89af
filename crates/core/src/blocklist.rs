//! Hosts that no link may lead to.

use std::{collections::HashSet, iter, net::IpAddr, str::FromStr};

use url::Url;

use crate::{Invalid, public_url::host, refuse};

#[derive(Debug, Clone, Default)]
pub struct Blocklist(HashSet<String>);

impl Blocklist {
    /// The entry that covers `host`: itself, or a domain above it.
    pub(crate) fn find(&self, host: &str) -> Option<&str> {
        let host = host.to_lowercase();
        let mut domains = iter::successors(Some(&*host), |name| Some(name.split_once('.')?.1));
        domains.find_map(|domain| self.0.get(domain)).map(String::as_str)
    }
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
    host(&url).filter(|host| url.path() == "/" && !host.contains('*')).map(str::to_owned)
}
