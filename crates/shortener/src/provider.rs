//! Talks to the OpenID Connect provider, by the code flow with PKCE.
//!
//! It is asked only while someone signs in, so its being down stops nothing else. Its keys are
//! fetched for each sign-in, so their rotation needs no care.

use std::{collections::HashMap, io, time::Duration};

use anyhow::{Context, anyhow, ensure};
use axum::body::{Body, to_bytes};
use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use linklet_core::{Digest, Seed, access::Profile};
use linklet_setup::SignInSettings;
use openidconnect::{
    AdditionalClaims, AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret,
    CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken,
    IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    RequestTokenError, Scope, TokenResponse, UserInfoClaims,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
        CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

pub(crate) struct Provider {
    settings: SignInSettings,
    redirect_uri: RedirectUrl,
    http: reqwest::Client,
    calls: Semaphore,
}

/// One attempt to sign in. The browser keeps the seed in a cookie, so any shortener can finish it.
#[derive(Clone, Copy)]
pub(crate) struct SignIn(pub(crate) Seed);

/// Each cause is for the log.
pub(crate) enum NotSignedIn {
    ProviderFailed(anyhow::Error),
    /// The code or the token is not what it should be.
    Invalid(anyhow::Error),
    NotAllowed,
}

/// Every claim that the standard does not name.
#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    all: HashMap<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type Token = IdToken<
    OtherClaims,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm,
>;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;
const CALLS_AT_ONCE: usize = 128;
const MAX_GROUPS: usize = 2000;
const MAX_NAME_CHARS: usize = 256;

impl SignIn {
    pub(crate) fn state(self) -> String {
        self.part("state").to_string()
    }

    fn nonce(self) -> Nonce {
        Nonce::new(self.part("nonce").to_string())
    }

    fn verifier(self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.part("verifier").to_string())
    }

    fn part(self, name: &str) -> Digest {
        self.0.derive(name, 0).0
    }
}

impl Provider {
    pub(crate) fn new(settings: SignInSettings, redirect_uri: String) -> anyhow::Result<Self> {
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        Ok(Self {
            settings,
            redirect_uri: RedirectUrl::new(redirect_uri)?,
            http: http.timeout(TIME_LIMIT).build()?,
            calls: Semaphore::new(CALLS_AT_ONCE),
        })
    }

    /// Where to send the browser.
    pub(crate) async fn sign_in_url(&self, attempt: SignIn) -> Result<String, NotSignedIn> {
        let (client, _) = self.discover().await.map_err(NotSignedIn::ProviderFailed)?;
        let (state, nonce) = (move || CsrfToken::new(attempt.state()), move || attempt.nonce());
        let (url, ..) = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, state, nonce)
            .add_scopes(self.settings.scopes.iter().cloned().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&attempt.verifier()))
            .url();
        Ok(url.into())
    }

    /// Trades the code that the browser came back with for who they are.
    pub(crate) async fn finish(
        &self,
        attempt: SignIn,
        code: String,
    ) -> Result<Profile, NotSignedIn> {
        use NotSignedIn::{Invalid, ProviderFailed};
        let (client, algorithms) = self.discover().await.map_err(ProviderFailed)?;
        let trade = client
            .exchange_code(AuthorizationCode::new(code))
            .map_err(|it| ProviderFailed(it.into()))?;
        let answer = trade.set_pkce_verifier(attempt.verifier()).request_async(self).await;
        let answer = answer.map_err(|error| match error {
            RequestTokenError::ServerResponse(refusal) => Invalid(anyhow!("{refusal}")),
            error => ProviderFailed(error.into()),
        })?;
        let token = answer.id_token().context("the provider sent no ID token").map_err(Invalid)?;
        let token: Token = token.to_string().parse().map_err(|it| Invalid(anyhow!("{it}")))?;
        let verifier = client.id_token_verifier().set_allowed_algs(algorithms);
        let verified =
            token.claims(&verifier, &attempt.nonce()).map_err(|it| Invalid(it.into()))?;

        let mut claims = vec![json!(verified)];
        // By the standard, a provider may keep all but `sub` for this second request.
        if self.groups(&claims[0]).is_none() || claims[0].get("name").is_none() {
            let subject = Some(verified.subject().clone());
            if let Ok(request) = client.user_info(answer.access_token().clone(), subject) {
                let more: Result<UserInfoClaims<OtherClaims, CoreGenderClaim>, _> =
                    request.request_async(self).await;
                claims.push(json!(more.map_err(|it| ProviderFailed(it.into()))?));
            }
        }
        let profile = self.profile(verified.subject(), &claims).map_err(ProviderFailed)?;
        let is_admin =
            self.settings.admin_group.as_ref().is_some_and(|it| profile.groups.contains(it));
        let is_allowed =
            is_admin || self.settings.admission.admits(&profile, claims[0]["hd"].as_str());
        is_allowed.then_some(profile).ok_or(NotSignedIn::NotAllowed)
    }

    /// Each claim comes from the first of `sources` that has it.
    fn profile(&self, subject: &str, sources: &[Value]) -> anyhow::Result<Profile> {
        let text = |claims: &Value, name: &str| {
            let letters = claims[name].as_str()?.trim().chars().filter(|it| !it.is_control());
            Some(letters.take(MAX_NAME_CHARS).collect::<String>()).filter(|it| !it.is_empty())
        };
        let first = |name| sources.iter().find_map(|claims| text(claims, name));
        let groups = sources.iter().find_map(|claims| self.groups(claims)).unwrap_or_default();
        ensure!(
            groups.len() <= MAX_GROUPS,
            "the provider names over {MAX_GROUPS} groups for one person"
        );
        let with_email = sources.iter().find(|claims| text(claims, "email").is_some());
        Ok(Profile {
            issuer: self.settings.issuer.clone(),
            subject: subject.into(),
            name: first("name").or_else(|| first("preferred_username")),
            email: first("email"),
            email_verified: with_email.is_some_and(|claims| claims["email_verified"] == true),
            groups,
        })
    }

    /// The claim is found by its whole name, or else by a path such as `realm_access.roles`.
    fn groups(&self, claims: &Value) -> Option<Vec<String>> {
        let name = &self.settings.groups_claim;
        let nested = || name.split('.').try_fold(claims, |claims, part| claims.get(part));
        match claims.get(name).or_else(nested)? {
            Value::Array(all) => {
                Some(all.iter().filter_map(Value::as_str).map(String::from).collect())
            }
            one => Some(vec![one.as_str()?.into()]),
        }
    }

    /// The provider's endpoints and keys as they are now, and the algorithms that it signs with.
    async fn discover(&self) -> anyhow::Result<(Client, Vec<CoreJwsSigningAlgorithm>)> {
        let SignInSettings { issuer, client_id, client_secret, .. } = &self.settings;
        let found =
            CoreProviderMetadata::discover_async(IssuerUrl::new(issuer.clone())?, self).await?;
        let mut algorithms = found.id_token_signing_alg_values_supported().clone();
        algorithms.retain(|it| *it != CoreJwsSigningAlgorithm::None);
        let methods = found.token_endpoint_auth_methods_supported();
        let takes_basic =
            methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let secret = client_secret.as_ref().map(|it| ClientSecret::new(it.reveal().into()));
        let client =
            CoreClient::from_provider_metadata(found, ClientId::new(client_id.clone()), secret)
                .set_redirect_uri(self.redirect_uri.clone())
                .set_auth_type(if takes_basic {
                    AuthType::BasicAuth
                } else {
                    AuthType::RequestBody
                });
        Ok((client, algorithms))
    }

    /// Whether the provider answers, and is the issuer that the settings name.
    pub(crate) async fn check(&self) -> anyhow::Result<()> {
        self.discover().await.map(drop)
    }
}

impl<'a> AsyncHttpClient<'a> for Provider {
    type Error = io::Error;
    type Future = BoxFuture<'a, io::Result<HttpResponse>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        let call = async move {
            let _turn =
                self.calls.try_acquire().context("too many people are signing in at once")?;
            let answer = self.http.execute(request.try_into()?).await?;
            let (head, body) = axum::http::Response::from(answer).into_parts();
            let body = to_bytes(Body::new(body), MAX_ANSWER_BYTES).await?;
            anyhow::Ok(HttpResponse::from_parts(head, body.into()))
        };
        call.map_err(|error| io::Error::other(format!("{error:#}"))).boxed()
    }
}
