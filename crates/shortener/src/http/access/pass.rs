//! The steps by which a browser gets a pass, and goes back to its link.
//!
//! A session works on the public URL's host alone. So for another domain there are three steps: that domain sets a
//! cookie, the public URL's host issues a ticket for whoever has the cookie, and the domain trades it for the pass.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, request::Parts},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::get,
};
use linklet_app::Failure;
use linklet_core::{
    Digest, Host, Seed,
    access::{Pass, PassIssuer, PendingVisit, Ticket},
};

use super::{
    sign_in::{self, ATTEMPT_LIFETIME, STALE, parameter},
    stop::{Stop, Words},
};
use crate::http::{
    api::{Api, Shared},
    cookies::SESSION,
};

/// What each step is told in its query.
struct Step {
    issuer: PassIssuer,
    /// `None` is the default domain.
    domain: Option<Host>,
    visit: PendingVisit,
    /// These two again, for the next step.
    query: String,
}

const NOT_OPENED: Words =
    ["This link did not open", "See the links that you can open", "directory"];
const NO_SIGN_IN: Stop = Stop(
    StatusCode::SERVICE_UNAVAILABLE,
    "It needs a sign-in, and this service has none just now. Tell its operator.",
);
const NOT_A_STEP: Stop =
    Stop(StatusCode::BAD_REQUEST, "This address is old or incomplete. Open the link itself again.");
const TOO_LONG: Stop = Stop(
    StatusCode::URI_TOO_LONG,
    "Its address is too long to be kept while you sign in. Sign in first, and then open it again.",
);
/// It waits in a cookie during a sign-in, and browsers keep 4,096 bytes of one.
const MAX_PATH_BYTES: usize = 2500;

pub(crate) fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route(
            PassIssuer::START,
            get(async |State(api): Shared, it: Parts| {
                api.or_page(NOT_OPENED, start(&api, &it).await)
            }),
        )
        .route(
            PassIssuer::ISSUE,
            get(async |State(api): Shared, it: Parts| {
                api.or_page(NOT_OPENED, issue(&api, &it).await)
            }),
        )
        .route(
            PassIssuer::ACCEPT,
            get(async |State(api): Shared, it: Parts| {
                api.or_page(NOT_OPENED, accept(&api, &it).await)
            }),
        )
}

async fn start(api: &Api, request: &Parts) -> Result<Response, Stop> {
    let (step, secret) = (Step::of(api, request).await?, Seed::new(&mut rand::rng()).0.to_string());
    let state = state_of(&secret);
    let cookie = api.set_cookie(&state_cookie(state), &secret, ATTEMPT_LIFETIME);
    let next = format!("{}{}?{}&state={state}", api.public_url, PassIssuer::ISSUE, step.query);
    Ok(([cookie], Redirect::to(&next)).into_response())
}

async fn issue(api: &Api, request: &Parts) -> Result<Response, Stop> {
    let step = Step::of(api, request).await?;
    let state = parameter(request, "state").and_then(|it| it.parse::<Digest>().ok());
    if state.is_some() != step.domain.is_some() {
        return Err(NOT_A_STEP);
    }
    let pass = match pass_for(api, request, &step.visit).await {
        Err(Failure::SessionEnded) if step.visit.path.len() > MAX_PATH_BYTES => {
            return Err(TOO_LONG);
        }
        Err(Failure::SessionEnded) => {
            let again =
                state.map_or(step.query.clone(), |state| format!("{}&state={state}", step.query));
            return sign_in::start(api, request, &again).await;
        }
        pass => pass?,
    };
    let Some(state) = state else { return Ok(step.go_back(api, &pass, None)) };
    let (domain, query) = (step.domain.as_ref(), &step.query);
    let ticket = step.issuer.sign(domain, &Ticket { pass, state });
    Ok(Redirect::to(&format!(
        "{}{}?{query}&ticket={ticket}",
        step.issuer.base_of(domain),
        PassIssuer::ACCEPT
    ))
    .into_response())
}

async fn accept(api: &Api, request: &Parts) -> Result<Response, Stop> {
    let step = Step::of(api, request).await?;
    let ticket = parameter(request, "ticket")
        .and_then(|it| step.issuer.verify(step.domain.as_ref(), it.as_bytes()));
    let Ticket { pass, state } = ticket.ok_or(NOT_A_STEP)?;
    let name = state_cookie(state);
    if api.cookie(&request.headers, &name).is_none_or(|secret| state_of(&secret) != state) {
        return Err(STALE);
    }
    Ok(step.go_back(api, &pass, Some(&name)))
}

async fn pass_for(api: &Api, request: &Parts, visit: &PendingVisit) -> Result<Pass, Failure> {
    let session = api.cookie(&request.headers, SESSION).ok_or(Failure::SessionEnded)?;
    let principal =
        api.app.access.identify_session((*session).into(), None, api.address(request)).await?;
    api.app.access.issue_pass(&api.caller_as(request, principal).0, visit.team)
}

impl Step {
    async fn of(api: &Api, request: &Parts) -> Result<Self, Stop> {
        let known = api.app.domains.current().await?;
        // Another shortener may have drawn the first key a moment ago.
        let all = if known.passes.is_some() { known } else { api.app.domains.latest().await? };
        let issuer = all.passes.clone().filter(|_| api.provider.is_some()).ok_or(NO_SIGN_IN)?;
        let domain = parameter(request, "domain")
            .map(|it| Host::of_authority(&it).ok_or(NOT_A_STEP))
            .transpose()?;
        let signed = parameter(request, "visit").ok_or(NOT_A_STEP)?;
        let visit = issuer.verify(domain.as_ref(), signed.as_bytes()).ok_or(NOT_A_STEP)?;
        // The domain may have been removed since, or be so new that only the store knows it.
        if let Some(host) = domain.as_ref().filter(|it| !all.has(it))
            && !api.app.domains.latest().await?.has(host)
        {
            return Err(NOT_A_STEP);
        }
        let query = domain
            .iter()
            .map(|host| format!("domain={host}&"))
            .chain([format!("visit={signed}")])
            .collect();
        Ok(Self { issuer, domain, visit, query })
    }

    /// To the link, with the pass as a cookie, and without the cookie `used`.
    fn go_back(&self, api: &Api, pass: &Pass, used: Option<&str>) -> Response {
        let domain = self.domain.as_ref();
        let cookie = api.set_cookie(
            Pass::COOKIE,
            &self.issuer.sign(domain, pass),
            pass.time_left(api.app.now()),
        );
        let cookies =
            [cookie].into_iter().chain(used.map(|name| api.set_cookie(name, "", Duration::ZERO)));
        (AppendHeaders(cookies), Redirect::to(&(self.issuer.base_of(domain) + &self.visit.path)))
            .into_response()
    }
}

fn state_of(secret: &str) -> Digest {
    Digest::of(&[secret.as_bytes()])
}

/// Each way has its own, so that two tabs can fetch a pass at once.
fn state_cookie(state: Digest) -> String {
    format!("linklet-state-{state:.8}")
}
