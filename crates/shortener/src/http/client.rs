//! Reads who is calling from a request.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::FromRequestParts,
    http::{
        HeaderMap, HeaderValue,
        header::{AUTHORIZATION, HOST, ORIGIN},
        request::Parts,
        uri::Authority,
    },
};
use linklet_core::Secret;
use linklet_serve::{Peer, Problem, Proxies};

use super::{Api, Result};
use crate::{access::Client, failure::Failure};

impl FromRequestParts<Arc<Api>> for Client {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self> {
        let secret = request.headers.get(AUTHORIZATION).map(bearer).transpose()?;
        if secret.is_none()
            && !request.method.is_safe()
            && api.is_from_foreign_page(&request.headers)
        {
            let why = "A page of another site may not write without a key, unless its origin is in LINKLET_CORS_ORIGINS.";
            return Err(Failure::Forbidden(why).into());
        }
        Ok(api.client(request, secret).await?)
    }
}

impl Api {
    pub(super) async fn client(
        &self,
        request: &Parts,
        secret: Option<Secret>,
    ) -> Result<Client, Failure> {
        let (peer, headers) = (Peer::of(&request.extensions), &request.headers);
        let address = self.proxies.client(peer, headers);
        // A proxy on this machine makes every peer loopback, and DNS rebinding every browser.
        let is_local = peer.0.is_loopback()
            && self.public_url.is_loopback()
            && headers.get(HOST).is_some_and(names_loopback)
            && !Proxies::was_forwarded(headers);
        Ok(Client { caller: self.shortener.identify(secret, address).await?, address, is_local })
    }

    /// Any page can make its visitor's browser post a form, and the body may well be JSON.
    fn is_from_foreign_page(&self, headers: &HeaderMap) -> bool {
        let Some(origin) = headers.get(ORIGIN) else { return false };
        let origin_host = origin.to_str().ok().and_then(|origin| Some(origin.split_once("://")?.1));
        let is_own = origin_host
            .is_some_and(|host| headers.get(HOST).is_some_and(|own| own == host))
            || *origin == self.public_url.origin();
        !is_own && !self.cors_origins.iter().any(|allowed| allowed == origin || allowed == "*")
    }
}

fn bearer(header: &HeaderValue) -> Result<Secret, Failure> {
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
