//! The API: each handler reads a request, calls one use case and shapes the answer.

mod access;
mod domains;
mod history;
mod links;
mod stats;

mod actor;
mod api;
mod assets;
mod body;
mod budget;
mod caller;
mod cookies;
mod downloads;
mod erasure;
mod headers;
mod openapi;
mod page;
mod params;
mod problem;
mod trace;
mod yourls;

use std::sync::Arc;

use axum::{
    Router,
    http::{
        HeaderValue, Method,
        header::{AUTHORIZATION, CONTENT_DISPOSITION, CONTENT_TYPE, ETAG, IF_MATCH, RETRY_AFTER},
    },
    middleware,
    routing::{any, get},
};
use linklet_app::{App, history::Courier};
use linklet_cache::KnownStore;
use linklet_serve::{Kind, Problem, Proxies, RequestMeter};
use linklet_setup::Settings;
use tower_http::cors::{AllowOrigin, CorsLayer};
use utoipa_axum::{router::OpenApiRouter, routes};

pub(crate) use self::{
    access::sign_in::CALLBACK,
    history::events::{LinkName, ShownEvent},
};
use self::{
    access::{keys, me, pass, people, sign_in, teams},
    api::Api,
    budget::Budget,
    domains::{blocks, manage as domain},
    headers::IDEMPOTENCY_KEY,
    history::{events, refused, undo, webhooks},
    links::{
        bulk, bulk_edit, compatible, create, destinations, directory, export, export_all, handover,
        import, list, open_search, qr, qr_archive, tags, trial, uploads, urls,
    },
    stats::{report, sharing, totals},
    trace::REQUEST_ID,
};
use crate::provider::Provider;

pub(crate) fn routes(
    app: App,
    provider: Option<Arc<Provider>>,
    courier: Arc<dyn Courier>,
    known_store: Arc<KnownStore>,
    settings: &Settings,
) -> anyhow::Result<Router> {
    let api = Arc::new(Api {
        app,
        provider,
        courier,
        known_store,
        target_rules: settings.watched_target_rules()?,
        public_url: settings.public_url.clone(),
        lifetimes: settings.lifetimes,
        code_style: settings.code_style,
        proxies: Proxies::new(settings),
        cors_origins: settings.cors_origins.clone(),
        budget: Budget::new(),
        meter: RequestMeter::new("shortener"),
    });
    let (routes, description) = OpenApiRouter::with_openapi(openapi::outline())
        .routes(routes!(create::create, list::list))
        .routes(routes!(urls::show, urls::edit, urls::delete))
        .routes(routes!(list::count))
        .routes(routes!(destinations::list))
        .routes(routes!(urls::restore))
        .routes(routes!(urls::rename))
        .routes(routes!(urls::release))
        .routes(routes!(erasure::link))
        .routes(routes!(directory::search))
        .routes(routes!(trial::test))
        .routes(routes!(totals::stats))
        .routes(routes!(report::report))
        .routes(routes!(sharing::share, sharing::list))
        .routes(routes!(sharing::revoke))
        .routes(routes!(sharing::read))
        .routes(routes!(qr::qr))
        .routes(routes!(qr_archive::archive))
        .routes(routes!(bulk::bulk))
        .routes(routes!(import::import))
        .routes(routes!(uploads::add_part))
        .routes(routes!(export::export))
        .routes(routes!(export_all::export_all))
        .routes(routes!(tags::tags))
        .routes(routes!(domain::add, domain::list))
        .routes(routes!(domain::edit, domain::remove))
        .routes(routes!(me::me))
        .routes(routes!(keys::issue, keys::list))
        .routes(routes!(keys::edit, keys::revoke))
        .routes(routes!(teams::list))
        .routes(routes!(teams::members))
        .routes(routes!(teams::set_member, teams::remove_member))
        .routes(routes!(handover::transfer))
        .routes(routes!(handover::claim))
        .routes(routes!(people::list))
        .routes(routes!(people::names))
        .routes(routes!(people::keys))
        .routes(routes!(people::remove))
        .routes(routes!(people::restore))
        .routes(routes!(erasure::person))
        .routes(routes!(events::history))
        .routes(routes!(events::events))
        .routes(routes!(bulk_edit::edit))
        .routes(routes!(undo::event))
        .routes(routes!(undo::bulk_edit))
        .routes(routes!(blocks::add, blocks::list))
        .routes(routes!(blocks::remove))
        .routes(routes!(blocks::owner))
        .routes(routes!(webhooks::add, webhooks::list))
        .routes(routes!(webhooks::show, webhooks::edit, webhooks::remove))
        .routes(routes!(webhooks::rotate_secret))
        .routes(routes!(webhooks::test))
        .routes(routes!(webhooks::deliveries))
        .routes(routes!(refused::list, refused::discard))
        .routes(routes!(refused::resend))
        .split_for_parts();
    let unknown =
        async || Problem::new(Kind::NotFound, "There is no such route; see /v1/openapi.json.");
    let mut routes = routes
        .merge(compatible::routes())
        .merge(sign_in::routes())
        .merge(pass::routes())
        .merge(open_search::routes())
        .merge(page::routes(settings.fallbacks()))
        .merge(openapi::routes(description, &settings.public_url))
        .route("/yourls-api.php", get(yourls::call).post(yourls::call))
        .route("/-/domain-check", get(domain::check))
        .route("/v1/", any(unknown))
        .route("/v1/{*rest}", any(unknown))
        .method_not_allowed_fallback(async || Problem::method_not_allowed());
    if !settings.cors_origins.is_empty() {
        routes = routes.layer(cors(&settings.cors_origins));
    }
    let routes = routes.layer(middleware::from_fn_with_state(api.clone(), budget::allot));
    Ok(routes.layer(middleware::from_fn_with_state(api.clone(), trace::trace)).with_state(api))
}

fn cors(origins: &[HeaderValue]) -> CorsLayer {
    let everyone = origins.iter().any(|origin| origin == "*");
    CorsLayer::new()
        .allow_origin(if everyone {
            AllowOrigin::any()
        } else {
            AllowOrigin::list(origins.to_vec())
        })
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers([AUTHORIZATION, CONTENT_TYPE, IDEMPOTENCY_KEY, IF_MATCH, REQUEST_ID])
        .expose_headers([RETRY_AFTER, ETAG, REQUEST_ID, CONTENT_DISPOSITION])
}
