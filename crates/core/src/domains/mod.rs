//! The default domain, the others, and the hosts that no link may lead to.

mod blocklist;
mod domain;
mod fallback;
mod list;
mod loops;
pub(crate) mod public_url;
mod store;

pub use self::{
    blocklist::{Block, Blocklist},
    domain::{DefaultDomain, Domain},
    fallback::{Fallback, Fallbacks},
    list::{DomainList, Hosts, Place},
    public_url::PublicUrl,
    store::{DomainReader, DomainStore},
};
