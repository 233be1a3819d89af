//! A browser with its cookies, behind a gateway. It never leaves the hosts of the installation.

use std::collections::BTreeMap;

use linklet_testkit::{Answer, App, Backend, Call, Provider, eventually};
use serde_json::{Value, json};

use crate::{BROWSER, with_provider};

pub(crate) struct Browser<'a> {
    app: &'a App,
    provider: &'a Provider,
    /// What the provider says of its user, if they sign in when they are asked to.
    claims: Option<Value>,
    /// By host and name.
    pub(crate) cookies: BTreeMap<(String, String), String>,
    /// Every address that it has asked for.
    pub(crate) trail: Vec<String>,
}

pub(crate) const PASS: &str = "__Host-linklet-pass";

/// With sign-in, the public URL `https://s.example`, and the domain `go.example` with this audience.
pub(crate) async fn company(backend: Backend, audience: &str) -> (App, Provider) {
    let settings =
        [("PUBLIC_URL", "https://s.example"), ("RATE_LIMIT", "off"), crate::receiver::LOOPBACK];
    let (app, provider) = with_provider(backend, &settings).await;
    for shortener in &app.shorteners {
        eventually("a key for passes", async || shortener.get("/-/pass/issue").await.status == 400)
            .await;
    }
    app.add_domain(json!({ "host": "go.example", "otherHosts": ["go"], "audience": audience }))
        .await
        .expect(201);
    for redirector in &app.redirectors {
        let visit = async || redirector.visit("x").header("host", "go.example").await;
        eventually("the domain", async || audience == "public" || visit().await.status == 302)
            .await;
    }
    (app, provider)
}

impl<'a> Browser<'a> {
    pub(crate) fn of_stranger((app, provider): &'a (App, Provider)) -> Self {
        Self { app, provider, claims: None, cookies: BTreeMap::new(), trail: Vec::new() }
    }

    pub(crate) fn of(company: &'a (App, Provider), name: &str, groups: &[&str]) -> Self {
        Self {
            claims: Some(json!({ "sub": name, "name": name, "groups": groups })),
            ..Self::of_stranger(company)
        }
    }

    /// One request, with the cookies of its host. The processes take turns.
    pub(crate) fn call(&self, method: &str, url: &str) -> Call {
        let (host, path) = host_and_path(url);
        let is_for_shortener = path == "/" || path.starts_with("/-/") || path.starts_with("/v1/");
        let services = if is_for_shortener { &self.app.shorteners } else { &self.app.redirectors };
        let own = self
            .cookies
            .iter()
            .filter(|((of, _), _)| of == host)
            .map(|((_, name), value)| format!("{name}={value}"));
        let call = services[self.trail.len() % 2]
            .call(method, path)
            .header("host", host)
            .header("user-agent", BROWSER);
        call.header("accept", "text/html").header("cookie", &own.collect::<Vec<_>>().join("; "))
    }

    pub(crate) async fn get(&mut self, url: &str) -> Answer {
        let answer = self.call("GET", url).await;
        self.trail.push(url.into());
        self.keep_cookies(url, &answer);
        answer
    }

    /// Follows redirects among our hosts, and gives the first answer that leads elsewhere, to the page or nowhere.
    pub(crate) async fn open(&mut self, url: &str) -> Answer {
        let mut url = url.to_owned();
        for _ in 0..12 {
            let mut answer = self.get(&url).await;
            assert_eq!(answer.header("cache-control"), "no-store", "{url}");
            if let Some(claims) =
                self.claims.clone().filter(|_| answer.location().starts_with(&self.provider.issuer))
            {
                // The provider's stand-in begins the attempt anew.
                self.cookies.retain(|(_, name), _| !name.contains("sign-in"));
                let visit =
                    self.provider.visit(self.app.api(), host_and_path(&url).1, claims).await;
                answer = visit.return_to(self.app.api()).await;
                self.keep_cookies(&url, &answer);
            }
            let is_ours = ["https://s.example/", "https://go.example/"]
                .iter()
                .any(|it| answer.location().starts_with(it));
            if !is_ours || answer.location().contains("/-/#") {
                return answer;
            }
            url = answer.location().into();
        }
        panic!("it goes round in a circle: {:?}", self.trail);
    }

    pub(crate) async fn sign_in(mut self) -> Self {
        let session = self.provider.sign_in(self.app.api(), self.claims.clone().unwrap()).await;
        let (name, value) = session.split_once('=').unwrap();
        self.cookies.insert(("s.example".into(), name.into()), value.into());
        self
    }

    pub(crate) async fn id(&self) -> String {
        self.call("GET", "https://s.example/v1/me").await.json["person"]["id"]
            .as_str()
            .unwrap()
            .into()
    }

    /// As when they have run out.
    pub(crate) fn drop_passes(&mut self) {
        self.cookies.retain(|(_, name), _| name != PASS);
    }

    fn keep_cookies(&mut self, url: &str, answer: &Answer) {
        for line in answer.headers.get_all("set-cookie").iter().map(|it| it.to_str().unwrap()) {
            assert!(
                line.len() < 4096
                    && ["HttpOnly", "Secure", "SameSite=Lax"].iter().all(|it| line.contains(it)),
                "{line}"
            );
            let (name, value) = line.split(';').next().unwrap().split_once('=').unwrap();
            let key = (host_and_path(url).0.to_owned(), name.to_owned());
            if line.contains("Max-Age=0") {
                self.cookies.remove(&key)
            } else {
                self.cookies.insert(key, value.into())
            };
        }
    }
}

fn host_and_path(url: &str) -> (&str, &str) {
    let address = url.split_once("://").unwrap().1;
    address.split_at(address.find('/').unwrap())
}
