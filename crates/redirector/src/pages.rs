//! What a visitor sees when there is no redirect.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{
    Json,
    http::{
        StatusCode,
        header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, LOCATION},
    },
    response::{Html, IntoResponse, Response},
};
use linklet_core::{
    MAX_LOCATION_BYTES, Unfit,
    domains::{AppFile, Domain, DomainList, Fallbacks},
    links::{Card, Code, Prompt, TeamId},
};
use linklet_serve::{Head, Kind, Problem};

/// The operator's own pages, which stand in for ours.
pub(crate) struct Pages {
    pub(crate) prefix: String,
    /// Those of the default domain.
    pub(crate) fallbacks: Fallbacks,
}

pub(crate) enum DeadEnd {
    Missing,
    /// No link can be there. On a domain that is not public, that is all that a stranger may learn.
    NoName,
    Gone,
    /// With the team that the visitor's pass lacks.
    NeedsPass(Option<TeamId>),
    TooLong,
    Unavailable,
    Scanning(Duration),
    Guessing(Duration),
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
    code: &'a str,
    heading: &'a str,
    target: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "form.html")]
struct FormPage<'a> {
    heading: &'a str,
    asks_for_password: bool,
    error: Option<&'a str>,
    referrer: &'a str,
}

#[derive(Template)]
#[template(path = "card.html")]
struct CardPage<'a> {
    heading: &'a str,
    card: &'a Card,
}

const PASSWORD_HEADING: &str = "This link needs a password";

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";

impl Pages {
    /// Whether the operator has given this very domain a page for unknown names.
    pub(crate) fn has_own_not_found_url(&self, domain: Option<&Domain>) -> bool {
        domain.map_or(&self.fallbacks, |it| &it.fallbacks).not_found_url.is_some()
    }

    pub(crate) fn show(
        &self,
        end: DeadEnd,
        head: &Head,
        domain: Option<&Domain>,
        is_blocked: impl Fn(&str) -> bool,
    ) -> Response {
        let (path, own) = (head.path, domain.map(|it| it.fallbacks.or(&self.fallbacks)));
        let Fallbacks { home_url, not_found_url, gone_url } =
            own.as_ref().unwrap_or(&self.fallbacks);
        let elsewhere = match end {
            // The public URL itself, typed without its final slash.
            DeadEnd::Missing | DeadEnd::NoName if path == self.prefix && domain.is_none() => {
                Some(format!("{path}/"))
            }
            DeadEnd::Missing | DeadEnd::NoName if path == "/" => {
                home_url.as_ref().map(|url| url.as_str().into())
            }
            DeadEnd::Missing => {
                match not_found_url.as_ref().map(|url| url.filled(path, head.query)) {
                    Some(Err(unfit)) => return DeadEnd::from(unfit).show(head),
                    filled => filled.and_then(Result::ok),
                }
            }
            DeadEnd::Gone => gone_url.as_ref().map(|url| url.as_str().into()),
            _ => None,
        };
        match elsewhere.filter(|url| !is_blocked(url)) {
            Some(url) => (StatusCode::FOUND, [(LOCATION, &*url), (CACHE_CONTROL, "no-store")])
                .into_response(),
            None => end.show(head),
        }
    }
}

impl DeadEnd {
    /// A page for a browser, and a problem for a program.
    fn show(self, head: &Head) -> Response {
        let (heading, problem) = self.describe();
        if !is_for_a_browser(head) {
            return problem.into_response();
        }
        let page =
            DeadEndPage { status: problem.status().as_u16(), heading, detail: &problem.detail };
        problem.respond_with(html(&page))
    }

    fn describe(self) -> (&'static str, Problem) {
        match self {
            Self::Missing | Self::NoName => (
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
                    "It expired, was used up or was taken down. Whoever gave it to you may have a new one.",
                ),
            ),
            Self::NeedsPass(_) => (
                "Please sign in",
                Problem::new(Kind::Forbidden, "This needs a sign-in. Open the link in a browser."),
            ),
            Self::TooLong => (
                "This address is too long",
                Problem::new(
                    Kind::UrlTooLong,
                    format!(
                        "It would lead to an address of over {MAX_LOCATION_BYTES} bytes. Shorten what follows the link."
                    ),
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
            Self::Guessing(wait) => (
                "Please slow down",
                Problem::new(
                    Kind::RateLimited,
                    "Too many wrong passwords were tried from your address. Wait a moment.",
                )
                .retry_after(wait),
            ),
        }
    }
}

impl From<Unfit> for DeadEnd {
    fn from(unfit: Unfit) -> Self {
        match unfit {
            Unfit::Climbs => Self::Missing,
            Unfit::TooLong => Self::TooLong,
        }
    }
}

pub(crate) fn preview(code: &Code, target: Option<&str>) -> Response {
    let heading = target.map_or("This link is private", |_| "This link leads to");
    let page = PreviewPage { code: code.name(), heading, target };
    ([(CACHE_CONTROL, "no-store")], html(&page)).into_response()
}

pub(crate) fn form(prompt: Prompt, referrer: &str) -> Response {
    let asks_for_password = prompt == Prompt::Password;
    let heading = if asks_for_password { PASSWORD_HEADING } else { "Open this link?" };
    let page = FormPage { heading, asks_for_password, error: None, referrer };
    ([(CACHE_CONTROL, "no-store")], html(&page)).into_response()
}

pub(crate) fn wrong_password(head: &Head, referrer: &str) -> Response {
    if !is_for_a_browser(head) {
        let why = "The password is wrong. Post it as the URL-encoded form field password.";
        return Problem::new(Kind::Forbidden, why).at("password").into_response();
    }
    let error = "That password is wrong. Capital letters matter.";
    let page = FormPage {
        heading: PASSWORD_HEADING,
        asks_for_password: true,
        error: Some(error),
        referrer,
    };
    Problem::new(Kind::Forbidden, error).respond_with(html(&page))
}

pub(crate) fn card(card: &Card) -> Response {
    let page = CardPage { heading: card.title.as_deref().unwrap_or_default(), card };
    ([(CACHE_CONTROL, "no-store")], html(&page)).into_response()
}

/// Neither Apple nor Google follows a redirect to one, so no fallback stands in.
pub(crate) fn app_file(
    file: AppFile,
    all: Option<Arc<DomainList>>,
    domain: Option<&Domain>,
    head: &Head,
) -> Response {
    let Some(all) = all else { return DeadEnd::Unavailable.show(head) };
    match domain.map_or(&all.hosts().default.branding, |it| &it.branding).file(file) {
        Some(content) => ([(CACHE_CONTROL, "max-age=300")], Json(content)).into_response(),
        None => DeadEnd::Missing.show(head),
    }
}

pub(crate) fn is_for_a_browser(head: &Head) -> bool {
    let accepted = head.header("accept").and_then(|accept| str::from_utf8(accept).ok());
    accepted.is_some_and(|types| types.contains("text/html"))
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
