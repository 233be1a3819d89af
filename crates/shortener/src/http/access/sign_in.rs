//! The three steps of a browser: to the provider, back from it, and out again.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, request::Parts},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use linklet_app::{Context, Failure};
use linklet_core::{
    Seed,
    access::{Pass, PassIssuer, Profile},
};

use super::stop::{Stop, Words};
use crate::{
    http::{
        api::{Api, Shared},
        caller::Caller,
        cookies::SESSION,
        problem::{Refusal, Result},
    },
    provider::{Admitted, NotSignedIn, Provider, SignIn},
};

pub(crate) const CALLBACK: &str = "/-/sign-in/callback";
/// How long someone may take at the provider.
pub(super) const ATTEMPT_LIFETIME: Duration = Duration::from_mins(15);
const MAX_PLACE_BYTES: usize = 500;

const NOT_SIGNED_IN: Words = ["You are not signed in", "Try again", "sign-in"];

pub(super) const STALE: Stop = Stop(
    StatusCode::BAD_REQUEST,
    "This sign-in took too long, was used already, or began in another browser.",
);

pub(crate) fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route(
            "/-/sign-in",
            get(async |State(api): Shared, it: Parts| {
                api.or_page(NOT_SIGNED_IN, start(&api, &it, "").await)
            }),
        )
        .route(
            CALLBACK,
            get(async |State(api): Shared, it: Parts| {
                api.or_page(NOT_SIGNED_IN, finish(&api, &it).await)
            }),
        )
        .route("/-/sign-out", post(sign_out))
}

/// Unless `for_pass` is empty, it is the query with which the browser goes on to fetch a pass.
pub(super) async fn start(api: &Api, request: &Parts, for_pass: &str) -> Result<Response, Stop> {
    let (provider, cx) = api.admit(request).await?;
    let attempt = SignIn(Seed::new(&mut rand::rng()));
    let url = provider.sign_in_url(attempt).await.map_err(|why| stop(&cx, why))?;
    let place = parameter(request, "returnTo").unwrap_or_default();
    let kept = format!("{}.{}.{for_pass}", attempt.0.0, hex::encode(place_on_page(&place)));
    let cookie = api.set_cookie(&attempt_cookie(&attempt.state()), &kept, ATTEMPT_LIFETIME);
    Ok(([cookie], Redirect::to(&url)).into_response())
}

async fn finish(api: &Api, request: &Parts) -> Result<Response, Stop> {
    let (provider, cx) = api.admit(request).await?;
    let state = parameter(request, "state").ok_or(STALE)?;
    let kept = api.cookie(&request.headers, &attempt_cookie(&state)).ok_or(STALE)?;
    let mut parts = kept.splitn(3, '.');
    let [seed, place, for_pass] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let attempt =
        seed.parse().map(Seed).map(SignIn).ok().filter(|it| it.state() == state).ok_or(STALE)?;
    let Some(code) = parameter(request, "code") else {
        let error = parameter(request, "error").map(|it| format!("{it:.64}"));
        let why = parameter(request, "error_description").map(|it| format!("{it:.300}"));
        tracing::info!(
            request = &*cx.request_id,
            error,
            why,
            "the provider did not sign someone in"
        );
        return Err(Stop(StatusCode::FORBIDDEN, "The provider did not sign you in."));
    };
    let admitted = provider.finish(attempt, code).await.map_err(|why| stop(&cx, why))?;
    let profile = profile_of(api, &cx, admitted).await?;
    let (session, ends_at) = api.app.access.sign_in(&cx, profile).await?;
    let cookies = [
        api.set_cookie(SESSION, session.reveal(), ends_at.since(api.app.now())),
        api.set_cookie(&attempt_cookie(&state), "", Duration::ZERO),
    ];
    let place = String::from_utf8(hex::decode(place).unwrap_or_default()).unwrap_or_default();
    let next = match for_pass {
        query if query.is_empty() || !query.bytes().all(|it| it.is_ascii_graphic()) => {
            format!("{}/-/{}", api.public_url, place_on_page(&place))
        }
        query => format!("{}{}?{query}", api.public_url, PassIssuer::ISSUE),
    };
    Ok((AppendHeaders(cookies), Redirect::to(&next)).into_response())
}

async fn profile_of(api: &Api, cx: &Context, admitted: Admitted) -> Result<Profile, Stop> {
    let Admitted { profile, without_userinfo } = admitted;
    let Some((cause, mut claims)) = without_userinfo else { return Ok(profile) };
    if let Some(earlier) = api.app.access.last_profile(&profile.id()).await? {
        let Some(completed) = claims.completed_by_earlier(earlier) else {
            let cause = cause.context("the person had groups, and the ID token names none");
            return Err(stop(cx, NotSignedIn::ProviderFailed(cause)));
        };
        claims = completed;
    }
    tracing::warn!(
        request = &*cx.request_id,
        cause = format!("{cause:#}"),
        "a sign-in goes on with the ID token alone"
    );
    Ok(claims.into_profile(&profile.issuer, &profile.subject))
}

/// A session that has ended already is no error, and its cookie goes too.
async fn sign_out(
    State(api): Shared,
    headers: HeaderMap,
    caller: Result<Caller>,
) -> Result<impl IntoResponse> {
    if !api.takes_session_from(&headers) {
        return Err(Failure::Forbidden("A page of another site may not sign you out.").into());
    }
    match caller {
        Ok(Caller(cx, _)) => api.app.access.sign_out(&cx).await?,
        Err(Refusal(problem)) if problem.status() == StatusCode::UNAUTHORIZED => {}
        Err(refusal) => return Err(refusal),
    }
    Ok((
        StatusCode::NO_CONTENT,
        AppendHeaders([SESSION, Pass::COOKIE].map(|name| api.set_cookie(name, "", Duration::ZERO))),
    ))
}

impl Api {
    async fn admit(&self, request: &Parts) -> Result<(&Provider, Context), Stop> {
        let off =
            Stop(StatusCode::NOT_FOUND, "This service has no sign-in. Ask its operator for a key.");
        let (provider, Caller(cx, _)) =
            (self.provider.as_deref().ok_or(off)?, self.caller(request, None).await?);
        self.app.access.admit_sign_in(&cx)?;
        Ok((provider, cx))
    }
}

/// Only the fragment is kept, so the place is always on the page. A path on this host would not
/// do: it could be a short link to anywhere.
fn place_on_page(wanted: &str) -> &str {
    let fragment = wanted.find('#').map_or("", |start| &wanted[start..]);
    let is_sane =
        fragment.len() <= MAX_PLACE_BYTES && fragment.bytes().all(|it| it.is_ascii_graphic());
    if is_sane { fragment } else { "" }
}

/// Each attempt has its own, so that two tabs can sign in at once.
fn attempt_cookie(state: &str) -> String {
    format!("linklet-sign-in-{state:.8}")
}

/// Providers add parameters of their own, so unknown ones pass here.
pub(super) fn parameter(request: &Parts, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(request.uri.query()?.as_bytes());
    pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
}

fn stop(cx: &Context, why: NotSignedIn) -> Stop {
    let log = |cause| {
        tracing::warn!(request = &*cx.request_id, cause = format!("{cause:#}"), "a sign-in failed")
    };
    match why {
        NotSignedIn::ProviderFailed(cause) => {
            log(cause);
            Stop(
                StatusCode::BAD_GATEWAY,
                "The sign-in provider is not answering as it should. The operator will find the cause in the log.",
            )
        }
        NotSignedIn::Invalid(cause) => {
            log(cause);
            Stop(
                StatusCode::BAD_REQUEST,
                "The provider's answer could not be verified. The operator will find the cause in the log.",
            )
        }
        NotSignedIn::NotAllowed { subject, why } => {
            tracing::info!(
                request = &*cx.request_id,
                subject,
                why,
                "LINKLET_OIDC_ALLOW does not let someone in"
            );
            Stop(StatusCode::FORBIDDEN, "Your account may not use this service. Ask its operator.")
        }
    }
}
