//! Puts incoming links into the store. Every step may be repeated, so a run may be cut off anywhere.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_core::{
    Addition, Digest, Link, Round, Seed, Tally, Time,
    store::{Store, StoreError},
};
use linklet_serve::{Backends, Settings};
use linklet_store::StoreUrl;

use super::{
    import::Batch,
    read::Place,
    row::{Incoming, Item},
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
    /// In a dry run, the hashes of the codes that would have been written, and of their targets.
    pretended: Option<HashMap<i64, i64>>,
    update: bool,
}

const CALLS_AT_ONCE: usize = 32;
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
        Ok(Self { settings, store, pretended: dry_run.then(HashMap::new), update })
    }

    pub(super) async fn write(&mut self, batch: Batch) -> Result<Vec<(Place, Outcome)>> {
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
        for (place, mut outcome, stored) in settled {
            if let Some((link, tally)) = stored {
                if let (Some(pretended), Outcome::New { .. }) = (&mut self.pretended, &outcome) {
                    let code = linklet_core::Target::from_stored(link.code.as_str()).hash();
                    match pretended.insert(code, link.target.hash()) {
                        Some(target) if target == link.target.hash() => outcome = Outcome::Same,
                        Some(_) => {
                            outcome = Outcome::Refused(format!(
                                "{:?} stands for another target further up",
                                link.code.as_str()
                            ))
                        }
                        None => {}
                    }
                }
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
        self.store.as_deref().filter(|_| self.pretended.is_none())
    }

    /// Also gives the stored link with the clicks that belong to it.
    async fn settle(
        &self,
        place: Place,
        item: Result<Item>,
        inserted: Option<Result<(), StoreError>>,
    ) -> Result<(Place, Outcome, Option<(Link, Tally)>)> {
        let Incoming { mut link, tally, is_drawn } = match item {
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
            _ => self.meet(&mut link, is_drawn).await?,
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
    async fn meet(&self, link: &mut Link, is_drawn: bool) -> Result<Outcome> {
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
                Some(old) => match self.follow(&old, link, is_drawn) {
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
    fn follow(&self, old: &Link, new: &Link, is_drawn: bool) -> Result<Link, String> {
        let is_ours = old.id == new.id;
        if self.update && is_ours && !is_drawn && old.deleted_at.is_none() {
            return Ok(Link {
                target: new.target.clone(),
                title: new.title.clone(),
                tags: new.tags.clone(),
                expires_at: new.expires_at,
                status: new.status,
                forward_query: new.forward_query,
                disabled: old.disabled || new.disabled,
                blocked: old.blocked || new.blocked,
                deleted_at: new.deleted_at,
                ..old.clone()
            });
        }
        match (old.target == new.target || is_drawn, is_ours, old.deleted_at) {
            (true, true, _) | (true, false, None) => Ok(old.clone()),
            (_, _, Some(_)) => Err("was deleted here, and stays so until it is purged".into()),
            (false, true, None) => {
                Err(format!("already leads to {}; --update would change that", old.target))
            }
            (false, false, None) => Err(format!(
                "is another link, to {}; if the file has several domains, pick one with --domain",
                old.target
            )),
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
