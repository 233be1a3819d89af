//! The service that makes and manages links: use cases, with `http` as a thin layer over them.

mod access;
mod create;
mod failure;
mod find;
mod http;
pub mod keys;
mod limits;
mod manage;
mod stats;

use std::{sync::Arc, time::Duration};

use axum::Router;
use linklet_cache::{Memory, Publisher};
use linklet_core::{CodeStyle, Lifetimes, TargetRules, store::Store};
use linklet_serve::{Backends, Server, Settings};

use crate::{access::Access, limits::Limits};

/// The shortener's routes. `memory` is that of a redirector in the same process.
pub fn routes(server: &Server, memory: Option<Arc<Memory>>) -> anyhow::Result<Router> {
    let shortener = Shortener::new(&server.settings, &server.backends, memory)?;
    Ok(http::routes(shortener, &server.settings))
}

/// What the use cases share. Each module adds its own methods.
struct Shortener {
    store: Arc<dyn Store>,
    publisher: Publisher,
    access: Access,
    limits: Limits,
    targets: TargetRules,
    lifetimes: Lifetimes,
    code_style: CodeStyle,
    search_time: Duration,
}

impl Shortener {
    fn new(
        settings: &Settings,
        Backends { store, redis }: &Backends,
        memory: Option<Arc<Memory>>,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            store: store.clone(),
            publisher: Publisher { memory, redis: redis.clone() },
            access: Access::new(settings),
            limits: Limits::new(settings, redis.clone()),
            targets: settings.target_rules()?,
            lifetimes: settings.lifetimes,
            code_style: settings.code_style,
            search_time: settings.search_time,
        })
    }
}
