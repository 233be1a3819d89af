//! What any HTTP service needs around its routes: connections, health, metrics and shutdown.

mod activity;
mod client;
mod closing;
mod connections;
mod dispatch;
mod health;
mod host;
mod http;
mod meter;
mod peer;
mod problem;
mod server;
mod socket;
mod visit_loop;
mod visits;

pub use self::{
    client::{Proxies, RequestView},
    dispatch::Dispatch,
    http::{ConnectionSettings, serve_connection},
    meter::RequestMeter,
    peer::Peer,
    problem::{Kind, Problem},
    server::Server,
    socket::Socket,
    visits::{Head, Redirect, Reply, Visits},
};

/// For all three programs.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
