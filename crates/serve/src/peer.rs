//! The other end of a connection.

use std::net::{IpAddr, Ipv6Addr};

use axum::http::Extensions;

/// It is in the extensions of every request.
#[derive(Debug, Clone, Copy)]
pub struct Peer(pub IpAddr);

impl Peer {
    pub fn of(extensions: &Extensions) -> Self {
        extensions.get().copied().unwrap_or(Self(Ipv6Addr::UNSPECIFIED.into()))
    }
}
