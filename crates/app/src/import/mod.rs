//! Puts imported links and keys into the store. Every step may be repeated, so a run may be cut
//! off anywhere.

mod baseline;
mod catch_up;
mod chains;
mod clashes;
mod counts;
mod domains;
mod erased;
mod followed;
mod incoming;
mod links;
mod managers;
mod merge;
mod names;
mod outages;
mod records;
mod uploads;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use linklet_core::{
    Host, Owner, Time,
    domains::DomainList,
    event::Via,
    links::{Code, Link, LinkId},
};
use parking_lot::Mutex;

use self::{
    catch_up::Source,
    chains::Chains,
    clashes::{EarlierRows, clash},
    counts::Clicks,
};
pub use self::{
    incoming::{Given, Incoming, Item, Origin, Published, Shortened, Start},
    merge::Baselines,
    uploads::{PART_BYTES, Upload},
};
use crate::{
    App,
    access::{Action, Meter},
    context::Context,
    domains::refuse_blocked,
    failure::{Failure, Result},
    links::Effect,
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
    /// The ids that the rows of a table have brought into an empty store, each with a hash of its code.
    ids_taken: HashMap<LinkId, u64>,
    /// With those that this run has made, or would make.
    domains: Arc<DomainList>,
    chains: Chains,
    /// How many items the batches before this one had.
    done: u64,
    /// Links of this batch that an attempt has inserted, or may have, with their versions.
    inserted: Mutex<HashSet<(Code, i64)>>,
    /// How many links of this batch were made over a held or a freed name.
    made_otherwise: Mutex<usize>,
    /// How many links of this batch were taken from an allowance.
    paid: Mutex<u32>,
    started_at: Time,
    source: Option<Source>,
    is_own_export: bool,
    /// The ids of the people who were erased here.
    erased: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Mode {
    /// Say what would happen, and write nothing.
    pub dry_run: bool,
    /// Follow what the file has changed since an earlier run.
    pub update: bool,
    /// With `update`: also where that undoes an edit that was made here.
    pub overwrite: bool,
}

/// What became of one item.
pub enum Outcome {
    Link(Box<Imported>),
    /// Anything else, such as a key or a team.
    Record {
        is_new: bool,
    },
    RecordUpdated,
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
    /// There was nothing to do, and nothing to count.
    Nothing,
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
    /// The file's clicks were left out, since some of them may be here already.
    pub has_clicks_in_doubt: bool,
}

const CALLS_AT_ONCE: usize = 32;

impl<'a> Import<'a> {
    /// `owner` is whose all the links become, if the file is not to say.
    pub async fn begin(
        app: &'a App,
        cx: &Context,
        owner: Option<&Owner>,
        mode: Mode,
    ) -> Result<Self> {
        app.access.authorize(cx, Action::Import(owner))?;
        if !cx.is_admin() {
            app.access.limits.check(cx, Meter::Passwords)?;
        }
        let earlier = (mode.dry_run || mode.update).then(EarlierRows::default);
        let (had_links, domains) = (app.links.has_links().await?, app.domains.latest().await?);
        let erased = if cx.is_admin() { app.erased_people().await? } else { Vec::new() };
        let cx = Context { via: Via::Import, ..cx.clone() };
        Ok(Self {
            app,
            cx,
            mode,
            earlier,
            had_links,
            ids_taken: HashMap::new(),
            domains,
            chains: Chains::default(),
            done: 0,
            inserted: Mutex::default(),
            made_otherwise: Mutex::default(),
            paid: Mutex::default(),
            started_at: app.now(),
            source: None,
            is_own_export: false,
            erased,
        })
    }

    pub fn domains(&self) -> Arc<DomainList> {
        self.domains.clone()
    }

    /// It inserts in one batch, sees to the conflicts one by one, and then adds the clicks.
    async fn try_to_write(&mut self, mut items: Vec<Item>) -> Result<Vec<Outcome>> {
        self.app.access.check_again(&self.cx).await?;
        let is_for_anyone = |item: &Item| match item {
            Item::Link(row) => !row.origin.is_export(),
            item => matches!(item, Item::Domain(_)),
        };
        if !items.iter().all(is_for_anyone) {
            self.app.access.authorize(&self.cx, Action::TransferAll)?;
        }
        if let Some(Item::Start(start)) = items.first() {
            self.start(start).await?;
        }
        self.leave_erased_out(&mut items).await?;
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
        if self.had_links {
            let this = &*self;
            let checks = stream::iter(&mut admitted).map(|item| this.find_by_former_names(item));
            checks.buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().boxed().await?;
        }
        if !self.cx.is_admin() {
            self.check_and_pay(&mut admitted).await?;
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
            let rows = items
                .iter()
                .filter_map(incoming)
                .filter(|row| seen.insert((row.source_id, &row.link.code)));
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
            planned.iter().map(|it| &it.link).filter(|_| !this.mode.dry_run).collect();
        let inserted = this.app.links.insert_links(&this.cx, &batch).await;
        this.note_inserted(&batch, &inserted);
        let mut inserted = inserted.into_iter();
        let mut planned = planned.into_iter();
        let finish = items.into_iter().map(|item| {
            let inserted = incoming(&item).and_then(|_| planned.next().zip(inserted.next()));
            async move {
                match item {
                    Ok(row) => this.finish(*row, inserted).await,
                    Err(outcome) => Ok((outcome, Clicks::None)),
                }
            }
        });
        let (outcomes, clicks): (Vec<_>, Vec<_>) =
            stream::iter(finish).buffered(CALLS_AT_ONCE).try_collect().boxed().await?;
        if !this.mode.dry_run {
            this.add_clicks(clicks).await?;
            this.app.shared.steps.step_if_due().await;
        }
        Ok(outcomes)
    }

    /// Puts a link on its domain, and writes anything else.
    async fn place(&mut self, item: Item) -> Result<Admitted> {
        let mut row = match item {
            Item::Link(row) => row,
            Item::Released(code, id) => return self.release(code, id).await.map(Err),
            record => return self.write_record(record).await.map(Err),
        };
        if let Err(why) = self.by_own_host(&mut row.link.code) {
            return Ok(Err(Outcome::Refused(why.to_string())));
        }
        // A link that its domain kept internal stays so on a domain that would not.
        let (here, policy) =
            (self.domains.audience(row.link.code.domain().as_ref()), &mut row.link.policy);
        let of_its_domain = std::mem::take(&mut policy.domain_audience);
        if of_its_domain > here {
            policy.audience = policy.audience.max(of_its_domain);
        }
        if self.is_own_export {
            row.origin = Origin::OwnExport;
        }
        if !self.cx.is_admin() {
            self.narrow(&mut row)?;
        } else if row.origin == Origin::Table {
            self.keep_id_apart(&mut row.link);
        }
        self.chains.note_host(&row);
        Ok(Ok(row))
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
                if !row.origin.is_export() {
                    admitted = admitted
                        .and(refuse_blocked(&self.domains, None, &row.link))
                        .and(self.app.access.admit_audience(&self.cx, row.link.policy.audience));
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
        let as_named = |it: Link| Link { is_alias: it.is_alias || it.code != lower, ..it };
        let leads_elsewhere = |alias: Link| {
            let is_anothers = alias.owner.is_some() && alias.owner != link.owner;
            let is_remnant = alias.is_remnant() || link.is_remnant();
            alias.is_alias
                && ((is_anothers && alias.is_dead(self.app.now()))
                    || (!is_remnant && alias.target != link.target))
        };
        if self.app.links.named(&lower).await?.map(as_named).is_some_and(leads_elsewhere)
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
}

/// A link that is yet to be written, or else what became of the item.
type Admitted = Result<Box<Incoming>, Outcome>;

fn incoming(item: &Admitted) -> Option<&Incoming> {
    item.as_deref().ok()
}
