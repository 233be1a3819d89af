//! Puts incoming links into the store. Every step may be repeated, so a run may be cut off anywhere.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow};
use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_core::{
    Addition, Digest, Link, Round, Seed, Tally, Target, Time,
    store::{Shelf, Store, StoreError},
};
use linklet_serve::{Backends, Settings};
use linklet_store::StoreUrl;

use super::{
    import::Batch,
    read::Place,
    row::{Given, Incoming, Item},
};

pub(super) enum Outcome {
    New {
        is_disabled: bool,
    },
    /// The row had no code, so its reader must be told which it got.
    Drawn {
        is_new: bool,
        line: String,
    },
    Updated,
    Same,
    Refused(String),
}

pub(super) struct Writer<'a> {
    settings: &'a Settings,
    /// `None` in a dry run on a store that is yet to be made.
    store: Option<Arc<dyn Store>>,
    /// A hash of each code so far, with a hash of its target. Kept where the store cannot tell a
    /// code that is in the file twice: in a dry run, and in an update.
    seen: HashMap<i64, i64>,
    /// An empty store has no alias that an incoming code could hide.
    was_empty: bool,
    dry_run: bool,
    update: bool,
}

const CALLS_AT_ONCE: usize = 32;
const PICK_A_DOMAIN: &str = "if the file has several domains, pick one with --domain";
const RUN_AGAIN: &str = "the import stopped; run it again to go on";

impl<'a> Writer<'a> {
    pub(super) async fn open(settings: &'a Settings, dry_run: bool, update: bool) -> Result<Self> {
        let store = match &settings.store_url {
            StoreUrl::Sqlite(path) if dry_run && !path.exists() => None,
            url if dry_run => {
                Some(linklet_store::open(url, linklet_store::IfMissing::Refuse).await?)
            }
            _ => Some(Backends::prepared_store(settings).await?),
        };
        let was_empty = match &store {
            Some(store) => store.list(&Shelf::All, None, 1).await?.is_empty(),
            None => true,
        };
        Ok(Self { settings, store, seen: HashMap::new(), was_empty, dry_run, update })
    }

    pub(super) async fn write(&mut self, mut batch: Batch) -> Result<Vec<(Place, Outcome)>> {
        if self.dry_run || self.update {
            batch.retain_mut(|(_, item)| self.is_first_of_its_kind(item));
        }
        if !self.was_empty {
            let checks = stream::iter(&mut batch).map(|(_, item)| self.spare_alias(item));
            checks.buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().await.context(RUN_AGAIN)?;
        }
        let links = batch.iter().filter_map(|(_, item)| item.as_ref().ok()?.incoming());
        let mut inserted = match self.writable() {
            Some(store) => {
                store.insert(links.map(|incoming| incoming.link.clone()).collect()).await
            }
            None => Vec::new(),
        }
        .into_iter();
        let settle = batch.into_iter().map(|(place, item)| {
            let inserted = matches!(item, Ok(Item::Link(_))).then(|| inserted.next()).flatten();
            self.settle(place, item, inserted)
        });
        let settled: Vec<_> =
            stream::iter(settle).buffered(CALLS_AT_ONCE).try_collect().await.context(RUN_AGAIN)?;

        let (mut outcomes, mut clicks) = (Vec::new(), Vec::new());
        for (place, outcome, stored) in settled {
            if let Some((link, tally)) = stored {
                clicks.extend((tally != Tally::default()).then(|| Addition::to(&link, tally)));
            }
            outcomes.push((place, outcome));
        }
        if let Some(store) = self.writable() {
            store.add_clicks(clicks, Some(Round::IMPORT)).await.context(RUN_AGAIN)?;
        }
        Ok(outcomes)
    }

    /// Returns advice for someone who has no way yet to manage what they have imported.
    pub(super) async fn close(self) -> &'static str {
        let Some(store) = self.store else { return "" };
        let has_no_key = self.settings.admin_key.is_none()
            && store.keys().await.is_ok_and(|keys| keys.is_empty());
        store.close().await;
        if has_no_key {
            "\nThis store has no key yet: linklet keys create --owner admin --admin"
        } else {
            ""
        }
    }

    fn writable(&self) -> Option<&dyn Store> {
        self.store.as_deref().filter(|_| !self.dry_run)
    }

    /// False for a row that only repeats an earlier one. One that contradicts it becomes a refusal.
    fn is_first_of_its_kind(&mut self, item: &mut Result<Item>) -> bool {
        let Ok(Item::Link(incoming)) = item else { return true };
        let Link { code, target, .. } = &incoming.link;
        match self.seen.entry(Target::from_stored(code.as_str()).hash()) {
            Entry::Vacant(first) => drop(first.insert(target.hash())),
            Entry::Occupied(first) if *first.get() == target.hash() => return false,
            Entry::Occupied(_) => {
                *item = Err(anyhow!(
                    "{:?} has another target further up; {PICK_A_DOMAIN}",
                    code.as_str()
                ))
            }
        }
        true
    }

    /// Refuses a new code that is a spelling of an alias, since it would take that alias's visits.
    async fn spare_alias(&self, item: &mut Result<Item>) -> Result<()> {
        let (Some(store), Ok(Item::Link(incoming))) = (&self.store, &*item) else { return Ok(()) };
        let Link { code, target, .. } = &incoming.link;
        let Some(lower) = code.lower_case() else { return Ok(()) };
        let alias =
            store.link(&lower).await?.filter(|alias| alias.is_alias && alias.target != *target);
        if alias.is_some_and(|alias| !alias.is_purged(Time::now()))
            && store.link(code).await?.is_none()
        {
            *item = Err(anyhow!(
                "{:?} is a spelling of the alias {:?}, which leads elsewhere",
                code.as_str(),
                lower.as_str()
            ));
        }
        Ok(())
    }

    /// Also gives the stored link with the clicks that belong to it.
    async fn settle(
        &self,
        place: Place,
        item: Result<Item>,
        inserted: Option<Result<(), StoreError>>,
    ) -> Result<(Place, Outcome, Option<(Link, Tally)>)> {
        let Incoming { mut link, tally, is_drawn, given } = match item {
            Ok(Item::Link(incoming)) => *incoming,
            Err(why) => return Ok((place, Outcome::Refused(format!("{why:#}")), None)),
            Ok(Item::Key(key)) => {
                let is_new = match (self.writable(), &self.store) {
                    (Some(store), _) => went_in(store.insert_key(&key).await)?,
                    (None, Some(store)) => store.key(&key.id()).await?.is_none(),
                    (None, None) => true,
                };
                return Ok((
                    place,
                    if is_new { Outcome::New { is_disabled: false } } else { Outcome::Same },
                    None,
                ));
            }
        };
        let id = link.id;
        let mut outcome = match inserted.map(went_in).transpose()? {
            Some(true) => new(&link),
            _ => self.meet(&mut link, is_drawn, given).await?,
        };
        if is_drawn && matches!(outcome, Outcome::New { .. } | Outcome::Same) {
            let line =
                format!("{}\t{}", self.settings.public_url.short_url(&link.code), link.target);
            outcome = Outcome::Drawn { is_new: !matches!(outcome, Outcome::Same), line };
        }
        let is_ours = link.id == id && !matches!(outcome, Outcome::Refused(_));
        Ok((place, outcome, is_ours.then_some((link, tally))))
    }

    /// Deals with whatever holds the code. Afterwards `link` is what is stored, unless it is refused.
    async fn meet(&self, link: &mut Link, is_drawn: bool, given: Given) -> Result<Outcome> {
        let Some(store) = &self.store else { return Ok(new(link)) };
        for _ in 0..16 {
            let now = Time::now();
            let (outcome, over) = match store.link(&link.code).await? {
                None => (new(link), None),
                Some(old) if old.is_purged(now) => (new(link), Some(old)),
                Some(old) if old.id != link.id && is_drawn => {
                    link.code = self.settings.code_style.draw(Seed(Digest::of(&[
                        link.id.to_string().as_bytes(),
                        old.code.as_str().as_bytes(),
                    ])));
                    continue;
                }
                Some(old) => match self.follow(&old, link, is_drawn, given) {
                    Err(why) => {
                        return Ok(Outcome::Refused(format!("{:?} {why}", old.code.as_str())));
                    }
                    Ok(followed) if followed == old => {
                        *link = old;
                        return Ok(Outcome::Same);
                    }
                    Ok(followed) => {
                        *link = followed.stamped(&self.settings.lifetimes, now);
                        (Outcome::Updated, Some(old))
                    }
                },
            };
            let Some(store) = self.writable() else { return Ok(outcome) };
            let written = match over {
                None => store.insert(vec![link.clone()]).await.remove(0),
                Some(old) => {
                    link.version = old.next_version(now);
                    store.replace(link, old.version).await
                }
            };
            if went_in(written)? {
                // The statistics must learn of the link's new end, whether or not the row has clicks.
                store.add_clicks(vec![Addition::to(link, Tally::default())], None).await?;
                return Ok(outcome);
            }
        }
        Ok(Outcome::Refused("others keep changing this link; run it again".into()))
    }

    /// What `old` should become. A link that was taken down here stays down.
    fn follow(&self, old: &Link, new: &Link, is_drawn: bool, given: Given) -> Result<Link, String> {
        let is_ours = old.id == new.id;
        if self.update && is_ours && !is_drawn && old.deleted_at.is_none() {
            if old.owner != new.owner {
                return Err("has another owner; to update it, name that one with --owner".into());
            }
            let from = |is_given| if is_given { new } else { old };
            return Ok(Link {
                target: new.target.clone(),
                title: from(given.title).title.clone(),
                tags: from(given.tags).tags.clone(),
                expires_at: from(given.expiry).expires_at,
                status: from(given.options).status,
                forward_query: from(given.options).forward_query,
                disabled: old.disabled || new.disabled,
                blocked: old.blocked || new.blocked,
                deleted_at: new.deleted_at,
                ..old.clone()
            });
        }
        let is_off = |link: &Link| link.disabled || link.blocked || link.deleted_at.is_some();
        if is_off(new) && !is_off(old) {
            return Err(
                "is protected or disabled in the file, but public here; --update would change that"
                    .into(),
            );
        }
        match (old.target == new.target || is_drawn, is_ours, old.deleted_at) {
            (_, _, Some(_)) if is_drawn => {
                Err("was made for this URL, and has been deleted here".into())
            }
            (true, true, _) | (true, false, None) => Ok(old.clone()),
            (_, _, Some(_)) => Err("was deleted here, and stays so until it is purged".into()),
            (false, true, None) => {
                Err(format!("already leads to {}; --update would change that", old.target))
            }
            (false, false, None) => {
                Err(format!("is another link, to {}; {PICK_A_DOMAIN}", old.target))
            }
        }
    }
}

fn new(link: &Link) -> Outcome {
    Outcome::New { is_disabled: link.disabled || link.blocked }
}

fn went_in(written: Result<(), StoreError>) -> Result<bool, StoreError> {
    match written {
        Err(StoreError::Conflict) => Ok(false),
        written => written.map(|()| true),
    }
}

impl Item {
    fn incoming(&self) -> Option<&Incoming> {
        if let Self::Link(incoming) = self { Some(incoming) } else { None }
    }
}

impl Incoming {
    /// Roughly the bytes that vary from link to link.
    pub(super) fn weight(&self) -> usize {
        let title = self.link.title.as_ref().map_or(0, |title| title.as_str().len());
        self.link.target.as_str().len()
            + title
            + 48 * (self.link.tags.len() + self.tally.days.len() + self.tally.referrers.0.len())
    }
}
