//! The HTTP API of a running Linklet.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use linklet_core::{Code, PublicUrl};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode, header::RETRY_AFTER, redirect::Policy,
};
use serde_json::Value;

pub(crate) struct Api {
    client: Client,
    server: PublicUrl,
    key: Option<String>,
}

/// A rate limit that lifts sooner than this is waited out.
const LONGEST_WAIT: u64 = 10;
const WAITS: usize = 30;

impl Api {
    pub(crate) fn new(server: PublicUrl, key: Option<String>) -> Result<Self> {
        let client = Client::builder().redirect(Policy::none()).timeout(Duration::from_secs(60));
        // A machine without certificates can still talk plain HTTP.
        let client =
            if server.origin().starts_with("http:") { client.tls_certs_only([]) } else { client };
        let client = if server.is_loopback() { client.no_proxy() } else { client };
        Ok(Self { client: client.build()?, server, key })
    }

    pub(crate) fn server(&self) -> &PublicUrl {
        &self.server
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.to(method, &format!("{}{path}", self.server))
    }

    pub(crate) fn to(&self, method: Method, url: &str) -> RequestBuilder {
        self.key.iter().fold(self.client.request(method, url), RequestBuilder::bearer_auth)
    }

    /// Any answer, but a short 429.
    pub(crate) async fn exchange(&self, request: RequestBuilder) -> Result<Response> {
        let mut waits = 0;
        loop {
            let sent = request.try_clone().context("the request is not valid")?.send().await;
            let answer = sent
                .map_err(reqwest::Error::without_url)
                .with_context(|| format!("cannot reach {}", self.server))?;
            let wait =
                answer.headers().get(RETRY_AFTER).and_then(|wait| wait.to_str().ok()?.parse().ok());
            match wait.filter(|&wait| {
                answer.status() == StatusCode::TOO_MANY_REQUESTS && wait <= LONGEST_WAIT
            }) {
                Some(wait) if waits < WAITS => tokio::time::sleep(Duration::from_secs(wait)).await,
                _ => return Ok(answer),
            }
            waits += 1;
        }
    }

    /// A success, or else an error in the server's own words.
    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let answer = self.exchange(request).await?;
        let status = answer.status();
        if status.is_success() {
            return Ok(answer);
        }
        let problem: Value = answer.json().await.unwrap_or_default();
        Err(match problem["detail"].as_str() {
            Some(detail) => anyhow!(
                "{}",
                detail.replace("send it as Authorization: Bearer", "put it in LINKLET_KEY")
            ),
            None => anyhow!("{} answered {status}; is that a Linklet?", self.server),
        })
    }

    pub(crate) async fn json(&self, request: RequestBuilder) -> Result<Value> {
        self.send(request)
            .await?
            .json()
            .await
            .with_context(|| format!("{} is not a Linklet", self.server))
    }

    /// The API's path for a link that is given by its code or its short URL.
    pub(crate) async fn path_of(&self, link: &str) -> Result<String> {
        let mut code = link.to_owned();
        if link.contains("://") {
            let me = self.json(self.request(Method::GET, "/v1/me")).await?;
            let bases =
                [me["publicUrl"].as_str().unwrap_or_default().to_owned(), self.server.to_string()];
            let path = bases.iter().find_map(|base| link.strip_prefix(base)?.strip_prefix('/'));
            let path = path.with_context(|| format!("not a short URL of {}", bases[0]))?;
            code = path
                .split(['?', '#'])
                .next()
                .and_then(Code::from_visit)
                .map(|code| code.to_string())
                .unwrap_or_default();
        }
        ensure!(!code.trim_matches('.').is_empty(), "there is no code in {link:?}");
        Ok(format!("/v1/urls/{}", utf8_percent_encode(&code, NON_ALPHANUMERIC)))
    }
}
