//! What a visitor sees when there is no redirect.

use std::time::Duration;

use askama::Template;
use axum::{
    http::{
        HeaderMap, StatusCode,
        header::{ACCEPT, CACHE_CONTROL, CONTENT_SECURITY_POLICY, LOCATION},
        request::Parts,
    },
    response::{Html, IntoResponse, Response},
};
use linklet_core::{Code, Target};
use linklet_serve::{Kind, Problem, Settings};

/// The operator's own pages, which stand in for ours.
pub(crate) struct Pages {
    prefix: String,
    home_url: Option<Target>,
    not_found_url: Option<Target>,
    gone_url: Option<Target>,
}

pub(crate) enum DeadEnd {
    Missing,
    Gone,
    Unavailable,
    Scanning(Duration),
}

#[derive(Template)]
#[template(path = "dead_end.html")]
struct DeadEndPage<'a> {
    status: u16,
    heading: &'a str,
    detail: &'a str,
}

#[derive(Template)]
#[template(path = "preview.html")]
struct PreviewPage<'a> {
    code: &'a Code,
    heading: &'a str,
    target: &'a Target,
}

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";

impl Pages {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            prefix: settings.public_url.prefix().to_owned(),
            home_url: settings.home_url.clone(),
            not_found_url: settings.not_found_url.clone(),
            gone_url: settings.gone_url.clone(),
        }
    }

    pub(crate) fn show(&self, end: DeadEnd, request: &Parts) -> Response {
        let path = request.uri.path();
        let elsewhere = match end {
            // The public URL itself, typed without its final slash.
            DeadEnd::Missing if path == self.prefix => Some(format!("{path}/")),
            DeadEnd::Missing if path == "/" => self.home_url.as_ref().map(Target::to_string),
            DeadEnd::Missing => self.not_found_url.as_ref().map(Target::to_string),
            DeadEnd::Gone => self.gone_url.as_ref().map(Target::to_string),
            DeadEnd::Unavailable | DeadEnd::Scanning(_) => None,
        };
        match elsewhere {
            Some(url) => (StatusCode::FOUND, [(LOCATION, &*url), (CACHE_CONTROL, "no-store")])
                .into_response(),
            None => end.show(&request.headers),
        }
    }
}

impl DeadEnd {
    /// A page for a browser, and a problem for a program.
    fn show(self, request: &HeaderMap) -> Response {
        let (heading, problem) = self.describe();
        let accepted = request.get(ACCEPT).and_then(|accept| accept.to_str().ok());
        if !accepted.is_some_and(|types| types.contains("text/html")) {
            return problem.into_response();
        }
        let page =
            DeadEndPage { status: problem.status().as_u16(), heading, detail: &problem.detail };
        problem.dress(html(&page))
    }

    fn describe(self) -> (&'static str, Problem) {
        match self {
            Self::Missing => (
                "There is no link here",
                Problem::new(
                    Kind::NotFound,
                    "Check the address for a typo. Capital letters can matter.",
                ),
            ),
            Self::Gone => (
                "This link has ended",
                Problem::new(
                    Kind::Gone,
                    "It expired or was taken down. Whoever gave it to you may have a new one.",
                ),
            ),
            Self::Unavailable => (
                "Please try again",
                Problem::new(
                    Kind::Unavailable,
                    "This link cannot be looked up just now. Try again in a moment.",
                ),
            ),
            Self::Scanning(wait) => (
                "Please slow down",
                Problem::new(
                    Kind::RateLimited,
                    "Too many unknown links were tried from your address. Wait a moment.",
                )
                .retry_after(wait),
            ),
        }
    }
}

pub(crate) fn preview(code: &Code, target: &Target) -> Response {
    let page = PreviewPage { code, heading: "This link leads to", target };
    ([(CACHE_CONTROL, "no-store")], html(&page)).into_response()
}

fn html(page: &impl Template) -> impl IntoResponse {
    ([(CONTENT_SECURITY_POLICY, POLICY)], Html(page.render().unwrap_or_default()))
}

/// Crawlers may follow links, as that is how a target gets the credit for them.
pub(crate) async fn robots() -> &'static str {
    "User-agent: *\nDisallow: /v1/\n"
}

pub(crate) async fn icon() -> impl IntoResponse {
    (StatusCode::NO_CONTENT, [(CACHE_CONTROL, "max-age=86400")])
}
