//! Reads who is calling from a request.

use std::{
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::FromRequestParts,
    http::{
        HeaderMap, HeaderValue, Version,
        header::{AUTHORIZATION, HOST, ORIGIN, USER_AGENT},
        request::Parts,
        uri::Authority,
    },
};
use linklet_app::{Context, Failure, Principal};
use linklet_core::{ClientAddress, Owner, access::Secret, event::Via};
use linklet_serve::{Peer, Proxies};
use percent_encoding::percent_decode;

use super::{
    api::Api,
    budget::Allotment,
    cookies::SESSION,
    params::optional,
    problem::{Refusal, Result},
    trace::Trace,
};

/// The team for which someone who is signed in makes and lists links, percent-encoded.
const OWNER: &str = "linklet-owner";

const STILL_VALID: Duration = Duration::from_millis(250);

pub(crate) struct Caller(pub(crate) Context, pub(crate) Arc<Trace>);

impl FromRequestParts<Arc<Api>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self> {
        let caller = Self::identify(request, api).await?;
        if let Some(allotment) = Allotment::of(&request.extensions) {
            allotment.take(caller.0.party()).await?;
            api.check_caller_again(request).await?;
        }
        Ok(caller)
    }
}

impl Caller {
    async fn identify(request: &Parts, api: &Api) -> Result<Self> {
        let secret = request.headers.get(AUTHORIZATION).map(bearer).transpose()?;
        let session = api.cookie(&request.headers, SESSION).filter(|_| api.provider.is_some());
        let is_foreign_write =
            !request.method.is_safe() && api.is_from_foreign_page(&request.headers);
        let is_allowed = |origin| api.cors_origins.iter().any(|it| it == origin || it == "*");
        match (secret, session) {
            (Some(secret), _) => Ok(api.caller(request, Some(secret)).await?),
            (None, Some(_))
                if !request.method.is_safe() && !api.takes_session_from(&request.headers) =>
            {
                Err(Failure::Forbidden("A page of another site may not write with your session.")
                    .into())
            }
            (None, Some(session)) => {
                let (acts_for, from) = (acts_for(&request.headers)?, api.address(request));
                let principal =
                    api.app.access.identify_session((*session).into(), acts_for, from).await?;
                Ok(api.caller_as(request, principal))
            }
            // A tab that was signed in must not go on as nobody.
            (None, None) if request.headers.contains_key(OWNER) => {
                Err(Failure::SessionEnded.into())
            }
            (None, None)
                if is_foreign_write && !request.headers.get(ORIGIN).is_some_and(is_allowed) =>
            {
                let why = "A page of another site may not write without a key, unless its origin is in LINKLET_CORS_ORIGINS.";
                Err(Failure::Forbidden(why).into())
            }
            (None, None) => Ok(api.caller(request, None).await?),
        }
    }
}

impl Api {
    /// It takes no notice of a session.
    pub(crate) async fn caller(
        &self,
        request: &Parts,
        secret: Option<Secret>,
    ) -> Result<Caller, Failure> {
        Ok(self.caller_as(request, self.app.access.identify(secret, self.address(request)).await?))
    }

    /// A request may wait 20 s for its turn or its body, and its sender's earlier rights must not outlast that.
    pub(crate) async fn check_caller_again(&self, request: &Parts) -> Result<()> {
        let trace = Trace::of(&request.extensions);
        let Some((before, _)) = trace.caller.get().filter(|(_, at)| at.elapsed() > STILL_VALID)
        else {
            return Ok(());
        };
        // Boxed, so that the common request does not carry the space for this.
        let Caller(now, _) = Box::pin(Caller::identify(request, self)).await?;
        let changed = Failure::Forbidden(
            "Your rights changed while this request was being sent. Send it again.",
        );
        if now.has_rights_of(before) { Ok(()) } else { Err(changed.into()) }
    }

    /// Browsers name the origin of every write, and the cookie is for the public URL alone.
    pub(crate) fn takes_session_from(&self, headers: &HeaderMap) -> bool {
        headers.get(ORIGIN).is_none_or(|origin| *origin == self.public_url.origin())
    }

    pub(crate) fn address(&self, request: &Parts) -> ClientAddress {
        self.proxies.client(Peer::of(&request.extensions), &request.headers)
    }

    pub(crate) fn caller_as(&self, request: &Parts, principal: Principal) -> Caller {
        let (peer, headers) = (Peer::of(&request.extensions), &request.headers);
        // A proxy on this machine makes every peer loopback, and DNS rebinding every browser. A proxy that
        // adds no header shows only by speaking HTTP/1.0, or by the page that a browser came from.
        let is_listed = |origin| self.cors_origins.contains(origin);
        let is_local = peer.0.is_loopback()
            && self.public_url.is_loopback()
            && headers.get(HOST).is_some_and(names_loopback)
            && !Proxies::was_forwarded(headers)
            && request.version != Version::HTTP_10
            && (!self.is_from_foreign_page(headers) || headers.get(ORIGIN).is_some_and(is_listed));
        let (address, trace) = (self.address(request), Trace::of(&request.extensions));
        let via =
            if headers.get(USER_AGENT).is_some_and(|it| it.as_bytes().starts_with(b"linklet/")) {
                Via::CommandLine
            } else if headers.contains_key(ORIGIN) && !self.is_from_foreign_page(headers) {
                Via::Page
            } else {
                Via::Api
            };
        let cx = Context {
            request_id: trace.id.clone(),
            principal,
            address,
            is_local,
            via,
            edit_id: None,
        };
        let _ = trace.caller.set((cx.clone(), Instant::now()));
        Caller(cx, trace)
    }

    /// Any page can make its visitor's browser post a form, and the body may well be JSON.
    fn is_from_foreign_page(&self, headers: &HeaderMap) -> bool {
        let Some(origin) = headers.get(ORIGIN) else { return false };
        let origin_host = origin.to_str().ok().and_then(|origin| Some(origin.split_once("://")?.1));
        let is_own = origin_host
            .is_some_and(|host| headers.get(HOST).is_some_and(|own| own == host))
            || *origin == self.public_url.origin();
        !is_own
    }
}

fn acts_for(headers: &HeaderMap) -> Result<Option<Owner>, Failure> {
    let owner = headers.get(OWNER).map(|it| percent_decode(it.as_bytes()).decode_utf8_lossy());
    optional(owner, "Linklet-Owner")
}

pub(crate) fn bearer(header: &HeaderValue) -> Result<Secret, Failure> {
    match header.to_str().ok().and_then(|header| header.split_once(' ')) {
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => Ok(secret.into()),
        _ => Err(Failure::InvalidKey),
    }
}

fn names_loopback(host: &HeaderValue) -> bool {
    Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}
