//! What Linklet asks of every store. Each feature has the trait for its own data.
//!
//! Every call has a deadline, and is safe to drop. A write that returns `Ok` is durable: synced to
//! disk, or held by a majority.
//!
//! A record that cannot be read harms no other. Such a link comes as
//! [`Link::unreadable`](crate::links::Link::unreadable), except on a visit, where it is an error.
//! Such a key is left out of the list, and clicks for such statistics are dropped.

mod claims;
mod error;
mod finding;
mod format;
mod identity;
mod part;
mod records;
mod upkeep;
mod watermark;
mod whole;

pub use self::{
    claims::{Claim, ClaimStore},
    error::{Result, StoreError},
    finding::Finding,
    format::{Format, Migration},
    identity::{Identity, IdentityStore},
    part::{PART_BYTES, Part, Weighed},
    records::{Record, RecordStore, Recorded},
    upkeep::Upkeep,
    watermark::Watermark,
    whole::Store,
};
