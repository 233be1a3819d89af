//! The default domain, the others, and the hosts that no link may lead to.

mod blocklist;
mod fallback;
mod list;
mod loops;
pub(crate) mod public_url;
mod store;

pub use self::{
    blocklist::{Block, Blocklist},
    fallback::{Fallback, Fallbacks},
    list::{Domain, DomainList},
    public_url::PublicUrl,
    store::{DomainReader, DomainStore},
};
