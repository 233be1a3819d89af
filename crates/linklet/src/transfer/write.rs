//! Puts incoming links into the store. Every step may be repeated, so a run may be cut off anywhere.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_core::{
    Addition, Digest, Key, Link, Round, Seed, Tally, Time,
    store::{Shelf, Store, StoreError},
};
use linklet_serve::{Backends, Settings};
use linklet_store::{IfMissing, StoreUrl};

use super::{
    clashes::{EarlierRows, reconcile},
    import::Batch,
    outcome::Outcome,
    read::Place,
    row::{Incoming, Item},
};

pub(super) struct Writer<'a> {
    settings: &'a Settings,
    /// `None` in a dry run on a store that is yet to be made.
    store: Option<Arc<dyn Store>>,
    /// Kept where the store cannot tell a code that is in the file twice.
    earlier: Option<EarlierRows>,
    /// An empty store has no alias that an incoming code could hide.
    was_empty: bool,
    dry_run: bool,
    update: bool,
}

const CALLS_AT_ONCE: usize = 32;
const TURNS: usize = 16;

impl<'a> Writer<'a> {
    pub(super) async fn open(settings: &'a Settings, dry_run: bool, update: bool) -> Result<Self> {
        let store = match &settings.store_url {
            StoreUrl::Sqlite(path) if dry_run && !path.exists() => None,
            url if dry_run => Some(linklet_store::open(url, IfMissing::Refuse).await?),
            _ => Some(Backends::prepared_store(settings).await?),
        };
        let store = match store {
            Some(store) if dry_run && !store.is_prepared().await? => None,
            store => store,
        };
        let was_empty = match &store {
            Some(store) => store.list(&Shelf::All, None, 1).await?.is_empty(),
            None => true,
        };
        let earlier = (dry_run || update).then(EarlierRows::default);
        Ok(Self { settings, store, earlier, was_empty, dry_run, update })
    }

    pub(super) async fn write(&mut self, mut batch: Batch) -> Result<Vec<(Place, Outcome)>> {
        batch.retain_mut(|(_, item)| !self.is_repeat(item));
        self.put(batch).await.context("the import stopped; run it again to go on")
    }

    /// Returns advice for someone who has no way yet to manage what they have imported.
    pub(super) async fn close(self) -> Option<&'static str> {
        let store = self.store?;
        let has_no_key = self.settings.admin_key.is_none()
            && store.keys().await.is_ok_and(|keys| keys.is_empty());
        store.close().await;
        has_no_key.then_some("This store has no key yet: linklet keys create --owner admin --admin")
    }

    fn writable(&self) -> Option<&dyn Store> {
        self.store.as_deref().filter(|_| !self.dry_run)
    }

    /// A row that contradicts an earlier one becomes a refusal.
    fn is_repeat(&mut self, item: &mut Result<Item>) -> bool {
        let (Some(earlier), Some(link)) = (&mut self.earlier, link_in(item)) else { return false };
        earlier.repeats(link).unwrap_or_else(|why| {
            *item = Err(why);
            false
        })
    }

    /// Inserts in one batch, sees to the conflicts one by one, and then adds the clicks.
    async fn put(&self, mut batch: Batch) -> Result<Vec<(Place, Outcome)>> {
        if !self.was_empty {
            let checks = stream::iter(&mut batch).map(|(_, item)| self.spare_alias(item));
            checks.buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().await?;
        }
        let links = batch.iter().filter_map(|(_, item)| link_in(item).cloned());
        let mut inserted = match self.writable() {
            Some(store) => store.insert(links.collect()).await.into_iter(),
            None => Vec::new().into_iter(),
        };
        let settle = batch.into_iter().map(|(place, item)| {
            let inserted = link_in(&item).and_then(|_| inserted.next());
            async move {
                let (outcome, clicks) = match item {
                    Ok(Item::Link(incoming)) => self.settle(*incoming, inserted).await?,
                    Ok(Item::Key(key)) => (self.put_key(&key).await?, None),
                    Err(why) => (Outcome::Refused(format!("{why:#}")), None),
                };
                anyhow::Ok(((place, outcome), clicks))
            }
        });
        let (outcomes, clicks): (Vec<_>, Vec<_>) =
            stream::iter(settle).buffered(CALLS_AT_ONCE).try_collect().await?;
        if let Some(store) = self.writable() {
            store.add_clicks(clicks.into_iter().flatten().collect(), Some(Round::IMPORT)).await?;
        }
        Ok(outcomes)
    }

    /// Refuses a new code that is a spelling of an alias, since it would take that alias's visits.
    async fn spare_alias(&self, item: &mut Result<Item>) -> Result<()> {
        let (Some(store), Some(Link { code, target, .. })) = (&self.store, link_in(item)) else {
            return Ok(());
        };
        let Some(lower) = code.lower_case() else { return Ok(()) };
        let leads_elsewhere = |alias: Link| {
            alias.is_alias && alias.target != *target && !alias.is_purged(Time::now())
        };
        if store.link(&lower).await?.is_some_and(leads_elsewhere)
            && store.link(code).await?.is_none()
        {
            let (code, alias) = (code.as_str(), lower.as_str());
            *item = Err(anyhow!(
                "{code:?} is a spelling of the alias {alias:?}, which leads elsewhere"
            ));
        }
        Ok(())
    }

    async fn put_key(&self, key: &Key) -> Result<Outcome> {
        let is_new = match (self.writable(), &self.store) {
            (Some(store), _) => went_in(store.insert_key(key).await)?,
            (None, Some(store)) => store.key(&key.id()).await?.is_none(),
            (None, None) => true,
        };
        Ok(if is_new { Outcome::New { is_disabled: false } } else { Outcome::Same })
    }

    /// Also gives the row's clicks, if the stored link is the row's own.
    async fn settle(
        &self,
        mut incoming: Incoming,
        inserted: Option<Result<(), StoreError>>,
    ) -> Result<(Outcome, Option<Addition>)> {
        let id = incoming.link.id;
        let mut outcome = match inserted.map(went_in).transpose()? {
            Some(true) => Outcome::added(&incoming.link),
            _ => self.place(&mut incoming).await?,
        };
        let Incoming { link, tally, is_drawn, .. } = incoming;
        if is_drawn && matches!(outcome, Outcome::New { .. } | Outcome::Same) {
            let short_url = self.settings.public_url.short_url(&link.code);
            let line = format!("{short_url}\t{}", link.target);
            outcome = Outcome::Drawn { is_new: !matches!(outcome, Outcome::Same), line };
        }
        let is_ours = link.id == id && !matches!(outcome, Outcome::Refused(_));
        Ok((outcome, (is_ours && tally != Tally::default()).then(|| Addition::to(&link, tally))))
    }

    /// Deals with whatever holds the code. Unless it is refused, the link is then the stored one.
    async fn place(&self, incoming: &mut Incoming) -> Result<Outcome> {
        let Some(store) = &self.store else { return Ok(Outcome::added(&incoming.link)) };
        for _ in 0..TURNS {
            let (held, now) = (store.link(&incoming.link.code).await?, Time::now());
            let (mut link, outcome) = match held.as_ref().filter(|old| !old.is_purged(now)) {
                None => (incoming.link.clone(), Outcome::added(&incoming.link)),
                Some(old) if incoming.is_drawn && old.id != incoming.link.id => {
                    let id = incoming.link.id.to_string();
                    let seed = Seed(Digest::of(&[id.as_bytes(), old.code.as_str().as_bytes()]));
                    incoming.link.code = self.settings.code_style.draw(seed);
                    continue;
                }
                Some(old) => match reconcile(old, incoming, self.update) {
                    Ok(same) if same == *old => (same, Outcome::Same),
                    Ok(new) => (new.stamped(&self.settings.lifetimes, now), Outcome::Updated),
                    Err(why) => {
                        return Ok(Outcome::Refused(format!("{:?} {why}", old.code.as_str())));
                    }
                },
            };
            if matches!(outcome, Outcome::Same) || self.write_over(held, &mut link).await? {
                incoming.link = link;
                return Ok(outcome);
            }
        }
        Ok(Outcome::Refused("others keep changing this link; run it again".into()))
    }

    /// False if someone else wrote first.
    async fn write_over(&self, held: Option<Link>, link: &mut Link) -> Result<bool> {
        let Some(store) = self.writable() else { return Ok(true) };
        let Some(old) = held else {
            return Ok(went_in(store.insert(vec![link.clone()]).await.remove(0))?);
        };
        link.version = old.next_version(Time::now());
        let is_written = went_in(store.replace(link, old.version).await)?;
        // The statistics must learn of the link's new end, whether or not the row has clicks.
        if is_written && old.purge_at.or(link.purge_at).is_some() {
            store.add_clicks(vec![Addition::to(link, Tally::default())], None).await?;
        }
        Ok(is_written)
    }
}

fn link_in(item: &Result<Item>) -> Option<&Link> {
    if let Ok(Item::Link(incoming)) = item { Some(&incoming.link) } else { None }
}

fn went_in(written: Result<(), StoreError>) -> Result<bool, StoreError> {
    match written {
        Err(StoreError::Conflict) => Ok(false),
        written => written.map(|()| true),
    }
}
