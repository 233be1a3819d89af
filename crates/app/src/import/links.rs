//! Decides what stands under a row's code, and writes that. A dry run decides in the same way.

use std::hash::BuildHasher;

use linklet_core::{
    Digest, Host, Seed, Time,
    links::{Code, Link, LinkId},
    store::StoreError,
};
use parking_lot::Mutex;

use super::{
    Import, Imported, Incoming, Origin, Outcome, Shortened,
    baseline::{Name, describe_conflicts},
    clashes::{clash, reconcile, repeat},
    counts::Clicks,
    managers::TAKEN,
    merge::{Baselines, Merged, with_baseline},
};
use crate::{
    failure::{Failure, Result},
    links::{Effect, Written},
};

pub(super) struct Decision {
    pub(super) link: Link,
    effect: Effect,
    shortened: Option<Shortened>,
    conflicts: Vec<Name>,
}

const MAX_COLLISIONS: usize = 16;

impl Import<'_> {
    /// What should stand under the row's code, given that `old` does now.
    pub(super) fn decide(&self, row: &Incoming, old: Option<&Link>, now: Time) -> Result<Decision> {
        old.iter().try_for_each(|old| self.refuse_anothers(old))?;
        let is_successor =
            |old: &Link| row.origin.is_export() && Some(row.link.created_at) > old.deleted_at;
        if let Some(old) =
            old.filter(|old| old.is_erased() && !row.link.is_remnant() && !is_successor(old))
        {
            return Err(clash(old, "was erased here; `linklet release` frees its name"));
        }
        // Its owner may bring a purged link back.
        let old = old.filter(|old| {
            !old.is_remnant() || row.link.is_remnant() || old.owner != row.link.owner
        });
        let mut new = row.link.clone();
        if let Some(old) = old.filter(|_| !row.origin.is_export()) {
            new.created_at = old.created_at;
            new.id = if Baselines::is_from(old, row) { old.id } else { new.id };
        }
        // A table gives a link the audience of its domain, which must not become its own here.
        if let Some(old) = old.filter(|old| {
            row.origin == Origin::Table
                && new.policy.audience == self.app.domains.known.audience_of(old)
        }) {
            new.policy.audience = old.policy.audience;
        }
        let shortened = row.given.limit(&mut new, &self.app.links.lifetimes, now);
        let Some(old) = old else {
            let is_prepared = row.origin == Origin::File
                && new.baselines.is_some()
                && shortened.is_none()
                && new.id == row.source_id;
            let link = if is_prepared { new } else { with_baseline(new, row) };
            return Ok(Decision {
                link,
                effect: Effect::Created,
                shortened,
                conflicts: Vec::new(),
            });
        };
        let Merged { link, conflicts } = if row.is_drawn && old.id != new.id {
            return Err(Failure::AliasTaken(old.code.clone()));
        } else if self.earlier.is_none()
            && old.version >= self.started_at.millis()
            && Baselines::is_unedited(old, &row.origin)
        {
            repeat(old, &new)?
        } else {
            reconcile(old, &new, row, self.mode, now)?
        };
        let effect = match () {
            () if link.id != old.id => Effect::Created,
            () if (Link { baselines: old.baselines.clone(), ..link.clone() }) == *old => {
                Effect::Unchanged
            }
            () => Effect::Changed,
        };
        let shortened = shortened.filter(|_| link.expires_at != old.expires_at);
        Ok(Decision { link, effect, shortened, conflicts })
    }

    /// A row that was copied in a spreadsheet has its original's id, and two links with one id would share their clicks
    /// and their limit. So a table's id is kept only where no other link can have it.
    pub(super) fn keep_id_apart(&mut self, link: &mut Link) {
        let hash = self.ids_taken.hasher().hash_one(&link.code);
        if self.had_links || *self.ids_taken.entry(link.id).or_insert(hash) != hash {
            link.id = LinkId::draw(seed_of(link.id, &link.code));
        }
    }

    /// `inserted` is what became of the plan for a free code, if that was tried.
    pub(super) async fn finish(
        &self,
        mut row: Incoming,
        inserted: Option<(Decision, Result<(), StoreError>)>,
    ) -> Result<(Outcome, Clicks)> {
        let Decision { mut link, effect, shortened, conflicts } = match inserted {
            Some((decision, Ok(()))) => decision,
            Some((_, Err(StoreError::Conflict))) | None => {
                match self.write_contested(&mut row).await {
                    Err(Failure::Clash(why)) => return Ok((Outcome::Refused(why), Clicks::None)),
                    Err(Failure::Gone) => return Ok((Outcome::Repeat, Clicks::None)),
                    written => written?,
                }
            }
            Some((_, Err(error))) => return Err(error.into()),
        };
        let lost_names = self.add_names(&mut link, &row).await?;
        if !self.mode.dry_run {
            self.app.links.settle_nesting(&self.cx, &mut link).await?;
        }
        let leads_elsewhere = |host: &Host| {
            self.domains.find(host).is_some_and(|it| Some(&it.host) != link.code.domain().as_ref())
        };
        let (stranded_on, is_drawn) =
            (row.published.host.take().filter(leads_elsewhere), row.is_drawn);
        let lost_old_days = self.app.stats.drop_old_detail(&mut row.detail.days);
        let clicks = self.clicks_for(&link, row).await?;
        let has_clicks_in_doubt = matches!(clicks, Clicks::InDoubt);
        let outcome = match describe_conflicts(&conflicts).or(lost_names) {
            Some(why) => Outcome::Refused(clash(&link, why).to_string()),
            None => Outcome::Link(
                Imported {
                    link,
                    effect,
                    is_drawn,
                    shortened,
                    stranded_on,
                    lost_old_days,
                    has_clicks_in_doubt,
                }
                .into(),
            ),
        };
        Ok((outcome, clicks))
    }

    /// Deals with whatever holds the code. It is `Gone` if the link was copied here, and purged here since.
    async fn write_contested(&self, row: &mut Incoming) -> Result<Decision> {
        if self.source.is_some() && !self.mode.overwrite && !row.link.is_remnant() {
            let stored = self.app.links.store.link(&row.link.code).await?;
            if stored.is_some_and(|it| it.is_remnant() && it.id == row.link.id) {
                return Err(Failure::Gone);
            }
        }
        for _ in 0..MAX_COLLISIONS {
            let last = Mutex::new(None);
            let change = |old: Option<&Link>, now| {
                Ok(last.lock().insert(self.decide(row, old, now)?).link.clone())
            };
            let taken = match self.write_name(&row.link.code, change).await {
                Err(Failure::AliasTaken(taken)) if row.is_drawn => taken,
                Err(Failure::AliasTaken(_)) => match self.renamed_to(row).await? {
                    Some(link) => {
                        (row.link.code, row.link.is_alias) = (link.code, link.is_alias);
                        continue;
                    }
                    None => return Err(clash(&row.link, TAKEN)),
                },
                written => {
                    let Written { link, effect } = written?;
                    *self.made_otherwise.lock() += usize::from(effect == Effect::Created);
                    return last
                        .into_inner()
                        .map(|it| Decision { link, ..it })
                        .ok_or_else(Failure::contended);
                }
            };
            let seed = seed_of(row.source_id, &taken);
            row.link.code = self.app.links.code_style.draw(seed).on(taken.domain().as_ref());
        }
        Err(Failure::contended())
    }

    pub(super) async fn write_name(
        &self,
        code: &Code,
        change: impl Fn(Option<&Link>, Time) -> Result<Link>,
    ) -> Result<Written> {
        match self.mode.dry_run {
            true => self.app.links.preview_name(code, change).await,
            false => self.app.links.write_name(&self.cx, code, change).await,
        }
    }
}

/// The same in every run, so that a later one finds what an earlier one drew.
fn seed_of(id: LinkId, code: &Code) -> Seed {
    Seed(Digest::of(&[id.to_string().as_bytes(), code.as_str().as_bytes()]))
}
