//! Puts imported links and keys into the store. Every step may be repeated, so a run may be cut
//! off anywhere.

mod chains;
mod clashes;
mod domains;
mod incoming;
mod outages;
mod records;

use std::{collections::HashSet, sync::Arc};

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use linklet_core::{
    Digest, Host, Seed, Time,
    domains::DomainList,
    event::Via,
    links::{Code, Link},
    stats::NewClicks,
    store::StoreError,
};
use parking_lot::Mutex;

pub use self::incoming::{Given, Incoming, Item, Published, Shortened};
use self::{
    chains::Chains,
    clashes::{EarlierRows, clash, reconcile},
};
use crate::{
    App,
    access::Action,
    context::Context,
    domains::refuse_blocked,
    failure::{Failure, Result},
    links::{Effect, Written},
};

/// One run, over any number of batches.
pub struct Import<'a> {
    app: &'a App,
    cx: Context,
    mode: Mode,
    /// Kept where the store cannot tell that a code is in the file twice.
    earlier: Option<EarlierRows>,
    /// An empty store has no alias that an incoming code could hide.
    had_links: bool,
    /// With those that this run has made, or would make.
    domains: Arc<DomainList>,
    chains: Chains,
    /// How many items the batches before this one had.
    done: u64,
    /// Links of this batch that an attempt has inserted, or may have, with their versions.
    inserted: Mutex<HashSet<(Code, i64)>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Mode {
    /// Say what would happen, and write nothing.
    pub dry_run: bool,
    /// Let the file overwrite links that an earlier run brought in.
    pub update: bool,
}

/// What became of one item.
pub enum Outcome {
    Link(Box<Imported>),
    /// Anything else, such as a key or a team.
    Record {
        is_new: bool,
    },
    Domain {
        host: Host,
        other_hosts: Vec<Host>,
        is_new: bool,
        /// Its hosts led to the default domain so far, and that may have links.
        takes_visits: bool,
    },
    Event,
    /// The row only repeats an earlier one.
    Repeat,
    /// It was taken away here, and stays so. Holds what it is.
    Revoked(String),
    Refused(String),
}

pub struct Imported {
    /// As the store now holds it.
    pub link: Link,
    pub effect: Effect,
    pub is_drawn: bool,
    pub shortened: Option<Shortened>,
    /// It was published on this host, which leads to another domain here.
    pub stranded_on: Option<Host>,
    /// Some of its days of clicks are older than statistics are kept, and were left out.
    pub lost_old_days: bool,
}

const CALLS_AT_ONCE: usize = 32;
const LINKS_WITH_DETAIL_PER_CALL: usize = 50;
const MAX_COLLISIONS: usize = 16;

impl<'a> Import<'a> {
    pub async fn begin(app: &'a App, cx: &Context, mode: Mode) -> Result<Self> {
        app.access.authorize(cx, Action::Import)?;
        let earlier = (mode.dry_run || mode.update).then(EarlierRows::default);
        let (had_links, domains) = (app.links.has_links().await?, app.domains.latest().await?);
        let cx = Context { via: Via::Import, ..cx.clone() };
        Ok(Self {
            app,
            cx,
            mode,
            earlier,
            had_links,
            domains,
            chains: Chains::default(),
            done: 0,
            inserted: Mutex::default(),
        })
    }

    /// It inserts in one batch, sees to the conflicts one by one, and then adds the clicks.
    async fn try_to_write(&mut self, items: Vec<Item>) -> Result<Vec<Outcome>> {
        self.write_events(&items).await?;
        // All of a batch's hosts are known before any of its targets is judged.
        let mut placed = Vec::with_capacity(items.len());
        for item in items {
            placed.push(self.place(item).await?);
        }
        let mut admitted = Vec::with_capacity(placed.len());
        for (item, number) in placed.into_iter().zip(self.done..) {
            admitted.push(match item {
                Ok(row) => self.admit(row, number).await?,
                done => done,
            });
        }
        let (this, mut items) = (&*self, admitted);
        if this.had_links {
            let checks =
                stream::iter(&mut items).map(|item| this.refuse_if_it_hides_an_alias(item));
            checks.buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().boxed().await?;
        }
        if !this.mode.dry_run {
            // A second row for the same link will not be applied.
            let mut seen = HashSet::new();
            let rows = items.iter().filter_map(incoming).filter(|row| seen.insert(row.link.id));
            let spend: Vec<_> =
                rows.filter(|it| it.visits_spent > 0).map(|it| this.spend_visits(it)).collect();
            let spend = stream::iter(spend);
            spend.buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().boxed().await?;
        }
        let now = this.app.now();
        let planned: Vec<_> = items
            .iter()
            .filter_map(incoming)
            .map(|row| this.decide(row, None, now))
            .collect::<Result<_>>()?;
        let batch: Vec<_> =
            planned.iter().map(|(link, _)| link).filter(|_| !this.mode.dry_run).collect();
        let inserted = this.app.links.insert_links(&this.cx, &batch).await;
        this.note_inserted(&batch, &inserted);
        let mut inserted = inserted.into_iter();
        let mut planned = planned.into_iter();
        let finish = items.into_iter().map(|item| {
            let inserted = incoming(&item).and_then(|_| planned.next().zip(inserted.next()));
            async move {
                match item {
                    Ok(row) => this.finish(*row, inserted).await,
                    Err(outcome) => Ok((outcome, None)),
                }
            }
        });
        let (outcomes, clicks): (Vec<_>, Vec<_>) =
            stream::iter(finish).buffered(CALLS_AT_ONCE).try_collect().boxed().await?;
        if !this.mode.dry_run {
            this.add_clicks(clicks.into_iter().flatten()).await?;
            this.app.shared.steps.step_if_due().await;
        }
        Ok(outcomes)
    }

    async fn add_clicks(&self, clicks: impl Iterator<Item = NewClicks>) -> Result<()> {
        let (bare, with_days): (Vec<_>, Vec<_>) = clicks.partition(|it| it.days.is_empty());
        for some in [&bare[..]].into_iter().chain(with_days.chunks(LINKS_WITH_DETAIL_PER_CALL)) {
            self.app.stats.import_clicks(some.to_vec()).await?;
        }
        Ok(())
    }

    /// Puts a link on its domain, and writes anything else.
    async fn place(&mut self, item: Item) -> Result<Admitted> {
        match item {
            Item::Key(key) => self.write_key(&key).await.map(Err),
            Item::Revocation(it) => self.write_revocation(it).await.map(Err),
            Item::Hosts(hosts) => self.write_hosts(&hosts).await.map(Err),
            Item::Person(person) => self.write_person(*person).await.map(Err),
            Item::Team(team) => self.write_team(&team).await.map(Err),
            Item::Block(block) => self.write_block(block).await.map(Err),
            Item::Webhook(webhook) => self.write_webhook(*webhook).await.map(Err),
            Item::Event(_) => Ok(Err(Outcome::Event)),
            Item::Domain(domain) => self.write_domain(&domain).await.map(Err),
            Item::Link(mut row) => Ok(match self.by_own_host(&mut row.link.code) {
                Ok(()) => {
                    self.chains.note_host(&row);
                    Ok(row)
                }
                Err(why) => Err(Outcome::Refused(why.to_string())),
            }),
        }
    }

    /// Checks a link against the rows before it.
    async fn admit(&mut self, row: Box<Incoming>, number: u64) -> Result<Admitted> {
        let is_first = async {
            if let Some(earlier) = &mut self.earlier
                && earlier.repeats(&row.link, number)?
            {
                return Ok(false);
            }
            if !row.link.blocked && row.link.deleted_at.is_none() {
                let mut admitted = self.app.links.admit_policy(&self.domains, &row.link.policy);
                if !row.is_archived {
                    admitted = admitted.and(refuse_blocked(&self.domains, None, &row.link));
                }
                admitted.map_err(|why| clash(&row.link, format!("cannot come in: its {why}")))?;
            }
            self.chains.admit(self.app, &self.domains, &row.link).await.map(|()| true)
        };
        match is_first.await {
            Ok(true) => Ok(Ok(row)),
            Ok(false) => Ok(Err(Outcome::Repeat)),
            Err(Failure::Clash(why)) => Ok(Err(Outcome::Refused(why))),
            Err(failure) => Err(failure),
        }
    }

    /// Refuses a new code that differs from an alias only in case, since it would take its visits.
    async fn refuse_if_it_hides_an_alias(&self, item: &mut Admitted) -> Result<()> {
        let Some(Incoming { link, .. }) = incoming(item) else { return Ok(()) };
        let Some(lower) = link.code.lower_case() else { return Ok(()) };
        let leads_elsewhere = |alias: Link| {
            let is_anothers = alias.owner.is_some() && alias.owner != link.owner;
            let is_remnant = alias.is_remnant() || link.is_remnant();
            alias.is_alias
                && ((is_anothers && alias.is_dead(self.app.now()))
                    || (!is_remnant && alias.target != link.target))
        };
        if self.app.links.holder(&lower).await?.is_some_and(leads_elsewhere)
            && self.app.links.store.link(&link.code).await?.is_none()
        {
            let why = format!(
                "differs only in case from the alias {:?}, which leads elsewhere or is another owner's",
                lower.as_str()
            );
            *item = Err(Outcome::Refused(clash(link, why).to_string()));
        }
        Ok(())
    }

    /// Before the link is written, so that a one-time link is never alive again, not even briefly.
    /// A link that has a limit here already keeps its own count.
    async fn spend_visits(&self, row: &Incoming) -> Result<()> {
        let (link, _) = self.decide(row, None, self.app.now())?;
        let gains_limit =
            |old: Link| self.mode.update && old.target == link.target && !old.policy.has_limit();
        if self
            .app
            .links
            .stored(&link.code)
            .await?
            .filter(|old| old.id == link.id)
            .is_none_or(gains_limit)
        {
            self.app.links.visits.spend_visits(link.id, row.visits_spent, row.visits_spent).await?;
        }
        Ok(())
    }

    /// Also gives the row's clicks, if the stored link is the row's own.
    async fn finish(
        &self,
        mut row: Incoming,
        inserted: Option<(Decision, Result<(), StoreError>)>,
    ) -> Result<(Outcome, Option<NewClicks>)> {
        let (Written { mut link, effect }, shortened) = match inserted {
            Some(((link, shortened), Ok(()))) => {
                (Written { link, effect: Effect::Created }, shortened)
            }
            Some((_, Err(StoreError::Conflict))) | None => {
                match self.write_contested(&mut row).await {
                    Err(Failure::Clash(why)) => return Ok((Outcome::Refused(why), None)),
                    placed => placed?,
                }
            }
            Some((_, Err(error))) => return Err(error.into()),
        };
        if !self.mode.dry_run {
            self.app.links.settle_nesting(&self.cx, &mut link).await?;
        }
        let leads_elsewhere = |host: &Host| {
            self.domains.find(host).is_some_and(|it| Some(&it.host) != link.code.domain().as_ref())
        };
        let stranded_on = row.published.host.filter(leads_elsewhere);
        let lost_old_days = self.app.stats.drop_old_detail(&mut row.days);
        let mut has_clicks = link.id == row.link.id && !link.is_remnant() && !row.totals.is_empty();
        // An earlier attempt may have written only some of its clicks.
        let was_free = self.inserted.lock().contains(&(link.code.clone(), link.version));
        if has_clicks && !was_free && row.is_archived {
            // The export may be this store's own.
            has_clicks = !self.app.stats.has_counted(&link, &row.totals).await?;
        }
        let clicks = has_clicks.then(|| NewClicks::imported(&link, row.totals, row.days));
        let shortened = shortened.filter(|_| effect != Effect::Unchanged);
        let is_drawn = row.is_drawn;
        let imported = Imported { link, effect, is_drawn, shortened, stranded_on, lost_old_days };
        Ok((Outcome::Link(imported.into()), clicks))
    }

    /// Deals with whatever holds the code.
    async fn write_contested(&self, row: &mut Incoming) -> Result<(Written, Option<Shortened>)> {
        for _ in 0..MAX_COLLISIONS {
            let shortened = Mutex::new(None);
            let change = |old: Option<&Link>, now| {
                let (link, how) = self.decide(row, old, now)?;
                *shortened.lock() = how;
                Ok(link)
            };
            let written = if self.mode.dry_run {
                self.app.links.preview_name(&row.link.code, change).await
            } else {
                self.app.links.write_name(&self.cx, &row.link.code, change).await
            };
            let Err(Failure::AliasTaken(taken)) = written else {
                return Ok((written?, shortened.into_inner()));
            };
            let id = row.link.id.to_string();
            let seed = Seed(Digest::of(&[id.as_bytes(), taken.as_str().as_bytes()]));
            row.link.code = self.app.links.code_style.draw(seed).on(taken.domain().as_ref());
        }
        Err(Failure::contended())
    }

    /// What should stand under the row's code, given that `old` does now.
    fn decide(&self, row: &Incoming, old: Option<&Link>, now: Time) -> Result<Decision> {
        // Its owner may bring a purged link back.
        let old = old.filter(|old| {
            !old.is_remnant() || row.link.is_remnant() || old.owner != row.link.owner
        });
        let mut link = match old {
            None => row.link.clone(),
            Some(old) if row.is_drawn && old.id != row.link.id => {
                return Err(Failure::AliasTaken(old.code.clone()));
            }
            Some(old) => reconcile(old, row, self.mode.update)?,
        };
        if old.is_some_and(|old| old.expires_at == link.expires_at) {
            return Ok((link, None));
        }
        let shortened = row.given.limit(&mut link, &self.app.links.lifetimes, now);
        // Writing a link sets its purge time, and a different one must not pass for a change.
        Ok((Link { purge_at: old.map_or(link.purge_at, |old| old.purge_at), ..link }, shortened))
    }
}

/// A link that is yet to be written, or else what became of the item.
type Admitted = Result<Box<Incoming>, Outcome>;
type Decision = (Link, Option<Shortened>);

fn incoming(item: &Admitted) -> Option<&Incoming> {
    item.as_deref().ok()
}
