//! What a visitor sees when there is no redirect: in their language, and in the look of the domain.

use std::sync::Arc;

use askama::Template;
use axum::{
    Json,
    http::{
        StatusCode,
        header::{CACHE_CONTROL, CONTENT_LANGUAGE, CONTENT_SECURITY_POLICY, VARY},
    },
    response::{Html, IntoResponse, Response},
};
use linklet_core::{
    Host,
    domains::{AppFile, Branding, DomainList, VisitorPages},
    links::{Card, Code, Prompt},
};
use linklet_serve::{Head, Kind, Problem};

use crate::{dead_ends::DeadEnd, form, languages::Words};

/// A request, and the domain that it was sent to.
pub(crate) struct Site<'a> {
    pub(crate) head: &'a Head<'a>,
    /// `None` while they are not known.
    pub(crate) domains: Option<Arc<DomainList>>,
    /// `None` is the default domain.
    pub(crate) host: Option<&'a Host>,
}

/// What `page.html` puts around every page.
struct Frame<'a> {
    heading: &'a str,
    words: &'static Words,
    look: &'a VisitorPages,
}

#[derive(Template)]
#[template(path = "dead_end.html")]
struct DeadEndPage<'a> {
    frame: &'a Frame<'a>,
    problem: &'a Problem,
}

#[derive(Template)]
#[template(path = "preview.html")]
struct PreviewPage<'a> {
    frame: &'a Frame<'a>,
    code: &'a str,
    target: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "form.html")]
struct FormPage<'a> {
    frame: &'a Frame<'a>,
    asks_for_password: bool,
    was_wrong: bool,
    referrer: &'a str,
    nonce: String,
}

#[derive(Template)]
#[template(path = "card.html")]
struct CardPage<'a> {
    frame: &'a Frame<'a>,
    card: &'a Card,
}

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";
static PLAIN: VisitorPages =
    VisitorPages { name: None, logo: None, color: None, abuse_contact: None };

impl Site<'_> {
    pub(crate) fn dead_end(&self, heading: &str, problem: &Problem) -> Response {
        let frame = &self.frame(|_| heading);
        problem.respond_with(frame.around(&DeadEndPage { frame, problem }))
    }

    pub(crate) fn preview(&self, code: &Code, target: Option<&str>) -> Response {
        let frame = &self.frame(|words| target.map_or(&words.private.heading, |_| &words.leads_to));
        frame.around(&PreviewPage { frame, code: code.name(), target })
    }

    pub(crate) fn form(&self, prompt: Prompt, referrer: &str) -> Response {
        self.form_page(prompt == Prompt::Password, false, referrer)
    }

    pub(crate) fn wrong_password(&self, referrer: &str) -> Response {
        let why = "The password is wrong. Post it as the URL-encoded form field password.";
        let problem = Problem::new(Kind::Forbidden, why).at("password");
        match is_for_a_browser(self.head) {
            true => problem.respond_with(self.form_page(true, true, referrer)),
            false => problem.into_response(),
        }
    }

    pub(crate) fn card(&self, card: &Card) -> Response {
        let frame = &self.frame(|_| card.title.as_deref().unwrap_or_default());
        frame.around(&CardPage { frame, card })
    }

    /// Neither Apple nor Google follows a redirect to one, so no fallback stands in.
    pub(crate) fn app_file(&self, file: AppFile) -> Response {
        match self.branding().and_then(|it| it.file(file)) {
            Some(content) => ([(CACHE_CONTROL, "max-age=300")], Json(content)).into_response(),
            None if self.domains.is_none() => DeadEnd::Unavailable.show(self),
            None => DeadEnd::Missing.show(self),
        }
    }

    fn form_page(&self, asks_for_password: bool, was_wrong: bool, referrer: &str) -> Response {
        let frame = &self.frame(|words| {
            if asks_for_password { &words.needs_password } else { &words.confirm.heading }
        });
        frame.around(&FormPage {
            frame,
            asks_for_password,
            was_wrong,
            referrer,
            nonce: form::new_nonce(),
        })
    }

    fn branding(&self) -> Option<&Branding> {
        self.domains.as_ref()?.branding(self.host)
    }

    fn frame<'a>(&'a self, heading: impl FnOnce(&'a Words) -> &'a str) -> Frame<'a> {
        let (words, look) =
            (Words::of(self.head), self.branding().and_then(|it| it.visitor_pages.as_ref()));
        Frame { heading: heading(words), words, look: look.unwrap_or(&PLAIN) }
    }
}

impl Frame<'_> {
    fn around(&self, page: &impl Template) -> Response {
        let headers = [
            (CACHE_CONTROL, "no-store"),
            (CONTENT_SECURITY_POLICY, POLICY),
            (CONTENT_LANGUAGE, self.words.tag),
            (VARY, "accept-language"),
        ];
        (headers, Html(page.render().unwrap_or_default())).into_response()
    }
}

pub(crate) fn is_for_a_browser(head: &Head) -> bool {
    let accepted = head.header("accept").and_then(|accept| str::from_utf8(accept).ok());
    accepted.is_some_and(|types| types.contains("text/html"))
}

/// Crawlers may follow links, as that is how a target gets the credit for them.
pub(crate) async fn robots() -> &'static str {
    "User-agent: *\nDisallow: /v1/\n"
}

pub(crate) async fn icon() -> impl IntoResponse {
    (StatusCode::NO_CONTENT, [(CACHE_CONTROL, "max-age=86400")])
}
