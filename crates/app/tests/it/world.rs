//! An app on SQLite in memory, and short ways to ask things of it.

use std::{
    future::poll_fn,
    sync::{Arc, mpsc},
    task::Poll,
    time::Duration,
};

use linklet_app::{
    App, Config, Context, Principal, Purge, Result, Retry, Stores,
    access::NewKey,
    links::{Created, End, LinkEdit, NewLink},
};
use linklet_cache::Publisher;
use linklet_core::{
    Anonymous, Digest, Rate, Target, Time,
    links::{Code, CodeStyle, Lifetimes, Link, Scope, options::Options},
    store::Store,
};
use linklet_store::{IfMissing, StoreUrl};
use tokio::{task::spawn_blocking, time::Instant};

use crate::lossy::{Inserts, Lossy};

pub(crate) struct World {
    pub(crate) app: App,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) admin: Context,
    network: Arc<Lossy>,
    _holds_the_clock: mpsc::Sender<()>,
}

impl World {
    pub(crate) async fn new() -> Self {
        Self::with(Lifetimes::default()).await
    }

    pub(crate) async fn with(lifetimes: Lifetimes) -> Self {
        // A paused clock jumps to the next deadline whenever all tasks wait, as they do for SQLite's
        // writer. It stands still while a blocking task runs.
        let (_holds_the_clock, held) = mpsc::channel();
        spawn_blocking(move || held.recv());

        let url = StoreUrl::in_memory();
        let store = linklet_store::open(&url, IfMissing::Create).await.unwrap();
        store.prepare().await.unwrap();
        let network = Arc::new(Lossy {
            store: store.clone(),
            inserts: Inserts::Work.into(),
            list_time: Duration::ZERO.into(),
        });
        let stores = Stores { links: network.clone(), ..store.clone().into() };
        // In 2096, since the store purges by the real time.
        let started = Instant::now();
        let clock = move || Time::from_millis(4_000_000_000_000) + started.elapsed();
        let app = App::new(&config(lifetimes), &stores, Publisher::default(), Arc::new(clock));
        Self { app, store, admin: Context::operator(), network, _holds_the_clock }
    }

    /// The same store and clock under other settings.
    pub(crate) fn restarted(&self, lifetimes: Lifetimes) -> App {
        let app = self.app.clone();
        App::new(
            &config(lifetimes),
            &self.store.clone().into(),
            Publisher::default(),
            Arc::new(move || app.now()),
        )
    }

    /// The bearer of a new key.
    pub(crate) async fn holder(&self, allowance: Option<&str>) -> Context {
        self.holder_of(new_key(allowance)).await
    }

    pub(crate) async fn holder_of(&self, new: NewKey) -> Context {
        let issued = self.app.access.issue_key(&self.admin, new, Default::default(), None).await;
        let (key, secret) = issued.unwrap();
        caller(Principal::Key(Arc::new(key.into()), secret))
    }

    pub(crate) async fn create(&self, cx: &Context, alias: &str) -> Result<Created> {
        self.app.links.create(cx, NewLink { alias: alias.parse().ok(), ..new_link() }, None).await
    }

    pub(crate) async fn edit(&self, cx: &Context, alias: &str, edit: LinkEdit) -> Result<Link> {
        self.app.links.edit(cx, code(alias), Default::default(), edit).await
    }

    pub(crate) async fn delete(&self, cx: &Context, alias: &str) -> Result<Link> {
        self.app.links.delete(cx, code(alias), Default::default()).await
    }

    pub(crate) async fn restore(&self, cx: &Context, alias: &str) -> Result<Link> {
        self.app.links.restore(cx, code(alias), Default::default()).await
    }

    pub(crate) fn set_inserts(&self, inserts: Inserts) {
        *self.network.inserts.lock() = inserts;
    }

    pub(crate) fn set_list_time(&self, time: Duration) {
        *self.network.list_time.lock() = time;
    }

    pub(crate) async fn links(&self) -> usize {
        self.store.list(&Scope::All, None, 10_000).await.unwrap().items.len()
    }

    pub(crate) async fn balance(&self, cx: &Context) -> u64 {
        let key = self.store.key(&cx.key().unwrap().id()).await.unwrap();
        key.unwrap().allowance.unwrap().balance as u64
    }

    /// Drops `request` when it has waited `waits` times, as a client that hangs up does, and lets all
    /// else finish.
    pub(crate) async fn hang_up(&self, waits: usize, request: impl Future) {
        cut_off(waits, request).await;
        self.app.stop().await;
    }
}

/// Drops `work` when it has waited `waits` times.
pub(crate) async fn cut_off<T>(mut waits: usize, work: impl Future<Output = T>) -> Option<T> {
    let mut work = Box::pin(work);
    poll_fn(move |cx| match work.as_mut().poll(cx) {
        Poll::Pending if waits > 0 => {
            waits -= 1;
            Poll::Pending
        }
        Poll::Pending => Poll::Ready(None),
        Poll::Ready(done) => Poll::Ready(Some(done)),
    })
    .await
}

pub(crate) async fn purge(app: &App) {
    let mut purge = Purge::new(app);
    while purge.some().await.unwrap() {}
}

pub(crate) fn caller(principal: Principal) -> Context {
    Context { principal, ..Context::operator() }
}

pub(crate) fn code(text: &str) -> Code {
    text.parse().unwrap()
}

pub(crate) fn new_link() -> NewLink {
    let target = Target::from_stored("https://example.com/");
    NewLink {
        password: None,
        target,
        domain: None,
        alias: None,
        end: End::Default(None),
        options: Options::default(),
        reuse: false,
        replace: false,
    }
}

pub(crate) fn new_key(allowance: Option<&str>) -> NewKey {
    let allowance = allowance.map(|rate| rate.parse().unwrap());
    NewKey { owner: "team".parse().unwrap(), name: None, admin: false, rate: None, allowance }
}

pub(crate) fn retry() -> Option<Retry> {
    Some(Retry { key: b"once".into(), request: Digest::of(&[]) })
}

/// The name of the failure, or `ok`.
pub(crate) fn outcome<T>(result: Result<T>) -> &'static str {
    result.map_or_else(|failure| failure.name(), |_| "ok")
}

fn config(lifetimes: Lifetimes) -> Config {
    Config {
        public_url: "https://s.example".parse().unwrap(),
        fallbacks: Default::default(),
        admin_key: None,
        sign_in: None,
        keeps_history: true,
        history_retention: None,
        webhook_retry_time: std::time::Duration::ZERO,
        anonymous: Anonymous::Everyone,
        anonymous_rate: Some(Rate::per_minute(3)),
        key_rate: Some(Rate::per_minute(60_000)),
        guess_rate: None,
        scan_rate: None,
        lifetimes,
        code_style: CodeStyle::default(),
        search_time: Duration::from_secs(1),
        stats_retention: None,
        knows_countries: false,
    }
}
