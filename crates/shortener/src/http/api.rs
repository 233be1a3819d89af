//! What every handler shares.

use std::sync::Arc;

use axum::{extract::State, http::HeaderValue};
use linklet_app::{App, history::Courier};
use linklet_cache::KnownStore;
use linklet_core::{
    domains::PublicUrl,
    links::{CodeStyle, Lifetimes, TargetRules},
};
use linklet_serve::{Proxies, RequestMeter};
use linklet_setup::Watched;

use super::budget::Budget;
use crate::provider::Provider;

pub(crate) struct Api {
    pub(crate) app: App,
    /// `None` where sign-in is off.
    pub(crate) provider: Option<Arc<Provider>>,
    pub(crate) courier: Arc<dyn Courier>,
    pub(crate) known_store: Arc<KnownStore>,
    pub(crate) target_rules: Arc<Watched<TargetRules>>,
    pub(crate) public_url: PublicUrl,
    pub(crate) lifetimes: Lifetimes,
    pub(crate) code_style: CodeStyle,
    pub(crate) proxies: Proxies,
    pub(crate) cors_origins: Vec<HeaderValue>,
    pub(crate) budget: Budget,
    pub(crate) meter: RequestMeter,
}

impl Api {
    /// With the blocklist as it is now.
    pub(crate) fn targets(&self) -> Arc<TargetRules> {
        self.target_rules.read().clone()
    }
}

pub(crate) type Shared = State<Arc<Api>>;
