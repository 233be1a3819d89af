//! Everything between a visit and the store: memory, Redis, and the feed that keeps both right.
//!
//! One rule holds in every tier: a lower version of a link never replaces a higher one.

mod buckets;
mod feed;
mod flights;
mod memory;
mod publisher;
mod recent;
mod redis;
mod resolver;

pub use self::{
    buckets::{Buckets, LocalBuckets},
    feed::follow_changes,
    memory::Memory,
    publisher::Publisher,
    redis::{CacheUrl, Redis, WrongPassword},
    resolver::{Reach, Resolver, Unresolved},
};
