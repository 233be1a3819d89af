//! A whole installation, in either of its forms.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{Answer, Call, Redis, Sandbox, Service, databases, eventually, free_port};

pub const ADMIN_KEY: &str = "the-admin-key-of-the-tests";
/// So that what a search finds in one request does not depend on the machine's speed.
const TIME_TO_SEARCH: (&str, &str) = ("SEARCH_TIME", "30s");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    /// One `linklet`.
    Sqlite,
    /// Two of each service and a Redis, on a database of their own in the shared cluster.
    Cluster,
}

pub struct App {
    /// In the one-process form, both lists hold that process twice.
    pub shorteners: [Arc<Service>; 2],
    pub redirectors: [Arc<Service>; 2],
    pub store_url: String,
    /// What the test asked [`App::start`] for, which a command beside the services needs too.
    pub settings: Vec<(String, String)>,
    pub redis: Option<Redis>,
    pub sandbox: Sandbox,
}

impl App {
    pub async fn start(backend: Backend, settings: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        let own = settings.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        if backend == Backend::Cluster {
            let (store_url, redis) =
                (databases::borrow(&sandbox).await, Redis::start(&sandbox).await);
            let cache_url = redis.url();
            let settings = [&[("CACHE_URL", &*cache_url)], settings].concat();
            let mut app = Self::services(&sandbox, &store_url, &settings).await;
            (app.redis, app.settings) = (Some(redis), own);
            return app;
        }
        let store_url = format!("sqlite:{}", sandbox.path("linklet.db").display());
        let common = [("STORE_URL", &*store_url), ("ADMIN_KEY", ADMIN_KEY), TIME_TO_SEARCH];
        let settings = [&common, settings].concat();
        let one = Arc::new(Service::start(&sandbox, "linklet", &settings).await);
        let twice = [one.clone(), one];
        Self {
            shorteners: twice.clone(),
            redirectors: twice,
            store_url,
            settings: own,
            redis: None,
            sandbox,
        }
    }

    /// Two shorteners and two redirectors.
    pub async fn services(sandbox: &Sandbox, store_url: &str, settings: &[(&str, &str)]) -> Self {
        Self::services_with(sandbox, store_url, settings, &[]).await
    }

    /// The same, with further settings for the second of each.
    pub async fn services_with(
        sandbox: &Sandbox,
        store_url: &str,
        settings: &[(&str, &str)],
        second: &[(&str, &str)],
    ) -> Self {
        let listen = format!("127.0.0.1:{}", free_port());
        let public_url = format!("http://{listen}");
        let common = [
            ("STORE_URL", store_url),
            ("PUBLIC_URL", &public_url),
            ("ADMIN_KEY", ADMIN_KEY),
            TIME_TO_SEARCH,
        ];
        let settings = [&common, settings].concat();
        let public = [&settings[..], &[("LISTEN", &listen)]].concat();
        let second = [&settings[..], second].concat();
        // The first prepares the store. On a busy machine, the others' polls would starve that work.
        let first = Service::start(sandbox, "shortener", &settings).await;
        let plan = [("shortener", &second), ("redirector", &public), ("redirector", &second)];
        let others =
            join_all(plan.map(|(binary, settings)| Service::start(sandbox, binary, settings)))
                .await;
        let mut all = [first].into_iter().chain(others).map(Arc::new);
        let mut pair = || [all.next().unwrap(), all.next().unwrap()];
        let (shorteners, redirectors) = (pair(), pair());
        for redirector in &redirectors {
            let follows = async || redirector.metric("linklet_feed_caught_up", &[]).await == 1.0;
            eventually("a redirector to catch up", follows).await;
        }
        Self {
            shorteners,
            redirectors,
            store_url: store_url.into(),
            settings: Vec::new(),
            redis: None,
            sandbox: sandbox.clone(),
        }
    }

    pub fn api(&self) -> &Service {
        &self.shorteners[0]
    }

    pub fn visit(&self, code: &str) -> Call {
        self.redirectors[0].visit(code)
    }

    /// An anonymous create, unless a key is added.
    pub fn create(&self, body: Value) -> Call {
        self.api().post("/v1/urls", body)
    }

    pub fn edit(&self, code: &str, body: Value) -> Call {
        self.api().call("PATCH", &format!("/v1/urls/{code}")).body(body)
    }

    pub fn delete(&self, code: &str) -> Call {
        self.api().call("DELETE", &format!("/v1/urls/{code}"))
    }

    /// The code of a new link of the admin's.
    pub async fn shorten(&self, long_url: &str) -> String {
        self.create(json!({ "longUrl": long_url })).key(ADMIN_KEY).await.expect(201).field("code")
    }

    pub async fn issue_key(&self, body: Value) -> Answer {
        self.api().post("/v1/keys", body).key(ADMIN_KEY).await.expect(201)
    }

    pub async fn key_for(&self, owner: &str) -> String {
        self.issue_key(json!({ "owner": owner })).await.field("key")
    }

    pub fn add_domain(&self, body: Value) -> Call {
        self.api().post("/v1/domains", body).key(ADMIN_KEY)
    }

    /// Waits until every redirector answers so for a short URL, given as `host/code`.
    pub async fn spread_on(&self, short_url: &str, status: u16, location: &str) {
        let (host, code) = short_url.split_once('/').unwrap();
        eventually(&format!("{short_url} to answer {status} {location}"), async || {
            let visits =
                self.redirectors.iter().map(|r| r.visit(code).header("host", host).into_future());
            join_all(visits).await.iter().all(|it| it.status == status && it.location() == location)
        })
        .await;
    }

    /// Waits until every redirector answers so, and says how long that took.
    pub async fn spread(&self, code: &str, status: u16, location: &str) -> std::time::Duration {
        eventually(&format!("{code} to answer {status} {location}"), async || {
            let answers =
                join_all(self.redirectors.iter().map(|r| r.visit(code).into_future())).await;
            answers.iter().all(|answer| answer.status == status && answer.location() == location)
        })
        .await
    }
}

impl Drop for App {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let mut services: Vec<_> = self.shorteners.iter().chain(&self.redirectors).collect();
            services.dedup_by_key(|service| service.port);
            for service in services {
                eprintln!("--- the log of {}\n{}", service.url(), service.process.log());
            }
        }
    }
}
