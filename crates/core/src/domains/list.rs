//! All short domains, and which of them a host leads to.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Block, Blocklist, Branding, DefaultDomain, Domain, PublicUrl, domain::admits};
use crate::{Actor, Host, Invalid, Owner, Target, access::PassIssuer, links::Audience, refuse};

/// All of them, the blocked hosts and the keys for passes: what every process must know whole. They are read and
/// written as one, so that no host can be in two domains.
#[derive(Debug, Clone, Default)]
pub struct DomainList {
    /// Rises with every change, from 0 for a store that never had a domain.
    pub version: i64,
    all: Vec<Arc<Domain>>,
    by_host: HashMap<Host, Arc<Domain>>,
    blocks: Vec<Block>,
    blocked: Blocklist,
    hosts: Hosts,
    /// `None` until a shortener with sign-in has run.
    pub passes: Option<PassIssuer>,
}

/// The hosts that are not those of an added domain. Its JSON is what stores and exports hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hosts {
    pub default: DefaultDomain,
    /// They once led to an added domain. Its printed links must not lead to the default domain's.
    pub retired: BTreeSet<Host>,
}

/// Where a host leads.
#[derive(Debug, Clone, PartialEq)]
pub enum Place<'a> {
    Default,
    Domain(&'a Arc<Domain>),
    Retired(&'a Host),
}

#[derive(Serialize, Deserialize)]
struct Stored<D, B> {
    domains: D,
    blocks: B,
    #[serde(default)]
    hosts: Hosts,
    #[serde(skip_serializing_if = "Option::is_none")]
    passes: Option<PassIssuer>,
}

impl DomainList {
    pub const MAX: usize = 1000;
    const MAX_BLOCKS: usize = 10_000;
    /// Half of what a MongoDB document may hold.
    const MAX_BYTES: usize = 8 << 20;

    pub fn from_json(version: i64, json: &str) -> serde_json::Result<Self> {
        let Stored::<Vec<Domain>, _> { domains, blocks, hosts, passes } =
            serde_json::from_str(json)?;
        let empty = Self { version, passes, ..Self::default() };
        Ok(empty.holding(domains.into_iter().map(Arc::new).collect(), blocks, hosts))
    }

    fn holding(&self, mut all: Vec<Arc<Domain>>, blocks: Vec<Block>, hosts: Hosts) -> Self {
        let (version, passes) = (self.version, self.passes.clone());
        all.sort_by(|a, b| a.host.cmp(&b.host));
        let by_host = all.iter().flat_map(|it| it.hosts().map(|host| (host.clone(), it.clone())));
        let blocked = Blocklist::of(blocks.iter().map(|block| block.host.clone()));
        Self { version, by_host: by_host.collect(), all, blocks, blocked, hosts, passes }
    }

    /// With other domains, and with each host retired that they no longer serve.
    fn followed_by(&self, all: Vec<Arc<Domain>>, hosts: Hosts) -> Self {
        let mut next = self.holding(all, self.blocks.clone(), hosts);
        let Hosts { default, retired } = &mut next.hosts;
        // `www.` of a domain's host goes on leading there without being listed.
        let follows_parent = |host: &Host, domain: &Domain| {
            host.without_www()
                .and_then(|it| next.by_host.get(&it))
                .is_some_and(|it| it.host == domain.host)
        };
        let served = self.by_host.iter().filter(|(host, domain)| !follows_parent(host, domain));
        retired.extend(served.map(|(host, _)| host.clone()));
        retired.retain(|host| {
            !next.by_host.contains_key(host) && default.hosts().all(|it| it != host)
        });
        next
    }

    pub fn to_json(&self) -> String {
        let stored = Stored {
            domains: self.iter().collect::<Vec<_>>(),
            blocks: &self.blocks,
            hosts: self.hosts.clone(),
            passes: self.passes.clone(),
        };
        serde_json::to_string(&stored).unwrap_or_default()
    }

    /// Oldest first.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub fn creators_of_blocks(&mut self) -> impl Iterator<Item = &mut Actor> {
        self.blocks.iter_mut().map(|block| &mut block.created_by)
    }

    /// The blocked host that `url` is on or below.
    pub fn blocking(&self, url: &str) -> Option<&str> {
        self.blocked.covering(url)
    }

    /// With `block` in place of any block of `host`. `None` lifts it.
    pub fn with_block(&self, host: &str, block: Option<Block>) -> Result<Self, Invalid> {
        let others = self.blocks.iter().filter(|it| it.host != host).cloned();
        let domains =
            self.holding(self.all.clone(), others.chain(block).collect(), self.hosts.clone());
        if domains.blocks.len() > Self::MAX_BLOCKS {
            refuse!(
                "would be one too many; there may be {} blocks, and more in LINKLET_BLOCKLIST_FILE",
                Self::MAX_BLOCKS
            );
        }
        domains.if_small_enough()
    }

    fn if_small_enough(self) -> Result<Self, Invalid> {
        if self.to_json().len() > Self::MAX_BYTES {
            refuse!("would bring all domains and blocks to over {} bytes", Self::MAX_BYTES);
        }
        Ok(self)
    }

    /// In the order of their hosts.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Domain> {
        self.all.iter().map(|domain| &**domain)
    }

    /// Whether every host leads to the default domain, and that is public.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && self.hosts.retired.is_empty() && self.audience(None).is_public()
    }

    pub fn hosts(&self) -> &Hosts {
        &self.hosts
    }

    pub fn with_hosts(&self, hosts: Hosts) -> Result<Self, Invalid> {
        self.followed_by(self.all.clone(), hosts).if_small_enough()
    }

    /// Whether `owner` may make links on that domain without being an admin. `None` is the default domain.
    pub fn admits(&self, domain: Option<&Host>, owner: Option<&Owner>) -> bool {
        let owners = match domain {
            Some(host) => self.find(host).and_then(|domain| domain.owners.as_deref()),
            None => self.hosts.default.owners.as_deref(),
        };
        admits(owners, owner)
    }

    /// `None` is the default domain.
    pub fn branding(&self, domain: Option<&Host>) -> Option<&Branding> {
        domain.map_or(Some(&self.hosts.default.branding), |host| Some(&self.find(host)?.branding))
    }

    /// `None` is the default domain. One that is not here is public.
    pub fn audience(&self, domain: Option<&Host>) -> Audience {
        let of_added = |host| self.find(host).map(|it| it.audience).unwrap_or_default();
        domain.map_or(self.hosts.default.audience, of_added)
    }

    /// Whether this is a domain's own host.
    pub fn has(&self, host: &Host) -> bool {
        self.find(host).is_some_and(|it| it.host == *host)
    }

    /// By its own host, or one of its others.
    pub fn find(&self, host: &Host) -> Option<&Arc<Domain>> {
        self.by_host.get(host)
    }

    /// `www.` of a host leads where that does, unless it has a place of its own.
    pub fn place_of(&self, host: &Host, public_host: &Host) -> Option<Place<'_>> {
        let exactly = |host: &Host| {
            let is_default =
                || host == public_host || self.hosts.default.hosts().any(|it| it == host);
            (self.find(host).map(Place::Domain))
                .or_else(|| is_default().then_some(Place::Default))
                .or_else(|| self.hosts.retired.get(host).map(Place::Retired))
        };
        exactly(host).or_else(|| exactly(&host.without_www()?))
    }

    /// The domain that a request means by `host`. The inner `None` is the default domain.
    pub fn named(&self, host: &Host, public_url: &PublicUrl) -> Option<Option<&Arc<Domain>>> {
        match self.place_of(host, &public_url.host())? {
            Place::Default => Some(None),
            Place::Domain(domain) => Some(Some(domain)),
            Place::Retired(_) => None,
        }
    }

    /// With `domain` added, or in place of the one of its host.
    pub fn with(&self, domain: Domain) -> Result<Self, Invalid> {
        let mut all = self.without(&domain.host).all;
        all.push(domain.into());
        let domains = self.followed_by(all, self.hosts.clone());
        if domains.all.len() > Self::MAX {
            refuse!("would be one too many; there may be {} domains", Self::MAX);
        }
        domains.if_small_enough()
    }

    pub fn without(&self, host: &Host) -> Self {
        let others = self.all.iter().filter(|it| it.host != *host).cloned();
        self.followed_by(others.collect(), self.hosts.clone())
    }

    /// Whether `target` is, or could become, a short URL on one of these.
    pub fn serve(&self, target: &Target, public_url: &PublicUrl) -> bool {
        let has_hosts = !self.all.is_empty() || !self.hosts.default.other_hosts.is_empty();
        let url = has_hosts.then(|| Url::parse(target.as_str()).ok()).flatten();
        url.is_some_and(|url| {
            let path = self.locate(&url, public_url).map(|(_, path)| path);
            path.is_some_and(|path| !path.is_empty() && !path.starts_with("-/"))
        })
    }

    /// The domain that `url` leads to, and what it asks of that, without a leading slash. The
    /// inner `None` is one of the default domain's other hosts.
    pub(crate) fn locate<'a>(
        &self,
        url: &'a Url,
        public_url: &PublicUrl,
    ) -> Option<(Option<&Host>, &'a str)> {
        let host = Host::of_authority(url.host_str()?)?;
        let domain = self.find(&host).map(|domain| &domain.host);
        if domain.is_none() && !self.hosts.default.other_hosts.contains(&host) {
            return None;
        }
        let path = url.path().strip_prefix(&format!("{}/", public_url.prefix()));
        let path = path.unwrap_or(url.path().strip_prefix('/').unwrap_or_default());
        url.port().is_none_or(|port| Some(port) == public_url.port()).then_some((domain, path))
    }
}
