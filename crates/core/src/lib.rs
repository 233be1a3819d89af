//! Linklet's types and rules, and the traits that a store implements.
//!
//! Nothing here does I/O. Time and chance come in as arguments, and a value that has one of these
//! types has been checked.

mod alias;
mod blocklist;
mod clicks;
mod code;
mod digest;
mod edit;
mod key;
mod label;
mod lifetimes;
mod link;
mod public_url;
mod rate;
pub mod reserved;
mod route;
pub mod store;
mod target;
mod time;

pub use alias::Alias;
pub use blocklist::Blocklist;
pub use clicks::{Addition, Day, Ranking, Round, Stats, Tally};
pub use code::{Alphabet, Code, CodeStyle};
pub use digest::{Digest, Seed};
pub use edit::{Blocked, Edit};
pub use key::{Allowance, Caller, Key, KeyEdit, KeyId, Secret};
pub use label::{Owner, Tag, Title};
pub use lifetimes::{Expiry, Lifetimes};
pub use link::{Link, LinkId, RedirectStatus, State};
pub use public_url::PublicUrl;
pub use rate::Rate;
pub use route::{Route, Verdict};
pub use target::{Schemes, Target, TargetRules};
pub use time::{Lifetime, Time};

/// Why a value was refused, worded to follow the name of its field or setting.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Returns an [`Invalid`] with a formatted reason.
#[macro_export]
macro_rules! refuse {
    ($($reason:tt)*) => {
        return Err($crate::Invalid(format!($($reason)*)))
    };
}

/// Gives a checked piece of text its way to and from a store.
macro_rules! stored_as_text {
    ($name:ident) => {
        impl $name {
            /// Trusts text that was checked before it was stored.
            pub fn from_stored(text: &str) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}
use stored_as_text;
