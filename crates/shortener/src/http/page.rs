//! Serves the web page, which is built into the binary and uses nothing but the public API.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::{
        StatusCode,
        header::{CONTENT_SECURITY_POLICY, LOCATION, REFERRER_POLICY},
        request::Parts,
    },
    response::{Html, IntoResponse, Response},
    routing::get,
};
use linklet_core::domains::{Fallbacks, PublicUrl};

use super::{
    api::{Api, Shared},
    assets,
    problem::Result,
};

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
                ([(CONTENT_SECURITY_POLICY, POLICY)], html("internal.html", &api.public_url))
                    .into_response()
            }
            None => index(State(api)).await.into_response(),
        })
    });
    Router::new()
        .route("/", home)
        .route("/-/", get(index))
        .route("/-/assets/{*path}", get(assets::serve))
}

async fn index(State(api): Shared) -> impl IntoResponse {
    let Html(page) = html("index.html", &api.public_url);
    // Without sign-in there is no directory to suggest from.
    let is_wanted = |line: &&str| api.provider.is_some() || !line.contains(r#"rel="search""#);
    let page = Html(page.split_inclusive('\n').filter(is_wanted).collect::<String>());
    ([(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "no-referrer")], page)
}

pub(crate) fn html(path: &str, public_url: &PublicUrl) -> Html<String> {
    // A URL's path has its quotes and angle brackets escaped already.
    let [prefix, whole] =
        [public_url.prefix(), &public_url.to_string()].map(|it| it.replace('&', "&amp;"));
    let preload = |module| {
        format!(
            r#"<link rel="modulepreload" fetchpriority="low" href="%PREFIX%%ASSETS%/{module}">"#
        )
    };
    let blanks = [
        ("%PRELOADS%", assets::FIRST_MODULES.iter().map(preload).collect()),
        ("%ASSETS%", format!("/-/assets/{}", *assets::VERSION)),
        ("%PREFIX%", prefix),
        ("%PUBLIC_URL%", whole),
    ];
    Html(blanks.iter().fold(assets::text(path), |page, (blank, text)| page.replace(blank, text)))
}
