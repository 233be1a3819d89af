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
        request::Parts,
    },
    response::{Html, IntoResponse, Response},
    routing::get,
};
use linklet_core::domains::{Fallbacks, PublicUrl};
use linklet_serve::{Kind, Problem};
use rust_embed::{Embed, EmbeddedFile};

use super::{
    api::{Api, Shared},
    params::TextInPath,
    problem::Result,
};

#[derive(Embed)]
#[folder = "web"]
struct Web;

pub(crate) const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
    connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub(crate) fn routes(default: Fallbacks) -> Router<Arc<Api>> {
    let home = get(async move |State(api): Shared, request: Parts| -> Result<Response> {
        let domain = api.visited(&request).await?;
        let is_internal = domain.as_ref().is_some_and(|it| !it.audience.is_public());
        // The default domain's home page is for the public.
        let url = domain
            .and_then(|it| it.fallbacks.home_url)
            .or(default.home_url.filter(|_| !is_internal));
        Ok(match url {
            Some(url) => (StatusCode::FOUND, [(LOCATION, url.as_str())]).into_response(),
            None if is_internal => {
                ([(CONTENT_SECURITY_POLICY, POLICY)], html("internal.html", &api.public_url)?)
                    .into_response()
            }
            None => index(State(api)).await?.into_response(),
        })
    });
    Router::new().route("/", home).route("/-/", get(index)).route("/-/assets/{*path}", get(asset))
}

async fn index(State(api): Shared) -> Result<impl IntoResponse> {
    let Html(page) = html("index.html", &api.public_url)?;
    // Without sign-in there is no directory to suggest from.
    let is_wanted = |line: &&str| api.provider.is_some() || !line.contains(r#"rel="search""#);
    let page = Html(page.split_inclusive('\n').filter(is_wanted).collect::<String>());
    Ok(([(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "no-referrer")], page))
}

pub(crate) fn html(path: &str, public_url: &PublicUrl) -> Result<Html<String>> {
    // A URL's path has its quotes and angle brackets escaped already.
    let [prefix, whole] =
        [public_url.prefix(), &public_url.to_string()].map(|it| it.replace('&', "&amp;"));
    Ok(Html(
        String::from_utf8_lossy(&file(path)?.data)
            .replace("%PREFIX%", &prefix)
            .replace("%PUBLIC_URL%", &whole),
    ))
}

/// Browsers ask each time whether a file has changed, so an upgrade never mixes two versions.
async fn asset(TextInPath(path): TextInPath, request: HeaderMap) -> Result<Response> {
    let EmbeddedFile { data, metadata } = file(&path)?;
    let tag = format!("\"{}\"", hex::encode(&metadata.sha256_hash()[..12]));
    let headers = [(ETAG, &*tag), (CACHE_CONTROL, "no-cache"), (CONTENT_SECURITY_POLICY, POLICY)];
    Ok(if request.get(IF_NONE_MATCH).is_some_and(|held| *held == tag) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, [(CONTENT_TYPE, metadata.mimetype())], data).into_response()
    })
}

fn file(path: &str) -> Result<EmbeddedFile, Problem> {
    Web::get(path).ok_or_else(|| Problem::new(Kind::NotFound, "The page has no such file."))
}
