//! The use cases, on SQLite in memory and with a clock that moves only when a test says so.
#![allow(clippy::unwrap_used)]

mod changing;
mod creating;
mod domains;
mod folding;
mod importing;
mod keys;
mod lossy;
mod purging;
mod sharing;
mod world;
