//! The status that a link redirects with.

use crate::{Invalid, refuse};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RedirectStatus(u16);

impl RedirectStatus {
    pub const MOVED_PERMANENTLY: Self = Self(301);

    pub fn number(self) -> u16 {
        self.0
    }

    /// Whether a client repeats its method and body at the target.
    pub fn keeps_method(self) -> bool {
        matches!(self.0, 307 | 308)
    }

    pub fn is_permanent(self) -> bool {
        matches!(self.0, 301 | 308)
    }
}

impl Default for RedirectStatus {
    fn default() -> Self {
        Self(302)
    }
}

impl TryFrom<u16> for RedirectStatus {
    type Error = Invalid;

    fn try_from(number: u16) -> Result<Self, Invalid> {
        match number {
            301 | 302 | 307 | 308 => Ok(Self(number)),
            _ => refuse!("must be 301, 302, 307 or 308"),
        }
    }
}
