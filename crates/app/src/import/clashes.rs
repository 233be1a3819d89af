//! What it means when a file names a code that is taken: by an earlier row, or in the store.

use std::{
    collections::{HashMap, hash_map::Entry},
    fmt::Display,
    hash::{BuildHasher, RandomState},
};

use linklet_core::links::{Link, StoredPolicy, options::Options};

use super::incoming::{Given, Incoming};
use crate::failure::{Failure, Result};

/// A hash of each code so far, with its row's number and a hash of its target and of what restricts it.
#[derive(Default)]
pub(super) struct EarlierRows {
    targets: HashMap<u64, (u64, u64)>,
    hasher: RandomState,
}

const PICK_A_DOMAIN: &str = "if the file has several domains, keep them apart with --keep-domains, or pick one with --domain";
const UNDELETE: &str = "`linklet undelete` brings it back";

impl EarlierRows {
    /// Whether `link` only repeats an earlier row. One that contradicts it is an error. The same
    /// `row` may be asked about again.
    pub(super) fn repeats(&mut self, link: &Link, row: u64) -> Result<bool> {
        let policy = StoredPolicy::of(link).text;
        let target =
            self.hasher.hash_one((link.target.as_str(), is_off(link), link.expires_at, policy));
        match self.targets.entry(self.hasher.hash_one(&link.code)) {
            Entry::Vacant(first) => {
                first.insert((row, target));
                Ok(false)
            }
            Entry::Occupied(first) if first.get().1 == target => Ok(first.get().0 != row),
            Entry::Occupied(_) => Err(clash(
                link,
                format!("has another target or other limits further up; {PICK_A_DOMAIN}"),
            )),
        }
    }
}

/// What the stored link `old` should become.
pub(super) fn reconcile(old: &Link, incoming: &Incoming, update: bool) -> Result<Link> {
    let Incoming { link: new, is_drawn, lacks_password, given, .. } = incoming;
    let is_protected_here = *lacks_password && old.policy.password.is_some();
    let new = &Link { disabled: new.disabled && !is_protected_here, ..new.clone() };
    if old.is_unreadable() {
        return Err(clash(old, "is damaged here; delete it, then undelete it and use --update"));
    }
    if new.is_remnant() && old.owner == new.owner {
        return Ok(old.clone());
    }
    if old.is_remnant() {
        return Err(clash(
            old,
            "is held here for the owner of a purged link; `linklet release` frees it",
        ));
    }
    let (is_ours, is_deleted) = (old.id == new.id, old.deleted_at.is_some());
    if update && is_ours && !is_drawn && !is_deleted {
        return updated(old, new, given);
    }
    let ends_sooner = new.expires_at.is_some_and(|end| old.expires_at.is_none_or(|old| end < old));
    if ends_sooner && old.target == new.target && !is_drawn && !is_off(old) {
        return Err(clash(old, "ends sooner in the file than here; --update would change that"));
    }
    if is_off(new) && !is_off(old) {
        if update && is_ours {
            return Ok(Link { disabled: new.disabled, blocked: new.blocked, ..old.clone() });
        }
        return Err(clash(
            old,
            "is protected or disabled in the file, but public here; --update would change that",
        ));
    }
    if is_stricter(new, old) && old.target == new.target && !is_off(old) {
        let cure =
            if is_ours { "--update would change that" } else { "it was made here, so edit it" };
        return Err(clash(
            old,
            format!("has a password, a limit or a start in the file that it lacks here; {cure}"),
        ));
    }
    let why = match (old.target == new.target || *is_drawn, is_ours, is_deleted) {
        (_, _, true) if *is_drawn => {
            format!("was made for this URL, and has been deleted here; {UNDELETE}")
        }
        (true, true, _) | (true, false, false) => return Ok(old.clone()),
        (_, _, true) => format!("was deleted here; {UNDELETE}"),
        (false, true, false) => {
            format!("already leads to {}; --update would change that", old.target)
        }
        (false, false, false) => format!("is another link, to {}; {PICK_A_DOMAIN}", old.target),
    };
    Err(clash(old, why))
}

fn is_off(link: &Link) -> bool {
    link.disabled || link.blocked || link.deleted_at.is_some()
}

fn is_stricter(new: &Link, old: &Link) -> bool {
    let (is_ours, new, old) = (new.id == old.id, &new.policy, &old.policy);
    // Only the hashes that imports make of one link's password can be compared.
    let has_other_password = old.password.is_none() || (is_ours && new.password != old.password);
    (new.password.is_some() && has_other_password) || new.admits_fewer_than(old)
}

/// A link that was taken down here stays down.
fn updated(old: &Link, new: &Link, given: &Given) -> Result<Link> {
    if old.owner != new.owner {
        return Err(clash(old, "has another owner; to update it, name that one with --owner"));
    }
    if old.blocked && old.target != new.target {
        return Err(clash(old, "is blocked here, and keeps its target until an admin enables it"));
    }
    let mut link = Link {
        target: new.target.clone(),
        expires_at: if given.expiry { new.expires_at } else { old.expires_at },
        disabled: old.disabled || new.disabled,
        blocked: old.blocked || new.blocked,
        deleted_at: new.deleted_at,
        ..old.clone()
    };
    Options::of(new).only(&given.options).apply(&mut link);
    // No file takes a password away, since most cannot say that a link has one.
    link.policy.password = new.policy.password.clone().or(link.policy.password);
    Ok(link)
}

/// `why` is worded to follow the link's code.
pub(super) fn clash(link: &Link, why: impl Display) -> Failure {
    Failure::Clash(format!("{:?} {why}", link.code.as_str()))
}
