//! The short domains beside that of the public URL, which is the default domain.

use std::{collections::HashMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::{Block, Blocklist, Fallbacks, PublicUrl};
use crate::{Host, Invalid, Owner, Target, refuse};

/// Its JSON is what stores, Redis and exports hold, so a field may be added and none may change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Domain {
    pub host: Host,
    #[serde(flatten)]
    pub fallbacks: Fallbacks,
    /// Who may make links here, beside admins. `None` is whoever may make links at all.
    pub owners: Option<Vec<String>>,
    pub other_hosts: Vec<Host>,
    /// Those of a newer release.
    #[serde(flatten)]
    unknown_fields: Map<String, Value>,
}

/// All of them, and the blocked hosts: what every process must know whole. They are read and
/// written as one, so that no host can be in two domains.
#[derive(Debug, Default)]
pub struct DomainList {
    /// Rises with every change, from 0 for a store that never had a domain.
    pub version: i64,
    all: Vec<Arc<Domain>>,
    by_host: HashMap<Host, Arc<Domain>>,
    blocks: Vec<Block>,
    blocked: Blocklist,
}

#[derive(Serialize, Deserialize)]
struct Stored<D, B> {
    domains: D,
    blocks: B,
}

impl Domain {
    pub const MAX_OTHER_HOSTS: usize = 20;
    pub const MAX_OWNERS: usize = 1000;

    pub fn new(host: Host) -> Self {
        let (fallbacks, owners, other_hosts, unknown_fields) = Default::default();
        Self { host, fallbacks, owners, other_hosts, unknown_fields }
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        [&self.host].into_iter().chain(&self.other_hosts)
    }

    pub fn admits(&self, owner: Option<&Owner>) -> bool {
        let is_caller = |name: &String| owner.is_some_and(|owner| owner.as_str() == name);
        self.owners.as_ref().is_none_or(|owners| owners.iter().any(is_caller))
    }
}

impl DomainList {
    pub const MAX: usize = 1000;
    const MAX_BLOCKS: usize = 10_000;
    /// Half of what a MongoDB document may hold.
    const MAX_BYTES: usize = 8 << 20;

    pub fn from_json(version: i64, json: &str) -> serde_json::Result<Self> {
        let Stored::<Vec<Domain>, _> { domains, blocks } = serde_json::from_str(json)?;
        Ok(Self::of(version, domains.into_iter().map(Arc::new).collect(), blocks))
    }

    fn of(version: i64, mut all: Vec<Arc<Domain>>, blocks: Vec<Block>) -> Self {
        all.sort_by(|a, b| a.host.cmp(&b.host));
        let hosts = all.iter().flat_map(|it| it.hosts().map(|host| (host.clone(), it.clone())));
        let blocked = Blocklist::of(blocks.iter().map(|block| block.host.clone()));
        Self { version, by_host: hosts.collect(), all, blocks, blocked }
    }

    pub fn to_json(&self) -> String {
        let stored = Stored { domains: self.iter().collect::<Vec<_>>(), blocks: &self.blocks };
        serde_json::to_string(&stored).unwrap_or_default()
    }

    /// Oldest first.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The blocked host that `url` is on or below.
    pub fn blocking(&self, url: &str) -> Option<&str> {
        self.blocked.covering(url)
    }

    /// With `block` in place of any block of `host`. `None` lifts it.
    pub fn with_block(&self, host: &str, block: Option<Block>) -> Result<Self, Invalid> {
        let others = self.blocks.iter().filter(|it| it.host != host).cloned();
        let domains = Self::of(self.version, self.all.clone(), others.chain(block).collect());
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

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// By its own host, or one of its others.
    pub fn find(&self, host: &Host) -> Option<&Arc<Domain>> {
        self.by_host.get(host)
    }

    /// The domain that a request means by `host`. The inner `None` is the default domain.
    pub fn named(&self, host: &Host, public_url: &PublicUrl) -> Option<Option<&Arc<Domain>>> {
        let found = self.find(host);
        (found.is_some() || *host == public_url.host()).then_some(found)
    }

    /// With `domain` added, or in place of the one of its host.
    pub fn with(&self, domain: Domain) -> Result<Self, Invalid> {
        let mut all = self.without(&domain.host).all;
        all.push(domain.into());
        let domains = Self::of(self.version, all, self.blocks.clone());
        if domains.all.len() > Self::MAX {
            refuse!("would be one too many; there may be {} domains", Self::MAX);
        }
        domains.if_small_enough()
    }

    pub fn without(&self, host: &Host) -> Self {
        let others = self.all.iter().filter(|it| it.host != *host).cloned();
        Self::of(self.version, others.collect(), self.blocks.clone())
    }

    /// Whether `target` is, or could become, a short URL on one of these.
    pub fn serve(&self, target: &Target, public_url: &PublicUrl) -> bool {
        let url = (!self.is_empty()).then(|| Url::parse(target.as_str()).ok()).flatten();
        url.is_some_and(|url| {
            let path = self.locate(&url, public_url).map(|(_, path)| path);
            path.is_some_and(|path| !path.is_empty() && !path.starts_with("-/"))
        })
    }

    /// The domain that `url` leads to, and what it asks of that, without a leading slash.
    pub(crate) fn locate<'a>(
        &self,
        url: &'a Url,
        public_url: &PublicUrl,
    ) -> Option<(&Domain, &'a str)> {
        let domain = self.find(&Host::of_authority(url.host_str()?)?)?;
        let path = url.path().strip_prefix(&format!("{}/", public_url.prefix()));
        let path = path.unwrap_or(url.path().strip_prefix('/').unwrap_or_default());
        url.port().is_none_or(|port| Some(port) == public_url.port()).then_some((domain, path))
    }
}
