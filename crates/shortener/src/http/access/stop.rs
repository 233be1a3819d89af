//! The page at which a browser's way through signing in ends, if it goes wrong.

use axum::{
    Extension,
    http::{StatusCode, header::CONTENT_SECURITY_POLICY},
    response::{Html, IntoResponse, Response},
};
use linklet_app::Failure;
use linklet_serve::{Kind, Problem};

use crate::http::{api::Api, page, problem::Result};

/// Its text is never the provider's or the visitor's.
pub(super) struct Stop(pub(super) StatusCode, pub(super) &'static str);

/// The page's heading, its button, and the screen to which that leads.
pub(super) type Words = [&'static str; 3];

impl Api {
    pub(super) fn or_page(
        &self,
        [heading, button, screen]: Words,
        outcome: Result<Response, Stop>,
    ) -> Result<Response> {
        outcome.or_else(|Stop(status, why)| {
            let Html(page) = page::html("stopped.html", &self.public_url);
            let blanks = [
                ("%HEADING%", heading),
                ("%WHY%", why),
                ("%BUTTON%", button),
                ("%SCREEN%", screen),
            ];
            let page =
                blanks.into_iter().fold(page, |page, (blank, text)| page.replace(blank, text));
            // For the log.
            let problem = Extension(Problem::new(Kind::Forbidden, why));
            Ok((status, [(CONTENT_SECURITY_POLICY, page::POLICY)], problem, Html(page))
                .into_response())
        })
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Forbidden(why) => Self(StatusCode::FORBIDDEN, why),
            Failure::RateLimited { .. } => Self(
                StatusCode::TOO_MANY_REQUESTS,
                "There were too many tries from your address. Wait a minute.",
            ),
            _ => Self(
                StatusCode::SERVICE_UNAVAILABLE,
                "The service's database is out of reach just now.",
            ),
        }
    }
}
