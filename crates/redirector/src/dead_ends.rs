//! The ways in which a visit ends without its link, and where the visitor goes then.

use std::time::Duration;

use axum::{
    http::{
        StatusCode,
        header::{CACHE_CONTROL, LOCATION},
    },
    response::{IntoResponse, Response},
};
use linklet_core::{
    MAX_LOCATION_BYTES, Unfit,
    domains::{Domain, Fallbacks},
    links::TeamId,
};
use linklet_serve::{Kind, Problem};

use crate::{
    languages::Words,
    pages::{Site, is_for_a_browser},
};

/// The operator's own pages, which stand in for ours.
pub(crate) struct OwnPages {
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

impl OwnPages {
    /// Whether the operator has given this very domain a page for unknown names.
    pub(crate) fn has_own_not_found_url(&self, domain: Option<&Domain>) -> bool {
        domain.map_or(&self.fallbacks, |it| &it.fallbacks).not_found_url.is_some()
    }

    pub(crate) fn show(
        &self,
        end: DeadEnd,
        site: &Site,
        domain: Option<&Domain>,
        is_blocked: impl Fn(&str) -> bool,
    ) -> Response {
        let head = site.head;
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
                    Some(Err(unfit)) => return DeadEnd::from(unfit).show(site),
                    filled => filled.and_then(Result::ok),
                }
            }
            DeadEnd::Gone => gone_url.as_ref().map(|url| url.as_str().into()),
            _ => None,
        };
        match elsewhere.filter(|url| !is_blocked(url)) {
            Some(url) => (StatusCode::FOUND, [(LOCATION, &*url), (CACHE_CONTROL, "no-store")])
                .into_response(),
            None => end.show(site),
        }
    }
}

impl DeadEnd {
    /// A page for a browser, and a problem for a program.
    pub(crate) fn show(self, site: &Site) -> Response {
        let is_page = is_for_a_browser(site.head);
        let words = if is_page { Words::of(site.head) } else { Words::english() };
        let (kind, message) = match self {
            Self::Missing | Self::NoName => (Kind::NotFound, &words.missing),
            Self::Gone => (Kind::Gone, &words.gone),
            Self::NeedsPass(_) => (Kind::Forbidden, &words.needs_pass),
            Self::TooLong => (Kind::UrlTooLong, &words.too_long),
            Self::Unavailable => (Kind::Unavailable, &words.unavailable),
            Self::Scanning(_) => (Kind::RateLimited, &words.scanning),
            Self::Guessing(_) => (Kind::RateLimited, &words.guessing),
        };
        let mut problem = Problem::new(kind, &message.text);
        match self {
            Self::TooLong => {
                problem.detail = problem.detail.replace("{limit}", &MAX_LOCATION_BYTES.to_string())
            }
            Self::Scanning(wait) | Self::Guessing(wait) => problem = problem.retry_after(wait),
            _ => {}
        }
        if is_page { site.dead_end(&message.heading, &problem) } else { problem.into_response() }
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
