//! Clients that create, edit, delete and visit, and write down what they saw. Like a gateway,
//! they use the services that say they are ready; unlike one, they never retry a visit.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use linklet_testkit::{ADMIN_KEY, App, Call, Service, eventually};
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;
use tokio::{
    task::{JoinHandle, JoinSet},
    time::sleep,
};

use crate::{
    clicks,
    follower::Follower,
    history::{History, Life, Seen, Visit, Write},
};

pub(crate) struct Load {
    shared: Arc<Shared>,
    clients: JoinSet<()>,
    follower: JoinHandle<Follower>,
}

struct Shared {
    app: Arc<App>,
    started: Instant,
    stopping: AtomicBool,
    /// The two shorteners, and then the two redirectors.
    ready: [AtomicBool; 4],
    /// Each redirector's process, and when that was first seen.
    processes: Mutex<[(u32, Duration); 2]>,
    record: Mutex<Record>,
}

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) history: History,
    /// The links that the writers made.
    codes: Vec<String>,
    /// Links that no cache holds, each to be visited once.
    cold: Vec<(String, String)>,
    pub(crate) failed_writes: usize,
    /// From the first attempt at a create to its acknowledgement.
    pub(crate) slowest_create: Duration,
}

const LONGEST_RUN: Duration = Duration::from_secs(600);
/// For the events that a crash has left in their documents.
const TIME_TO_LOG: Duration = Duration::from_secs(60);

impl Load {
    /// Returns once the load is well under way. `cold` holds codes and their targets.
    pub(crate) async fn start(app: &Arc<App>, cold: Vec<(String, String)>) -> Self {
        let shared = Arc::new(Shared {
            app: app.clone(),
            started: Instant::now(),
            stopping: false.into(),
            ready: [(); 4].map(|()| true.into()),
            processes: [0, 1].map(|it| (app.redirectors[it].process.id(), Duration::ZERO)).into(),
            record: Record { cold, ..Record::default() }.into(),
        });
        let mut clients = JoinSet::new();
        for number in 0..4 {
            clients.spawn(shared.clone().write(number));
            clients.spawn(shared.clone().visit(number));
            clients.spawn(shared.clone().check_readiness(number as usize));
        }
        let load = Self { follower: tokio::spawn(shared.clone().follow()), shared, clients };
        load.goes_on().await;
        load
    }

    /// Waits for twenty more links, and so shows that creates work.
    pub(crate) async fn goes_on(&self) {
        let count = || self.shared.record.lock().codes.len();
        let wanted = count() + 20;
        eventually("creates to succeed", async || count() >= wanted).await;
    }

    /// The time in which the history is kept.
    pub(crate) fn now(&self) -> Duration {
        self.shared.now()
    }

    /// Runs a fault during which the store cannot tell of its changes.
    pub(crate) async fn outage(&self, fault: impl Future<Output = ()>) {
        let start = self.shared.now();
        fault.await;
        self.goes_on().await;
        self.shared.record.lock().history.outages.push(start..self.shared.now());
    }

    /// Shows that the services have recovered, stops, and checks the history against the store.
    pub(crate) async fn finish(self, fault: &str) -> Record {
        self.goes_on().await;
        self.shared.stopping.store(true, Relaxed);
        self.clients.join_all().await;
        let (app, mut record) = (&self.shared.app, std::mem::take(&mut *self.shared.record.lock()));
        let mut titles = HashSet::new();
        let mut cursor = Some(String::new());
        while let Some(at) = cursor {
            let page = app
                .api()
                .get("/v1/urls?limit=1000")
                .query("cursor", &at)
                .key(ADMIN_KEY)
                .await
                .expect(200);
            for link in page.items() {
                let title = link["title"].as_str().map(str::to_owned);
                assert!(
                    title.is_none_or(|title| titles.insert(title)),
                    "a retry made a second link: {link}"
                );
                if let Some(life) = record.history.links.get_mut(link["code"].as_str().unwrap()) {
                    life.stored = Seen::Target(link["longUrl"].as_str().unwrap().into());
                }
            }
            cursor = page.json["nextCursor"].as_str().map(str::to_owned);
        }
        for (code, life) in
            record.history.links.iter_mut().filter(|(_, life)| life.stored == Seen::Missing)
        {
            life.stored = see(app.api().get(&format!("/v1/urls/{code}"))).await;
        }
        let (mut follower, deadline) = (self.follower.await.unwrap(), Instant::now() + TIME_TO_LOG);
        loop {
            follower.read_on(app.api()).await;
            for code in &record.codes {
                let events = follower.events.get(code).cloned().unwrap_or_default();
                record.history.links.get_mut(code).unwrap().events = Some(events);
            }
            let is_whole = record.history.links.values().all(|life| life.judge_events().is_none());
            if is_whole || Instant::now() > deadline {
                break;
            }
            sleep(Duration::from_millis(200)).await;
        }

        let history = &record.history;
        let slowest =
            history.visits().map(|(_, visit)| visit.during.end - visit.during.start).max();
        println!(
            "\nMEASURED {fault}: {} visits, {} failed, slowest {:.2?}; {} writes, {} attempts failed, slowest create {:.2?}",
            history.visits().count(),
            history.failed_visits().len(),
            slowest.unwrap(),
            record.codes.iter().map(|code| history.links[code].writes.len()).sum::<usize>(),
            record.failed_writes,
            record.slowest_create,
        );
        assert_eq!(history.breaches(), []);
        let started = self.shared.processes.lock().map(|(_, since)| since);
        clicks::are_counted_once(app.api(), history, started).await;
        record
    }
}

impl Record {
    /// Waits until every redirector answers for every written link as the store holds it.
    pub(crate) async fn has_spread(self, app: &App) -> Self {
        for (code, redirector) in
            self.codes.iter().flat_map(|code| app.redirectors.iter().map(move |it| (code, it)))
        {
            let stored = &self.history.links[code].stored;
            eventually(&format!("{code} to be {stored:?}"), async || {
                see(redirector.visit(code)).await == *stored
            })
            .await;
        }
        self
    }

    #[track_caller]
    pub(crate) fn no_visit_failed(self) -> Self {
        let failed = self.history.failed_visits();
        assert!(failed.is_empty(), "{failed:#?}");
        self
    }
}

impl Shared {
    fn now(&self) -> Duration {
        self.started.elapsed()
    }

    async fn pause(&self, millis: u64) -> bool {
        sleep(Duration::from_millis(millis)).await;
        !self.stopping.load(Relaxed) && self.now() < LONGEST_RUN
    }

    /// A ready one of the pair that starts at `first`, if there is one.
    fn pick(&self, first: usize, rng: &mut StdRng) -> usize {
        let one = rng.random_range(0..2);
        if self.ready[first + one].load(Relaxed) { one } else { 1 - one }
    }

    fn shortener(&self, rng: &mut StdRng) -> &Service {
        &self.app.shorteners[self.pick(0, rng)]
    }

    async fn check_readiness(self: Arc<Self>, number: usize) {
        let service = self.app.shorteners.iter().chain(&self.app.redirectors).nth(number).unwrap();
        while self.pause(200).await {
            let answer = service.get("/readyz").attempt().await;
            self.ready[number].store(answer.is_ok_and(|answer| answer.status == 200), Relaxed);
        }
    }

    async fn follow(self: Arc<Self>) -> Follower {
        let (mut follower, mut rng) = (Follower::new(), StdRng::seed_from_u64(200));
        while self.pause(250).await {
            follower.read_on(self.shortener(&mut rng)).await;
        }
        follower
    }

    async fn write(self: Arc<Self>, writer: u64) {
        let (mut rng, mut own, mut step) = (StdRng::seed_from_u64(writer), Vec::<String>::new(), 0);
        while self.pause(50).await {
            step += 1;
            let target = format!("https://example.com/{writer}/{step}");
            if own.is_empty() || rng.random_bool(0.5) {
                own.extend(self.create(target, &mut rng).await);
                continue;
            }
            let index = rng.random_range(0..own.len());
            let (code, start) = (own[index].clone(), self.now());
            let (shortener, path) = (self.shortener(&mut rng), format!("/v1/urls/{code}"));
            let (call, effect) = if rng.random_bool(0.3) {
                own.swap_remove(index);
                (shortener.call("DELETE", &path), Seen::Gone)
            } else {
                (
                    shortener.call("PATCH", &path).body(json!({ "longUrl": target })),
                    Seen::Target(target),
                )
            };
            let acknowledged =
                call.key(ADMIN_KEY).attempt().await.is_ok_and(|answer| answer.status < 300);
            let mut record = self.record.lock();
            record.failed_writes += usize::from(!acknowledged);
            let write = Write { during: start..self.now(), effect, acknowledged };
            record.history.links.get_mut(&code).unwrap().writes.push(write);
        }
    }

    /// Retries under one idempotency key. The title would show a duplicate.
    async fn create(&self, target: String, rng: &mut StdRng) -> Option<String> {
        let start = self.now();
        let code = loop {
            let call =
                self.shortener(rng).post("/v1/urls", json!({ "longUrl": target, "title": target }));
            match call.header("idempotency-key", &target).key(ADMIN_KEY).attempt().await {
                Ok(answer) if answer.status != 503 => break answer.expect(201).field("code"),
                _ => self.record.lock().failed_writes += 1,
            }
            self.pause(100).await.then_some(())?;
        };
        let mut record = self.record.lock();
        record.slowest_create = record.slowest_create.max(self.now() - start);
        record.add(&code, target, start..self.now());
        record.codes.push(code.clone());
        Some(code)
    }

    async fn visit(self: Arc<Self>, visitor: u64) {
        let mut rng = StdRng::seed_from_u64(100 + visitor);
        while self.pause(10).await {
            let Some(code) = self.record.lock().next_to_visit(&mut rng) else { continue };
            let (redirector, start) = (self.pick(2, &mut rng), self.now());
            let service = &self.app.redirectors[redirector];
            let seen = see(service.visit(&code).header("user-agent", "Mozilla/5.0")).await;
            let (id, since) = &mut self.processes.lock()[redirector];
            if std::mem::replace(id, service.process.id()) != *id {
                *since = self.now();
            }
            let visit = Visit { during: start..self.now(), redirector, seen };
            self.record.lock().history.links.get_mut(&code).unwrap().visits.push(visit);
        }
    }
}

impl Record {
    fn add(&mut self, code: &str, target: String, during: std::ops::Range<Duration>) {
        let writes = vec![Write { during, effect: Seen::Target(target), acknowledged: true }];
        self.history.links.insert(code.into(), Life { writes, ..Life::default() });
    }

    fn next_to_visit(&mut self, rng: &mut StdRng) -> Option<String> {
        if rng.random_bool(0.2)
            && let Some((code, target)) = self.cold.pop()
        {
            self.add(&code, target, Duration::ZERO..Duration::ZERO);
            return Some(code);
        }
        self.codes.choose(rng).cloned()
    }
}

async fn see(call: Call) -> Seen {
    match call.attempt().await {
        Ok(answer) if answer.status == 302 => Seen::Target(answer.location().into()),
        Ok(answer) if answer.status == 410 => Seen::Gone,
        Ok(answer) if answer.status == 404 => Seen::Missing,
        Ok(answer) => Seen::Failed(answer.status.to_string()),
        Err(error) => Seen::Failed(format!("{error:?}")),
    }
}
