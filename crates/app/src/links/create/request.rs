//! What a caller asks for in a new link.

use linklet_core::{
    Host, Lifetime, Target,
    links::{Alias, Expiry, Password, options::Options},
};

pub struct NewLink {
    pub target: Target,
    /// Any host of it. `None` is the default domain.
    pub domain: Option<Host>,
    pub alias: Option<Alias>,
    pub end: End,
    pub options: Options,
    pub password: Option<Password>,
    pub reuse: bool,
    /// Destroy a dead link under the alias, whatever it has.
    pub replace: bool,
}

/// When a link should expire.
#[derive(Debug, Clone, Copy)]
pub enum End {
    Exactly(Expiry),
    /// The request does not say. That means this lifetime, or else the operator's default.
    Default(Option<Lifetime>),
}
