//! Domains and blocked hosts.

mod audience;
mod blocks;
mod default;
mod edit;

use std::sync::Arc;

use linklet_cache::KnownDomains;
use linklet_core::{
    Host, Target,
    domains::{Domain, DomainList, DomainStore, Fallbacks, PublicUrl},
};
use tokio::sync::Mutex;

pub use self::edit::DomainEdit;
pub(crate) use self::{audience::AudienceChange, blocks::refuse_blocked, edit::log_domain};
use crate::{
    access::Access,
    config::{Config, Stores},
    failure::{Failure, InField, Result},
    records::Records,
    shared::{Feature, Shared},
};

pub struct Domains {
    shared: Shared,
    access: Arc<Access>,
    store: Arc<dyn DomainStore>,
    records: Records,
    pub known: Arc<KnownDomains>,
    /// This process's writes wait in line.
    turn: Mutex<()>,
    pub(crate) public_url: PublicUrl,
    fallbacks: Fallbacks,
    has_sign_in: bool,
}

impl Domains {
    pub(crate) fn new(
        config: &Config,
        stores: &Stores,
        shared: &Shared,
        access: &Arc<Access>,
        known: Arc<KnownDomains>,
    ) -> Self {
        Self {
            shared: shared.clone(),
            access: access.clone(),
            store: stores.domains.clone(),
            records: Records::new(stores.records.clone(), shared.clock.clone()),
            known,
            has_sign_in: config.sign_in.is_some(),
            turn: Mutex::default(),
            public_url: config.public_url.clone(),
            fallbacks: config.fallbacks.clone(),
        }
    }

    /// As this process last heard of them, which is within a second while the store answers.
    pub async fn current(&self) -> Result<Arc<DomainList>> {
        match self.known.get() {
            Some(known) => Ok(known),
            None => self.latest().await,
        }
    }

    pub async fn latest(&self) -> Result<Arc<DomainList>> {
        Ok(self.known.read(&*self.store).await?)
    }

    /// `None` for the default domain. A domain that was added a moment ago is found too.
    pub async fn named(&self, host: &Host) -> Result<Option<Arc<Domain>>> {
        match self.among(&*self.current().await?, host) {
            Err(_) => self.among(&*self.latest().await?, host),
            found => found,
        }
    }

    /// As [`Domains::named`], but not by a host that a domain only serves too. That may once have been another's.
    pub(crate) async fn of_own_host(&self, host: &Host) -> Result<Option<Host>> {
        let found = self.named(host).await?.map(|it| it.host.clone());
        let is_own = match &found {
            Some(own) => own == host,
            None => {
                *host == self.public_url.host()
                    || self.current().await?.hosts().default.public_hosts.contains(host)
            }
        };
        is_own.then_some(found).ok_or_else(|| Failure::NoSuchDomain(host.clone()))
    }

    pub(crate) fn among(&self, all: &DomainList, host: &Host) -> Result<Option<Arc<Domain>>> {
        let found =
            all.named(host, &self.public_url).ok_or_else(|| Failure::NoSuchDomain(host.clone()))?;
        Ok(found.cloned())
    }

    /// No link may lead to a short URL, on whichever domain.
    pub(crate) fn refuse_short_url(
        &self,
        domains: &DomainList,
        field: &'static str,
        target: &Target,
    ) -> Result<()> {
        let is_short = domains.serve(target, &self.public_url);
        if is_short { Err(Target::already_short()).in_field(field) } else { Ok(()) }
    }
}

impl Feature for Domains {
    fn shared(&self) -> &Shared {
        &self.shared
    }
}
