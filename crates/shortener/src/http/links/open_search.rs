//! Lets a browser's address bar open a domain's links by name, and suggest them, by OpenSearch 1.1.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE, request::Parts},
    response::IntoResponse,
    routing::get,
};
use linklet_app::{
    Failure,
    directory::{Listed, Question},
    links::OnDomain,
};
use linklet_core::{Title, case};
use serde::Deserialize;

use super::list::short_enough;
use crate::http::{
    api::{Api, Shared},
    caller::Caller,
    params::Query,
    problem::{Refusal, Result},
};

#[derive(Deserialize)]
struct Typed {
    q: Option<String>,
    domain: Option<String>,
}

const SUGGEST: &str = "/-/suggest";
const SUGGESTIONS: &str = "application/x-suggestions+json";
const SUGGESTED: usize = 8;
/// Of so many that hold what was typed, those whose names start with it come first.
const CONSIDERED: usize = 50;
const MAX_NAME_CHARS: usize = 16;

pub(crate) fn routes() -> Router<Arc<Api>> {
    Router::new().route("/-/opensearch.xml", get(describe)).route(SUGGEST, get(suggest))
}

/// For the domain that it is asked on. Suggestions come from the public URL's host, where the session is.
async fn describe(State(api): Shared, request: Parts) -> Result<impl IntoResponse> {
    let domain = api.visited(&request).await?.map(|it| it.host);
    // A URL's path has its quotes and angle brackets escaped already.
    let public_url = api.public_url.to_string().replace('&', "&amp;");
    let base = domain.as_ref().map_or(public_url.clone(), |host| api.public_url.origin_on(host));
    let host = domain.unwrap_or_else(|| api.public_url.host());
    let name = if host.as_str().len() > MAX_NAME_CHARS {
        host.as_str().split('.').next().unwrap_or_default()
    } else {
        host.as_str()
    };
    let description = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>{name:.MAX_NAME_CHARS$}</ShortName>
  <Description>Links on {host}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Url type="text/html" method="get" template="{base}/{{searchTerms}}"/>
  <Url type="{SUGGESTIONS}" method="get" template="{public_url}{SUGGEST}?domain={host}&amp;q={{searchTerms}}"/>
</OpenSearchDescription>
"#
    );
    Ok(([(CONTENT_TYPE, "application/opensearchdescription+xml")], description))
}

/// Someone who is not signed in gets none.
async fn suggest(
    State(api): Shared,
    caller: Result<Caller>,
    Query(Typed { q, domain }): Query<Typed>,
) -> Result<impl IntoResponse> {
    let (text, domain) = (short_enough(q)?, OnDomain::One(api.domain(domain.as_deref()).await?));
    let question = Question { text: text.clone(), near: None, domain, skip: 0, limit: CONSIDERED };
    let mut found = match caller {
        Ok(Caller(cx, _)) => match api.app.directory.search(&cx, question).await {
            Err(Failure::KeyRequired(_)) => Vec::new(),
            found => found?.items,
        },
        Err(Refusal(problem)) if problem.status() == StatusCode::UNAUTHORIZED => Vec::new(),
        Err(refusal) => return Err(refusal),
    };
    found.sort_by_cached_key(|it| {
        !case::fold(it.link.name().name()).starts_with(&case::fold(&text))
    });
    let shown = |Listed { link, .. }| {
        (
            link.name().name().to_owned(),
            link.title.as_ref().map(Title::to_string).unwrap_or_default(),
        )
    };
    let (names, titles): (Vec<_>, Vec<_>) = found.into_iter().take(SUGGESTED).map(shown).unzip();
    Ok(([(CONTENT_TYPE, SUGGESTIONS)], Json((text, names, titles))))
}
