//! The use cases. The API, the YOURLS API, the command line and import all go through these.
//!
//! Each feature is a type that holds what it uses, and may use only those that [`App`] lists before
//! it. A use case that spans them, such as an import, lies beside their folders. Nothing here knows
//! HTTP or a driver, or reads the system's clock.

pub mod access;
pub mod domains;
pub mod history;
pub mod links;
pub mod stats;

pub mod directory;
mod erasure;
mod export;
pub mod import;
mod purge;
mod removal;

mod config;
mod context;
mod counts;
mod failure;
mod jobs;
mod places;
mod records;
mod retry;
mod shared;
mod steps;
mod tasks;

use std::{sync::Arc, time::Duration};

use linklet_cache::Publisher;
use linklet_core::{
    Time,
    store::{IdentityStore, Upkeep},
};
use tokio::time::timeout;

use self::{
    access::Access,
    directory::Directory,
    domains::Domains,
    history::{Courier, History},
    jobs::{Repeated, Scheduler},
    links::{Links, Marking},
    records::Records,
    shared::Shared,
    stats::Stats,
    steps::Steps,
    tasks::Tasks,
};
pub use self::{
    config::{Clock, Config, SignInConfig, Stores},
    context::{Bearer, Context, Principal, SignedIn},
    export::Exported,
    failure::{Failure, InField, Result},
    places::{Place, Places},
    purge::Purge,
    retry::Retry,
};

#[derive(Clone)]
pub struct App {
    pub access: Arc<Access>,
    pub domains: Arc<Domains>,
    pub links: Arc<Links>,
    pub stats: Arc<Stats>,
    pub history: Arc<History>,
    pub directory: Arc<Directory>,
    shared: Shared,
    upkeep: Arc<dyn Upkeep>,
    identity: Arc<dyn IdentityStore>,
    /// For imports and erasures.
    records: Arc<Records>,
}

const LAST_STEP_TIME: Duration = Duration::from_secs(1);

impl App {
    pub fn new(config: &Config, stores: &Stores, publisher: Publisher, clock: Clock) -> Self {
        let steps = Arc::new(Steps::new(stores.identity.clone(), clock.clone()));
        let shared =
            Shared { clock, steps, tasks: Tasks::default(), keeps_history: config.keeps_history };
        let known = publisher.memory.as_ref().map(|it| it.domains.clone()).unwrap_or_default();
        let access =
            Arc::new(Access::new(config, stores, &shared, &known, publisher.redis.clone()));
        let domains = Arc::new(Domains::new(config, stores, &shared, &access, known));
        let links = Arc::new(Links::new(config, stores, &shared, &access, &domains, publisher));
        let stats = Arc::new(Stats::new(config, &shared, &access, &links));
        let history = Arc::new(History::new(config, stores, &shared, &access, &links));
        let records = Arc::new(Records::new(stores.records.clone(), shared.clock.clone()));
        let (upkeep, identity) = (stores.upkeep.clone(), stores.identity.clone());
        let directory = Arc::new(Directory::new(&shared, &access, &links));
        Self {
            access,
            domains,
            links,
            stats,
            history,
            directory,
            shared,
            upkeep,
            identity,
            records,
        }
    }

    /// Starts the work that a service does unasked.
    pub fn start_background_work(&self, courier: Arc<dyn Courier>) {
        tokio::spawn(self.shared.steps.clone().keep_stepping());
        let jobs = Scheduler::start(self.upkeep.clone(), &self.shared.tasks);
        let app = self.clone();
        jobs.run("purge", move || Purge::new(&app));
        let app = self.clone();
        jobs.run("old-uploads", move || Repeated(app.clone(), Self::remove_old_uploads));
        let app = self.clone();
        jobs.run("erasures", move || Repeated(app.clone(), Self::go_on_erasing));
        let links = self.links.clone();
        jobs.run("audiences", move || Marking::new(&links));
        self.domains.schedule(&jobs);
        self.stats.schedule(&jobs);
        self.history.schedule(&jobs, self.upkeep.clone(), courier);
    }

    pub fn now(&self) -> Time {
        self.shared.now()
    }

    /// Runs `change` in a task of its own, so that it ends whether or not its caller stays.
    pub async fn run_to_end<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        cx: &Context,
        change: impl FnOnce(Self, Context) -> F,
    ) -> Result<T> {
        self.shared
            .tasks
            .run_to_end(cx.clone(), None, Box::pin(change(self.clone(), cx.clone())))
            .await
    }

    /// Waits for the changes whose callers have left.
    pub async fn stop(&self) {
        self.shared.tasks.stop().await;
        let _ = timeout(LAST_STEP_TIME, self.shared.steps.step_if_due()).await;
    }
}
