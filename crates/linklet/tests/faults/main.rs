//! Kills, freezes, starves and cuts off real processes under load, and then checks what the clients saw.
//!
//! Bounds here are generous, as they assert outcomes. Run with `--nocapture` for the measured times.
#![allow(clippy::unwrap_used)]

mod bad_histories;
mod chaos;
mod clicks;
mod fault;
mod follower;
mod history;
mod limits;
mod load;
mod mongo;
mod network;
mod overload;
mod redis;
mod regions;
mod rig;
mod services;
mod sqlite;

const URL: &str = "https://example.com/first";
const EDITED_URL: &str = "https://example.com/edited";
