//! An OpenID Connect provider that says whatever a test wants, wrong things too. The browser tests
//! use a certified one.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use aws_lc_rs::{
    digest::{SHA256, digest},
    signature::{Ed25519KeyPair, KeyPair},
};
use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinHandle};

use crate::{Answer, Call, Certificate, Service, unique_name};

pub struct Provider {
    pub issuer: String,
    state: Arc<Mutex<State>>,
    server: JoinHandle<()>,
}

#[derive(Default)]
struct State {
    /// The seed of the key that it publishes.
    key: u8,
    /// For each code that is yet to be used, its PKCE challenge and its ID token.
    codes: HashMap<String, (String, String)>,
    /// By the access token, which is the code.
    userinfo: HashMap<String, Value>,
}

/// A browser that has been to the provider, and is on its way back.
pub struct Visit {
    pub code: String,
    pub state: String,
    pub cookie: String,
}

const CLIENT_ID: &str = "linklet";

impl Provider {
    pub async fn start() -> Self {
        Self::start_with(None).await
    }

    pub async fn start_with(tls: Option<&Certificate>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, state) = (listener.local_addr().unwrap(), Arc::<Mutex<State>>::default());
        let issuer = match tls {
            Some(tls) => format!("https://127.0.0.1:{}", tls.in_front_of(address.port()).await),
            None => format!("http://{address}"),
        };
        let description = json!({
            "issuer": issuer,
            "authorization_endpoint": format!("{issuer}/authorize"),
            "token_endpoint": format!("{issuer}/token"),
            "jwks_uri": format!("{issuer}/keys"),
            "userinfo_endpoint": format!("{issuer}/userinfo"),
            "scopes_supported": ["openid", "profile", "email", "groups"],
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["EdDSA", "none"],
        });
        let [for_keys, for_tokens, for_userinfo] = [(); 3].map(|()| state.clone());
        let routes = Router::new()
            .route("/.well-known/openid-configuration", get(async move || Json(description)))
            .route("/keys", get(async move || Json(for_keys.lock().public_keys())))
            .route(
                "/userinfo",
                get(async move |headers: HeaderMap| for_userinfo.lock().userinfo(&headers)),
            )
            .route(
                "/token",
                post(async move |form: String| for_tokens.lock().trade(&pairs(&form))),
            );
        let server = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self { issuer, state, server }
    }

    /// Members of the group `admins` are admins.
    pub fn settings(&self) -> Vec<(&str, &str)> {
        vec![
            ("OIDC_ISSUER", &self.issuer),
            ("OIDC_CLIENT_ID", CLIENT_ID),
            ("OIDC_CLIENT_SECRET", "the-client-secret"),
            ("OIDC_ADMIN_GROUP", "admins"),
        ]
    }

    pub fn rotate_key(&self) {
        self.state.lock().key += 1;
    }

    pub fn stop(&self) {
        self.server.abort();
    }

    /// Starts at `path` and signs in. `claims` are laid over those of a right token, except
    /// `signedBy`, which is `"nobody"` or `"a stranger"`, and `userinfo`, which is that answer, or the
    /// status with which it fails.
    pub async fn visit(&self, shortener: &Service, path: &str, claims: Value) -> Visit {
        let start = shortener.get(path).await.expect(303);
        let asked = pairs(start.location().split_once('?').unwrap().1);
        assert_eq!((&*asked["response_type"], &*asked["code_challenge_method"]), ("code", "S256"));
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let mut all = json!({ "iss": self.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 300, "nonce": asked["nonce"] });
        all.as_object_mut().unwrap().extend(claims.as_object().unwrap().clone());

        let (mut state, code) = (self.state.lock(), unique_name());
        let userinfo = all.as_object_mut().unwrap().remove("userinfo");
        state.userinfo.insert(code.clone(), userinfo.unwrap_or(json!({ "sub": all["sub"] })));
        let signed = |algorithm| {
            let header = json!({ "alg": algorithm, "kid": state.key.to_string() });
            [&header, &all].map(|part| BASE64.encode(part.to_string())).join(".")
        };
        let token = match all["signedBy"].as_str() {
            Some("nobody") => format!("{}.", signed("none")),
            signer => {
                let (key, text) =
                    (key_pair(signer.map_or(state.key, |_| u8::MAX)), signed("EdDSA"));
                format!("{text}.{}", BASE64.encode(key.sign(text.as_bytes())))
            }
        };
        state.codes.insert(code.clone(), (asked["code_challenge"].clone(), token));
        Visit { code, state: asked["state"].clone(), cookie: start.cookie() }
    }

    /// Gives the header `Cookie` of the new session.
    pub async fn sign_in(&self, shortener: &Service, claims: Value) -> String {
        self.visit(shortener, "/-/sign-in", claims)
            .await
            .return_to(shortener)
            .await
            .expect(303)
            .cookie()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Visit {
    pub fn return_to(&self, shortener: &Service) -> Call {
        let call = shortener.get("/-/sign-in/callback").header("cookie", &self.cookie);
        call.query("code", &self.code).query("state", &self.state)
    }
}

impl Answer {
    /// The first cookie that it sets, as a browser would send it back.
    pub fn cookie(&self) -> String {
        self.header("set-cookie").split(';').next().unwrap().into()
    }
}

impl State {
    fn public_keys(&self) -> Value {
        let x = BASE64.encode(key_pair(self.key).public_key());
        json!({ "keys": [{ "kty": "OKP", "crv": "Ed25519", "use": "sig", "kid": self.key.to_string(), "x": x }] })
    }

    fn userinfo(&self, headers: &HeaderMap) -> (StatusCode, Json<Value>) {
        let token = headers["authorization"].to_str().unwrap().strip_prefix("Bearer ").unwrap();
        let answer = self.userinfo[token].clone();
        (StatusCode::from_u16(answer.as_u64().unwrap_or(200) as u16).unwrap(), Json(answer))
    }

    fn trade(&mut self, form: &HashMap<String, String>) -> (StatusCode, Json<Value>) {
        let proof = BASE64.encode(digest(&SHA256, form["code_verifier"].as_bytes()));
        match self.codes.remove(&form["code"]) {
            Some((challenge, token)) if challenge == proof => (
                StatusCode::OK,
                Json(
                    json!({ "access_token": form["code"], "token_type": "Bearer", "id_token": token }),
                ),
            ),
            _ => (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" }))),
        }
    }
}

fn key_pair(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

fn pairs(text: &str) -> HashMap<String, String> {
    form_urlencoded::parse(text.as_bytes()).into_owned().collect()
}
