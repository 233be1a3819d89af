//! Brings a copy of an installation up to a later export: its keys, people, teams, domains, blocks and
//! webhooks follow the export, unless they were changed here.

use std::{collections::HashSet, sync::Arc};

use linklet_core::{
    Time,
    access::Team,
    links::{Code, Link},
    store::Recorded,
};
use serde::{Deserialize, Serialize};

use super::{
    Import, Item, Origin, Outcome,
    baseline::{Baseline, describe_conflicts},
    clashes::check_may_go,
    followed::{Followed, Kind},
    merge::Baselines,
};
use crate::failure::{Failure, Result};

/// The other store whose export is being imported.
pub(super) struct Source {
    store: Arc<str>,
    /// The ids of the [`Copied`] that the export has named so far.
    seen: HashSet<String>,
}

/// Under the id of the store that it is of.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct LastExport {
    made_at: Time,
}

/// Something other than a link that an export has brought.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Copied {
    store: String,
    kind: Kind,
    name: String,
    baseline: Baseline,
}

impl Recorded for LastExport {
    const KIND: &str = "last-export";
}

impl Recorded for Copied {
    const KIND: &str = "copied";
}

impl Copied {
    fn id(&self) -> String {
        format!("{} {} {}", self.store, self.kind, self.name)
    }
}

impl Import<'_> {
    pub(super) async fn start(&mut self, store: Arc<str>, made_at: Time) -> Result<()> {
        self.is_own_export = self.app.store_id().await? == *store;
        if self.is_own_export {
            return Ok(());
        }
        let last = self.app.records.get::<LastExport>(&store).await?;
        if let Some(LastExport { made_at: last }) =
            last.filter(|it| self.mode.update && it.made_at > made_at)
        {
            let why = format!(
                "was made before the export of {last}, which is here already; make a new one"
            );
            return Err(Failure::invalid("file", why));
        }
        if !self.mode.dry_run {
            let later = |last: Option<LastExport>| {
                Ok(last.filter(|it| it.made_at > made_at).or(Some(LastExport { made_at })))
            };
            self.app.records.write(&store, later).await?;
        }
        self.source = Some(Source { store, seen: HashSet::new() });
        Ok(())
    }

    /// Adds it, or follows it if an earlier export has brought it.
    pub(super) async fn write_record(&mut self, item: Item) -> Result<Outcome> {
        let (Some(source), Some(Followed { kind, name, fields })) =
            (&mut self.source, Followed::of(&item))
        else {
            return self.add_record(item).await;
        };
        let copied = Copied { store: source.store.to_string(), kind, name, baseline: fields };
        source.seen.insert(copied.id());
        match self.app.records.get::<Copied>(&copied.id()).await? {
            Some(before) if self.mode.update => self.follow(before, &item).await,
            Some(_) => self.add_record(item).await,
            None => {
                let outcome = self.add_record(item).await?;
                if !matches!(outcome, Outcome::Refused(_)) {
                    self.note(&copied.id(), Some(&copied)).await?;
                }
                Ok(outcome)
            }
        }
    }

    async fn follow(&mut self, before: Copied, item: &Item) -> Result<Outcome> {
        let what = format!("{} {}", before.kind, before.name);
        let (Some(ours), Some(theirs)) =
            (self.counterpart(item).await?.as_ref().and_then(Followed::of), Followed::of(item))
        else {
            return Ok(Outcome::Revoked(format!("The {what}")));
        };
        let base = if self.mode.overwrite { &ours.fields } else { &before.baseline };
        let mut found = Baseline::compare(Some(base), &ours.fields, &theirs.fields, |_| true);
        found.conflicts.retain(|name| name != Followed::BALANCE);
        if !self.mode.dry_run
            && let Some(why) = refusal(self.take(item, &found.to_take).await)?
        {
            return Ok(Outcome::Refused(format!("the {what}: {why}")));
        }
        self.note(&before.id(), Some(&Copied { baseline: found.next, ..before })).await?;
        Ok(match describe_conflicts(&found.conflicts) {
            Some(why) => Outcome::Refused(format!("the {what} {why}")),
            None if found.to_take.is_empty() => Outcome::Record { is_new: false },
            None => Outcome::RecordUpdated,
        })
    }

    /// For when all of the file has been written. It removes what the export no longer has.
    pub async fn end(&mut self) -> Result<Vec<Outcome>> {
        let Some(Source { store, seen }) = self.source.take().filter(|_| self.mode.update) else {
            return Ok(Vec::new());
        };
        let is_gone = |it: &Copied| *it.store == *store && !seen.contains(&it.id());
        let mut outcomes = Vec::new();
        for gone in self.app.records.all(is_gone).await? {
            let (id, what) = (gone.id(), format!("the {} {}", gone.kind, gone.name));
            let outcome = match (gone.kind, gone.name.parse()) {
                (Kind::Team, Ok(owner)) => self.follow(gone, &Item::Team(Team::new(owner))).await?,
                _ => match self.remove(gone.kind, &gone.name).await {
                    Ok(was_here) => {
                        if was_here {
                            Outcome::RecordUpdated
                        } else {
                            Outcome::Nothing
                        }
                    }
                    Err(failure) => Outcome::Refused(format!(
                        "{what} is gone in the file, but stays: {}",
                        refusal(Err(failure))?.unwrap_or_default()
                    )),
                },
            };
            if !matches!(outcome, Outcome::Refused(_)) {
                self.note(&id, None).await?;
            }
            outcomes.push(outcome);
        }
        Ok(outcomes)
    }

    pub(super) async fn release(&self, code: Code) -> Result<Outcome> {
        let Some(source) = self.source.as_ref().filter(|_| self.mode.update) else {
            return Ok(Outcome::Nothing);
        };
        let origin = Origin::Export(source.store.clone());
        let release = |old: Option<&Link>, now| {
            let old = old
                .filter(|old| Baselines::of(old).find(&origin).is_some())
                .ok_or(Failure::NoSuchLink)?;
            check_may_go(old, &origin, self.mode, now).map(|()| old.released(now))
        };
        match self.write_name(&code, release).await {
            Ok(_) => Ok(Outcome::RecordUpdated),
            Err(Failure::NoSuchLink) => Ok(Outcome::Nothing),
            Err(Failure::Clash(why)) => Ok(Outcome::Refused(why)),
            Err(failure) => Err(failure),
        }
    }

    async fn note(&self, id: &str, copied: Option<&Copied>) -> Result<()> {
        if !self.mode.dry_run {
            self.app.records.write(id, |_| Ok(copied.cloned())).await?;
        }
        Ok(())
    }
}

/// Only the store's own failure ends the import.
pub(super) fn refusal(outcome: Result<()>) -> Result<Option<String>> {
    match outcome {
        Err(failure @ Failure::Store(_)) => Err(failure),
        outcome => Ok(outcome.err().map(|why| why.to_string())),
    }
}
