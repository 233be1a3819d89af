//! The API: each handler reads a request, calls one use case and shapes the answer.

mod body;
mod client;
mod create;
mod keys;
mod link;
mod me;
mod openapi;
mod page;
mod params;
mod problem;
mod qr;
mod spellings;
mod stats;
mod urls;
mod yourls;

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    extract::{Request, State},
    http::{
        HeaderName, HeaderValue, Method,
        header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS},
    },
    middleware::{self, Next},
    response::Response,
    routing::{any, get},
};
use linklet_core::PublicUrl;
use linklet_serve::{Kind, Problem, Proxies, RequestMeter, Settings};
use tokio::sync::Semaphore;
use tower_http::cors::{AllowOrigin, CorsLayer};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::Shortener;

struct Api {
    shortener: Shortener,
    public_url: PublicUrl,
    proxies: Proxies,
    cors_origins: Vec<HeaderValue>,
    /// Each bulk request may hold megabytes.
    bulk_places: Semaphore,
    meter: RequestMeter,
}

type Shared = State<Arc<Api>>;
type Result<T, E = Problem> = std::result::Result<T, E>;

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

pub(crate) fn routes(shortener: Shortener, settings: &Settings) -> Router {
    let api = Arc::new(Api {
        shortener,
        public_url: settings.public_url.clone(),
        proxies: Proxies::new(settings),
        cors_origins: settings.cors_origins.clone(),
        bulk_places: Semaphore::new(16),
        meter: RequestMeter::new("shortener"),
    });
    let (routes, description) = OpenApiRouter::with_openapi(openapi::outline())
        .routes(routes!(create::create, urls::list))
        .routes(routes!(urls::show, urls::edit, urls::delete))
        .routes(routes!(stats::stats))
        .routes(routes!(qr::qr))
        .routes(routes!(create::bulk))
        .routes(routes!(me::me))
        .routes(routes!(keys::issue, keys::list))
        .routes(routes!(keys::edit, keys::revoke))
        .split_for_parts();
    let unknown =
        async || Problem::new(Kind::NotFound, "There is no such route; see /v1/openapi.json.");
    let mut routes = routes
        .merge(spellings::routes())
        .merge(page::routes(settings.home_url.as_ref()))
        .merge(openapi::routes(description, &settings.public_url))
        .route("/yourls-api.php", get(yourls::call).post(yourls::call))
        .route("/v1/{*rest}", any(unknown))
        .method_not_allowed_fallback(async || Problem::method_not_allowed());
    if !settings.cors_origins.is_empty() {
        routes = routes.layer(cors(&settings.cors_origins));
    }
    routes.layer(middleware::from_fn_with_state(api.clone(), finish)).with_state(api)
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
        .allow_headers([AUTHORIZATION, CONTENT_TYPE, IDEMPOTENCY_KEY])
        .expose_headers([RETRY_AFTER])
}

/// Answers hold keys and private links, so none may be cached unless it says so itself.
async fn finish(State(api): Shared, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    api.meter.record(response.status(), started);
    response
}
