//! Turns the clicks that redirectors hand in into one event for each owner.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use linklet_core::{
    ActorKind, Digest, Owner,
    event::{ClickBatch, Event, LINK_CLICKED, Via},
    history::Webhook,
    links::Code,
};
use tokio::{task::JoinHandle, time::Instant};

use super::History;
use crate::failure::Result;

#[derive(Default)]
pub(super) struct ClickEvents {
    /// When this process last told redirectors that clicks are wanted. `None` while none are.
    renewed_at: Option<Instant>,
    task: Option<JoinHandle<()>>,
}

/// With no shortener to renew it, redirectors stop handing in clicks after this long.
const WANTED_FOR: Duration = Duration::from_hours(24);
const RENEWAL_PAUSE: Duration = Duration::from_secs(10);
const BATCHES_AT_ONCE: usize = 20;
/// After this, it is asked again whose clicks are wanted.
const LOGGING_TIME: Duration = Duration::from_secs(5);

impl ClickEvents {
    /// To be called again and again, with all webhooks that are switched on.
    pub(super) async fn follow(&mut self, this: &Arc<History>, webhooks: &[Webhook]) {
        let owners: Vec<_> =
            webhooks.iter().filter(|it| wants_clicks(it)).map(|it| it.owner.clone()).collect();
        let is_wanted = !owners.is_empty();
        if !is_wanted && self.renewed_at.is_none() {
            return;
        }
        let is_due = !is_wanted || self.renewed_at.is_none_or(|at| at.elapsed() >= RENEWAL_PAUSE);
        if is_due && this.want_clicks(is_wanted).await.is_ok() {
            self.renewed_at = is_wanted.then(Instant::now);
        }
        if self.task.as_ref().is_none_or(JoinHandle::is_finished) {
            let (worker, started) = (this.clone(), Instant::now());
            // What fails stays where it is, for the next time.
            let work = async move {
                while worker.log_clicks(&owners).await.is_ok_and(|has_more| has_more)
                    && started.elapsed() < LOGGING_TIME
                    && !worker.shared.tasks.is_stopping()
                {}
            };
            self.task = Some(this.shared.tasks.in_background(work));
        }
    }
}

pub(super) fn wants_clicks(webhook: &Webhook) -> bool {
    webhook.disabled_reason.is_none() && webhook.events.iter().any(|kind| kind == LINK_CLICKED)
}

impl History {
    pub(super) async fn want_clicks(&self, are_wanted: bool) -> Result<()> {
        let time = if are_wanted { WANTED_FOR } else { Duration::ZERO };
        Ok(self.store.want_clicks(self.shared.now() + time).await?)
    }

    /// An event's id follows from its batch, so two shorteners that do this at once log it once. Says
    /// whether more may be waiting.
    async fn log_clicks(&self, wanted_by: &[Option<Owner>]) -> Result<bool> {
        let history = &self.store;
        let (ids, batches): (Vec<_>, Vec<_>) =
            history.click_batches(BATCHES_AT_ONCE).await?.into_iter().unzip();
        if ids.is_empty() {
            return Ok(false);
        }
        let has_more = ids.len() == BATCHES_AT_ONCE;
        let mut events = Vec::new();
        for batch in batches.into_iter().flatten() {
            events.extend(self.events_in(batch).await?);
        }
        events.retain(|event| wanted_by.contains(&None) || wanted_by.contains(&event.owner));
        history.append(events).await?;
        history.remove_click_batches(ids).await?;
        Ok(has_more)
    }

    async fn events_in(&self, batch: ClickBatch) -> Result<Vec<Event>> {
        let codes: Vec<_> = batch.links.iter().map(|(code, ..)| Code::from_stored(code)).collect();
        let owners: HashMap<_, _> = self
            .links
            .store
            .outlines(&codes)
            .await?
            .into_iter()
            .filter(|link| !link.is_erased())
            .map(|link| (link.id.to_string(), (link.name(), link.owner)))
            .collect();
        let mut by_owner = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (_, id, counts) in batch.links {
            // By its id, since the code may have gone to another link.
            if let Some((name, owner)) = owners.get(&id) {
                by_owner.entry(owner.clone()).or_default().insert(name.to_string(), counts);
            }
        }
        let event = |(owner, clicks): (Option<Owner>, _)| Event {
            id: format!(
                "{}-{:.16}",
                batch.id,
                Digest::of(&[owner.as_ref().map_or("", Owner::as_str).as_bytes()])
            ),
            kind: LINK_CLICKED.into(),
            at: batch.at,
            actor: ActorKind::System.into(),
            via: Via::Api,
            request_id: String::new(),
            edit_id: None,
            owner,
            former_owner: None,
            subject: String::new(),
            changes: Default::default(),
            clicks,
        };
        Ok(by_owner.into_iter().map(event).collect())
    }
}
