//! Everything between a visit and the store: memory, Redis, and the feed that keeps both right.
//!
//! One rule holds in every tier: a lower version of a link never replaces a higher one.

mod buckets;
mod domains;
mod feed;
mod hashing;
mod known_store;
mod memory;
mod misses;
mod preload;
mod publisher;
mod recent;
mod redis;
mod resolver;
mod shares;
mod single_flight;
mod table;
mod unresolved;
mod weight;

pub use self::{
    buckets::{Buckets, LocalBuckets},
    domains::KnownDomains,
    feed::follow_changes,
    hashing::{Busy, HashingThread},
    known_store::KnownStore,
    memory::Memory,
    misses::MissLimit,
    preload::preload,
    publisher::Publisher,
    redis::{CacheUrl, Redis, UnusableRedis},
    resolver::{Reach, Resolver},
    shares::{Shares, Taken},
    unresolved::Unresolved,
};
