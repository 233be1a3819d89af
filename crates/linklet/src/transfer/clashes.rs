//! What it means when a file names a code that is taken: by an earlier row, or in the store.

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::{BuildHasher, RandomState},
};

use anyhow::{Result, bail, ensure};
use linklet_core::Link;

use super::row::Incoming;

/// A hash of each code so far, with a hash of its target.
#[derive(Default)]
pub(super) struct EarlierRows {
    targets: HashMap<u64, u64>,
    hasher: RandomState,
}

const PICK_A_DOMAIN: &str = "if the file has several domains, pick one with --domain";

impl EarlierRows {
    /// Whether `link` only repeats an earlier row. One that contradicts it is an error.
    pub(super) fn repeats(&mut self, Link { code, target, .. }: &Link) -> Result<bool> {
        let target = self.hasher.hash_one(target.as_str());
        match self.targets.entry(self.hasher.hash_one(code)) {
            Entry::Vacant(first) => {
                first.insert(target);
                Ok(false)
            }
            Entry::Occupied(first) if *first.get() == target => Ok(true),
            Entry::Occupied(_) => {
                bail!("{:?} has another target further up; {PICK_A_DOMAIN}", code.as_str())
            }
        }
    }
}

/// What the stored link `old` should become. The error is worded to follow its code.
pub(super) fn reconcile(old: &Link, incoming: &Incoming, update: bool) -> Result<Link> {
    let Incoming { link: new, is_drawn, .. } = incoming;
    let (is_ours, is_deleted) = (old.id == new.id, old.deleted_at.is_some());
    if update && is_ours && !is_drawn && !is_deleted {
        return updated(old, incoming);
    }
    let is_off = |link: &Link| link.disabled || link.blocked || link.deleted_at.is_some();
    ensure!(
        is_off(old) || !is_off(new),
        "is protected or disabled in the file, but public here; --update would change that"
    );
    ensure!(!(is_deleted && *is_drawn), "was made for this URL, and has been deleted here");
    match (old.target == new.target || *is_drawn, is_ours, is_deleted) {
        (true, true, _) | (true, false, false) => Ok(old.clone()),
        (_, _, true) => bail!("was deleted here, and stays so until it is purged"),
        (false, true, false) => {
            bail!("already leads to {}; --update would change that", old.target)
        }
        (false, false, false) => bail!("is another link, to {}; {PICK_A_DOMAIN}", old.target),
    }
}

/// A link that was taken down here stays down.
fn updated(old: &Link, Incoming { link: new, given, .. }: &Incoming) -> Result<Link> {
    ensure!(old.owner == new.owner, "has another owner; to update it, name that one with --owner");
    let from = |is_given| if is_given { new } else { old };
    Ok(Link {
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
    })
}
