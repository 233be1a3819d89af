//! The default domain, the others, and the hosts that no link may lead to.

mod blocklist;
mod branding;
mod domain;
mod fallback;
mod list;
mod loops;
pub(crate) mod public_url;
mod qr_style;
mod store;
mod visitor_pages;

pub use self::{
    blocklist::{Block, Blocklist},
    branding::{AppFile, Branding},
    domain::{DefaultDomain, Domain},
    fallback::{Fallback, Fallbacks},
    list::{DomainList, Hosts, Place},
    public_url::PublicUrl,
    qr_style::{Color, Logo, QrStyle},
    store::{DomainReader, DomainStore},
    visitor_pages::{AbuseContact, VisitorPages},
};
