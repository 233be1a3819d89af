//! Serves the web page, which is built into the binary and uses nothing but the public API.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::{
        HeaderMap, StatusCode,
        header::{
            CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, LOCATION,
            REFERRER_POLICY,
        },
    },
    response::{Html, IntoResponse, Response},
    routing::get,
};
use linklet_core::Target;
use linklet_serve::{Kind, Problem};
use rust_embed::{Embed, EmbeddedFile};

use super::{Api, Result, Shared, params::FileInPath};

#[derive(Embed)]
#[folder = "web"]
struct Web;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
    connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub(super) fn routes(home_url: Option<&Target>) -> Router<Arc<Api>> {
    let home = match home_url.map(Target::to_string) {
        Some(url) => get(async move || (StatusCode::FOUND, [(LOCATION, url)])),
        None => get(index),
    };
    Router::new().route("/", home).route("/-/", get(index)).route("/-/assets/{*path}", get(asset))
}

async fn index(State(api): Shared) -> Result<impl IntoResponse> {
    // A URL's path has its quotes and angle brackets escaped already.
    let prefix = api.public_url.prefix().replace('&', "&amp;");
    let page = String::from_utf8_lossy(&file("index.html")?.data).replace("%PREFIX%", &prefix);
    Ok(([(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "no-referrer")], Html(page)))
}

/// Browsers ask each time whether a file has changed, so an upgrade never mixes two versions.
async fn asset(FileInPath(path): FileInPath, request: HeaderMap) -> Result<Response> {
    let EmbeddedFile { data, metadata } = file(&path)?;
    let tag = format!("\"{}\"", hex::encode(&metadata.sha256_hash()[..12]));
    let headers = [(ETAG, &*tag), (CACHE_CONTROL, "no-cache"), (CONTENT_SECURITY_POLICY, POLICY)];
    Ok(if request.get(IF_NONE_MATCH).is_some_and(|held| *held == tag) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, [(CONTENT_TYPE, metadata.mimetype())], data).into_response()
    })
}

fn file(path: &str) -> Result<EmbeddedFile> {
    Web::get(path).ok_or_else(|| Problem::new(Kind::NotFound, "The page has no such file."))
}
