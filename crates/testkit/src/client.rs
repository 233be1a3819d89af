//! An HTTP client that reads as a story. It never follows a redirect.

use std::time::Duration;

use reqwest::{Client, RequestBuilder, header::HeaderMap, redirect::Policy};
use serde_json::Value;

/// A request that is sent by awaiting it.
pub struct Call(RequestBuilder);

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
    /// `Null` if the body is not JSON.
    pub json: Value,
}

/// For loopback: it trusts no certificate, since loading the system's is slow.
pub fn client() -> Client {
    Client::builder()
        .redirect(Policy::none())
        .no_proxy()
        .tls_certs_only([])
        // As long as the command line and the gateway wait. A bulk edit works for 20 s and one more batch.
        .timeout(Duration::from_secs(60))
        .build()
        .unwrap()
}

/// Repeats a request after a 503, when `Retry-After` says, as the manual tells clients to. It is for
/// tests that are not about time, and for requests that may be carried out twice.
pub async fn retrying(mut send: impl AsyncFnMut() -> Answer) -> Answer {
    for _ in 0..5 {
        let answer = send().await;
        if answer.status != 503 {
            return answer;
        }
        eprintln!("Retrying after {}", answer.text());
        let seconds = answer.header("retry-after").parse().expect("a 503 has Retry-After");
        tokio::time::sleep(Duration::from_secs(seconds)).await;
    }
    send().await
}

impl Call {
    pub fn new(client: &Client, method: &str, url: &str) -> Self {
        Self(client.request(method.parse().unwrap(), url))
    }

    pub fn key(self, key: &str) -> Self {
        Self(self.0.bearer_auth(key))
    }

    /// As someone who is signed in. `cookie` is the whole header.
    pub fn session(self, cookie: &str) -> Self {
        self.header("cookie", cookie)
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value.as_bytes()))
    }

    pub fn query(self, name: &str, value: &str) -> Self {
        Self(self.0.query(&[(name, value)]))
    }

    pub fn timeout(self, limit: Duration) -> Self {
        Self(self.0.timeout(limit))
    }

    /// Sent without a content type.
    pub fn body(self, body: impl ToString) -> Self {
        Self(self.0.body(body.to_string()))
    }

    pub async fn attempt(self) -> reqwest::Result<Answer> {
        let response = self.0.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = response.bytes().await?.to_vec();
        Ok(Answer {
            status,
            headers,
            json: serde_json::from_slice(&bytes).unwrap_or_default(),
            bytes,
        })
    }
}

impl IntoFuture for Call {
    type Output = Answer;
    type IntoFuture = futures_util::future::BoxFuture<'static, Answer>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.attempt().await.unwrap() })
    }
}

impl Answer {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    /// Asserts a well-formed problem whose detail holds `words`.
    #[track_caller]
    pub fn expect_problem(self, status: u16, words: &str) -> Self {
        let answer = self.expect(status);
        assert_eq!(answer.header("content-type"), "application/problem+json");
        assert_eq!(answer.header("cache-control"), "no-store");
        assert_eq!(answer.json["status"], status);
        assert!(answer.field("type").starts_with("urn:linklet:"));
        assert!(answer.field("detail").contains(words), "{words:?} is not in {}", answer.text());
        answer
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn location(&self) -> &str {
        self.header("location")
    }

    #[track_caller]
    pub fn field(&self, name: &str) -> String {
        self.json[name]
            .as_str()
            .unwrap_or_else(|| panic!("no {name} in {}", self.text()))
            .to_owned()
    }

    pub fn items(&self) -> &[Value] {
        self.json["items"].as_array().unwrap_or_else(|| panic!("no items in {}", self.text()))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}
