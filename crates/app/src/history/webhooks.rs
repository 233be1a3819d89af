//! Making, changing and removing webhooks.

use std::sync::Arc;

use linklet_core::{
    Digest, Owner, Seed,
    access::PersonId,
    event::{Change, Event, KINDS, LINK_CLICKED, changes, verb},
    history::{Delivery, Progress, Webhook},
    store::Claim,
};

use super::{
    History, clicks, courier::Courier, deliver::NO_SUCH_WEBHOOK, secrets::SECRET_REPLACED,
};
use crate::{
    access::{Action, Issued, Meter},
    context::Context,
    failure::{Failure, Result},
    links::Whose,
    retry::{Attempt, Retry},
    shared::Feature,
};

pub struct NewWebhook {
    pub whose: Whose,
    pub url: String,
    pub events: Vec<String>,
}

/// What is absent stays as it is.
#[derive(Default)]
pub struct WebhookEdit {
    pub url: Option<String>,
    pub events: Option<Vec<String>>,
    pub disabled: Option<bool>,
}

/// All of them are read once a second.
const MAX_WEBHOOKS: usize = 500;
const MAX_PER_OWNER: usize = 20;
/// Events of these types concern the whole installation.
const WITHOUT_OWNER: [&str; 3] = ["block.", "domain.", "person."];
const TEST: &str = "webhook.test";

impl History {
    /// Those that the caller manages, oldest first.
    pub async fn webhooks(&self, cx: &Context) -> Result<Vec<Webhook>> {
        self.access.authorize(cx, Action::ManageWebhooks)?;
        let mut all = self
            .records
            .all(|it: &Webhook| self.access.may(cx, Action::ManageWebhook(it.owner.as_ref())))
            .await?;
        all.sort_by_key(|webhook| webhook.created_at);
        Ok(all)
    }

    pub async fn webhook(&self, cx: &Context, id: &str) -> Result<Webhook> {
        self.access.authorize(cx, Action::ManageWebhooks)?;
        self.if_managed(cx, self.records.get(id).await?)
    }

    /// Unless an admin names an owner, theirs gets the events of all.
    pub async fn add_webhook(
        self: &Arc<Self>,
        cx: &Context,
        courier: &dyn Courier,
        NewWebhook { whose, url, events }: NewWebhook,
        retry: Option<Retry>,
    ) -> Result<Webhook> {
        let owner = match whose {
            Whose::Own => cx.owner().filter(|_| !cx.is_admin()).cloned(),
            Whose::Of(owner) => Some(owner),
            Whose::Everyone => None,
        };
        self.access.authorize(cx, Action::ManageWebhooks)?;
        self.access.authorize(cx, Action::ManageWebhook(owner.as_ref()))?;
        self.access.authorize(cx, Action::DirectWebhook)?;
        if !self.shared.keeps_history {
            return Err(Failure::Forbidden(
                "Webhooks need the history, which the operator has switched off.",
            ));
        }
        self.access.limits.take(cx, Meter::Calls)?;
        if let Some(owner) = &owner {
            self.links.refuse_unknown_owner(cx, owner, "owner").await?;
        }
        let (events, url) = (check_kinds(events, owner.as_ref())?, check_url(courier, &url).await?);
        // A person may send the same body for several teams.
        let caller = format!(
            "{} {}",
            cx.actor().id.unwrap_or_default(),
            owner.as_ref().map_or("", Owner::as_str)
        );
        let retry = retry.map(|it| (it.name("webhook", &caller), it.request));
        self.run_to_end(cx, None, async move |this, cx| {
            let attempt = Attempt::begin(&*this.claims, retry, this.shared.now()).await?;
            let id = format!("{:.16}", attempt.seed.0);
            if attempt.is_repeat {
                if let Some(added) = this.records.get::<Webhook>(&id).await? {
                    return added.old_secrets.is_empty().then_some(added).ok_or(SECRET_REPLACED);
                } else if this.claims.is_claimed(removal_of(&id)).await? {
                    return Err(Failure::Undone(
                        "The webhook that this request added has been deleted.",
                    ));
                }
            }
            this.refuse_one_too_many(owner.as_ref()).await?;
            let position = this.store.last_position().await?;
            let webhook = Webhook {
                id: id.clone(),
                owner,
                url,
                events,
                secret: Webhook::new_secret(&mut rand::rng()),
                old_secrets: Vec::new(),
                created_at: this.shared.now(),
                created_by: cx.actor(),
                disabled_reason: None,
                progress: Progress { position, ..Progress::default() },
                unknown_fields: Default::default(),
            };
            let added = this.write_webhook(&cx, &id, |rival| Ok(rival.or(Some(webhook.clone()))));
            let webhook = added.await?.ok_or(NO_SUCH_WEBHOOK)?;
            this.after_change(&cx, &webhook, "added").await;
            Ok(webhook)
        })
        .await
    }

    /// One that is switched on again goes on where it stopped.
    pub async fn edit_webhook(
        self: &Arc<Self>,
        cx: &Context,
        courier: &dyn Courier,
        id: String,
        edit: WebhookEdit,
    ) -> Result<Webhook> {
        let old = self.webhook(cx, &id).await?;
        self.access.limits.take(cx, Meter::Calls)?;
        let events = edit.events.map(|kinds| check_kinds(kinds, old.owner.as_ref())).transpose()?;
        let url = match edit.url.filter(|url| *url != old.url) {
            Some(url) => {
                self.access.authorize(cx, Action::DirectWebhook)?;
                Some(check_url(courier, &url).await?)
            }
            None => None,
        };
        self.run_to_end(cx, None, async move |this, cx| {
            let present = this.store.last_position().await?;
            let edited = this.write_webhook(&cx, &id, |old| {
                let mut webhook = this.if_managed(&cx, old)?;
                if let Some(url) = url.clone() {
                    (webhook.url, webhook.progress.paused_until) = (url, None);
                    webhook
                        .progress
                        .waiting
                        .iter_mut()
                        .for_each(|it| it.due_at = this.shared.now());
                }
                if let Some(events) = events.clone() {
                    for kind in events.iter().filter(|kind| !webhook.events.contains(kind)) {
                        webhook.progress.wanted_after.insert(kind.clone(), present);
                    }
                    webhook.events = events;
                }
                match edit.disabled {
                    Some(true) => webhook.switch_off("It was switched off by hand.".into()),
                    Some(false) => webhook.switch_on(present, this.shared.now()),
                    None => {}
                }
                Ok(Some(webhook))
            });
            let webhook = edited.await?.ok_or(NO_SUCH_WEBHOOK)?;
            this.after_change(&cx, &webhook, "edited").await;
            Ok(webhook)
        })
        .await
    }

    pub async fn remove_webhook(self: &Arc<Self>, cx: &Context, id: String) -> Result<()> {
        let webhook = self.webhook(cx, &id).await?;
        self.run_to_end(cx, None, async move |this, cx| {
            let (name, now) = (removal_of(&id), this.shared.now());
            if now < webhook.created_at + Claim::LIFETIME {
                this.claims
                    .claim(Claim { name, request: name, seed: Seed(name), made_at: now })
                    .await?;
            }
            this.write_webhook(&cx, &id, |old| this.if_managed(&cx, old).map(|_| None)).await?;
            log(&cx, &id, "removed");
            Ok(())
        })
        .await
    }

    /// Makes one delivery now, also where the webhook is switched off, and does not try it again.
    pub async fn test_webhook(
        &self,
        cx: &Context,
        courier: &dyn Courier,
        id: &str,
    ) -> Result<Delivery> {
        let webhook = self.webhook(cx, id).await?;
        self.access.limits.take(cx, Meter::Calls)?;
        let event =
            Event { owner: webhook.owner.clone(), ..self.shared.bare_event(cx, TEST.into(), id) };
        let attempt = self.attempt(courier, &webhook, &event, 1).await;
        let noted = |mut webhook: Webhook| {
            webhook.note(None, attempt.clone(), self.webhook_retry_time);
            webhook
        };
        self.records.write(id, |old| Ok(old.map(noted))).await?;
        Ok(attempt)
    }

    /// For an export, and so without their deliveries.
    pub async fn all_webhooks(&self, cx: &Context) -> Result<Vec<Webhook>> {
        self.access.authorize(cx, Action::TransferAll)?;
        let mut all = self.records.all::<Webhook>(|_| true).await?;
        for webhook in &mut all {
            webhook.progress = Progress::default();
            webhook.forget_old_secrets(self.shared.now());
        }
        Ok(all)
    }

    /// Whether it was new. It comes in switched off, so that a copy for trying things out calls nobody.
    pub(crate) async fn import_webhook(
        &self,
        cx: &Context,
        mut webhook: Webhook,
        dry_run: bool,
    ) -> Result<bool> {
        let is_new = self.records.get::<Webhook>(&webhook.id).await?.is_none();
        if is_new && !dry_run {
            self.refuse_one_too_many(webhook.owner.as_ref()).await?;
            webhook.progress = Progress { is_imported: true, ..Progress::default() };
            webhook.switch_off(
                "It came from an import. Switch it on when this service takes over.".into(),
            );
            self.write_webhook(cx, &webhook.id, |known| Ok(known.or(Some(webhook.clone()))))
                .await?;
            log(cx, &webhook.id, "imported");
        }
        Ok(is_new)
    }

    async fn refuse_one_too_many(&self, owner: Option<&Owner>) -> Result<()> {
        let all = self.records.all::<Webhook>(|_| true).await?;
        if all.len() >= MAX_WEBHOOKS
            || all.iter().filter(|it| it.owner.as_ref() == owner).count() >= MAX_PER_OWNER
        {
            let why = format!(
                "would be one too many; an owner may have {MAX_PER_OWNER} webhooks, and all owners {MAX_WEBHOOKS}"
            );
            return Err(Failure::invalid("url", why));
        }
        Ok(())
    }

    /// For a change by a caller. Those of its deliveries leave no event.
    pub(crate) async fn write_webhook(
        &self,
        cx: &Context,
        id: &str,
        change: impl Fn(Option<Webhook>) -> Result<Option<Webhook>>,
    ) -> Result<Option<Webhook>> {
        let event = |old: Option<&Webhook>, new: Option<&Webhook>| {
            let [before, after] = [old, new].map(|it| it.map(Webhook::fields).unwrap_or_default());
            let hidden = Change { from: "(secret)".into(), to: "(secret)".into() };
            let changed = match old.zip(new) {
                // The URL shows as a digest that is salted with the secret, and has not changed.
                Some((old, new)) if old.secret != new.secret => [("secret".into(), hidden)].into(),
                _ => changes(&before, &after),
            };
            let kind = format!("webhook.{}", verb(&old, &new));
            self.shared.event(cx, kind, new.or(old)?.owner.as_ref(), id, changed)
        };
        self.records.write_with_event(id, change, event).await
    }

    /// They would go on telling a removed person of what happens.
    pub(crate) async fn switch_off_webhooks_of(
        &self,
        cx: &Context,
        id: &PersonId,
        issued: &Issued,
    ) -> Result<()> {
        let is_theirs = |it: &Webhook| {
            it.owner == Some(id.own_space())
                || it.created_by.id.as_ref().is_some_and(|maker| issued.ids.contains(maker))
        };
        for webhook in self.records.all(is_theirs).await? {
            let switched_off = |mut webhook: Webhook| {
                webhook.switch_off("The person who made it was removed.".into());
                webhook
            };
            self.write_webhook(cx, &webhook.id, |old| Ok(old.map(switched_off))).await?;
        }
        Ok(())
    }

    pub(super) fn if_managed(&self, cx: &Context, webhook: Option<Webhook>) -> Result<Webhook> {
        webhook
            .filter(|it| self.access.may(cx, Action::ManageWebhook(it.owner.as_ref())))
            .ok_or(NO_SUCH_WEBHOOK)
    }

    async fn after_change(&self, cx: &Context, webhook: &Webhook, outcome: &str) {
        log(cx, &webhook.id, outcome);
        if clicks::wants_clicks(webhook) {
            // So that the very next click is told. If this fails, the dispatcher does it.
            let _ = self.want_clicks(true).await;
        }
    }
}

/// The name of the claim which keeps a repeated request from adding a removed webhook again.
fn removal_of(id: &str) -> Digest {
    Digest::of(&[b"removed webhook", id.as_bytes()])
}

async fn check_url(courier: &dyn Courier, url: &str) -> Result<String> {
    courier.check(url).await.map_err(|why| Failure::invalid("url", why))
}

fn check_kinds(mut kinds: Vec<String>, owner: Option<&Owner>) -> Result<Vec<String>> {
    kinds.sort();
    kinds.dedup();
    if kinds.is_empty()
        || !kinds.iter().all(|it| it == LINK_CLICKED || KINDS.contains(&it.as_str()))
    {
        return Err(Failure::invalid(
            "events",
            format!("must hold one or more of {LINK_CLICKED}, {}", KINDS.join(", ")),
        ));
    }
    let has_no_owner = |kind: &&String| WITHOUT_OWNER.iter().any(|it| kind.starts_with(it));
    if let (Some(_), Some(kind)) = (owner, kinds.iter().find(has_no_owner)) {
        let why = format!("holds {kind}, which only an admin's webhook for all owners gets");
        return Err(Failure::invalid("events", why));
    }
    Ok(kinds)
}

/// The URL stays out of the log, since many hold a secret.
pub(super) fn log(cx: &Context, webhook: &str, outcome: &str) {
    tracing::info!(request = &*cx.request_id, caller = cx.to_string(), webhook, outcome, "webhook");
}
