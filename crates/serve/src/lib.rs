//! What both services need around their routes. It knows nothing of what either one does.

mod backends;
mod client;
mod connections;
mod dispatch;
mod health;
mod logging;
mod meter;
mod misses;
mod problem;
mod program;
mod server;
mod settings;

pub use backends::Backends;
pub use client::{ClientAddress, Peer, Proxies};
pub use dispatch::Visits;
pub use meter::RequestMeter;
pub use misses::MissLimit;
pub use problem::{Kind, Problem};
pub use program::{ConfigFile, Program};
pub use server::Server;
pub use settings::{Anonymous, Settings};
