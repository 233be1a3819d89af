//! Who is asking, what they may do and how much: keys, people, teams and rates.

mod allowance;
mod authorize;
mod credentials;
mod directory;
mod identify;
mod imported_keys;
mod keys;
mod limits;
mod passes;
mod payments;
mod people;
mod revoking;
mod sessions;
mod teams;

use std::sync::Arc;

use linklet_cache::{KnownDomains, Redis};
use linklet_core::{
    Anonymous, Rate,
    access::KeyStore,
    domains::{DomainReader, PublicUrl},
    store::ClaimStore,
};

pub use self::{
    authorize::Action,
    keys::NewKey,
    revoking::Issued,
    teams::{Member, Membership},
};
pub(crate) use self::{
    authorize::NOT_YOURS,
    limits::Meter,
    people::{NO_SUCH_PERSON, log_person},
};
use self::{credentials::Credentials, directory::Directory, limits::Limits, payments::Payments};
use crate::{
    config::{Config, SignInConfig, Stores},
    records::Records,
    shared::{Feature, Shared},
};

pub struct Access {
    shared: Shared,
    store: Arc<dyn KeyStore>,
    claims: Arc<dyn ClaimStore>,
    records: Records,
    /// To check the hosts that a key is kept to.
    known_domains: Arc<KnownDomains>,
    domain_store: Arc<dyn DomainReader>,
    pub(crate) credentials: Credentials,
    directory: Directory,
    payments: Payments,
    pub(crate) limits: Limits,
    anonymous: Anonymous,
    key_rate: Option<Rate>,
    public_url: PublicUrl,
    sign_in: Option<SignInConfig>,
}

impl Access {
    pub(crate) fn new(
        config: &Config,
        stores: &Stores,
        shared: &Shared,
        known_domains: &Arc<KnownDomains>,
        redis: Option<Redis>,
    ) -> Self {
        Self {
            shared: shared.clone(),
            store: stores.keys.clone(),
            claims: stores.claims.clone(),
            records: Records::new(stores.records.clone(), shared.clock.clone()),
            known_domains: known_domains.clone(),
            domain_store: stores.domains.clone(),
            credentials: Credentials::new(config, shared.now()),
            directory: Directory::new(),
            payments: Payments::default(),
            limits: Limits::new(config, redis),
            anonymous: config.anonymous,
            key_rate: config.key_rate,
            public_url: config.public_url.clone(),
            sign_in: config.sign_in.clone(),
        }
    }
}

impl Feature for Access {
    fn shared(&self) -> &Shared {
        &self.shared
    }
}
