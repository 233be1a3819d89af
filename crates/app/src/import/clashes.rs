//! What it means when a file names a code that is taken: by an earlier row, or in the store.

use std::{
    collections::{HashMap, hash_map::Entry},
    fmt::Display,
    hash::{BuildHasher, Hash, RandomState},
};

use linklet_core::{Time, links::Link};

use super::{
    Mode,
    incoming::{Incoming, Origin},
    merge::{Baselines, Merged, has_same_owner_as_before, merge, with_baseline},
};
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
        let target = self.hasher.hash_one(behaviour(link));
        match self.targets.entry(self.hasher.hash_one(&link.code)) {
            Entry::Vacant(first) => {
                first.insert((row, target));
                Ok(false)
            }
            Entry::Occupied(first) if first.get().1 == target => Ok(first.get().0 != row),
            Entry::Occupied(_) => Err(contradicts_earlier_row(link)),
        }
    }
}

/// All that a visitor can notice.
fn behaviour(link: &Link) -> impl Hash + PartialEq + use<> {
    let policy = link.policy.behaviour(None);
    let end = link.expires_at;
    (link.target.to_string(), link.status.number(), link.forward_query, is_off(link), end, policy)
}

fn contradicts_earlier_row(link: &Link) -> Failure {
    clash(link, format!("has another target or other limits further up; {PICK_A_DOMAIN}"))
}

/// For a row whose code an earlier row of this run has just brought in, as `first`.
pub(super) fn repeat(first: &Link, new: &Link) -> Result<Merged> {
    if behaviour(first) == behaviour(new) {
        Ok(first.clone().into())
    } else {
        Err(contradicts_earlier_row(new))
    }
}

/// What the stored link `old` should become. `new` is the row's link as it would come in.
pub(super) fn reconcile(
    old: &Link,
    new: &Link,
    row: &Incoming,
    mode: Mode,
    now: Time,
) -> Result<Merged> {
    let is_protected_here = row.lacks_password && old.policy.password.is_some();
    let new = &Link { disabled: new.disabled && !is_protected_here, ..new.clone() };
    if old.is_unreadable() {
        return Err(clash(old, "is damaged here; delete it, then undelete it and use --overwrite"));
    }
    // No edit that was made here outweighs an erasure.
    if new.is_erased() && old.id == new.id && !old.is_erased() && !old.is_further_name() {
        return match mode.update {
            true => Ok(Link { version: new.version.max(old.version), ..old.erased(now) }.into()),
            false => {
                Err(clash(old, "is erased in the file, but not here; --update would change that"))
            }
        };
    }
    let has_baseline = Baselines::of(old).find(&row.origin).is_some();
    let is_copy = has_baseline && matches!(&row.origin, Origin::Export(store) if !store.is_empty());
    let is_gone = old.id == new.id && new.is_remnant() && !old.is_remnant();
    let is_replaced = mode.update && is_copy && old.id != new.id && !old.is_remnant();
    if is_gone || is_replaced {
        check_may_go(old, &row.origin, mode, now)?;
    }
    if is_replaced {
        return Ok(with_baseline(new.clone(), row).into());
    }
    if is_gone && mode.update {
        return Ok(old.purged(now).into());
    }
    if new.is_remnant() && old.owner == new.owner {
        return Ok(old.clone().into());
    }
    if old.is_further_name() {
        return Err(Failure::AliasTaken(old.code.clone()));
    }
    if old.is_remnant() {
        return Err(clash(
            old,
            "is held here for the owner of a purged link; `linklet release` frees it",
        ));
    }
    let may_change = old.deleted_at.is_none() || is_copy;
    if old.id == new.id && mode.update && may_change {
        return updated(old, new, row, mode);
    }
    if old.id == new.id && has_baseline {
        // Only what the file has changed since is a reason to refuse the row.
        let Merged { link, conflicts } = merge(old, new, row, false);
        return left_as_it_is(old, if conflicts.is_empty() { &link } else { new }, row.is_drawn);
    }
    left_as_it_is(old, new, row.is_drawn)
}

/// For a link whose original is gone.
pub(super) fn check_may_go(old: &Link, origin: &Origin, mode: Mode, now: Time) -> Result<()> {
    if !mode.update && !old.is_dead(now) {
        return Err(clash(
            old,
            "is gone in the file, but is still here; --update would change that",
        ));
    }
    if mode.overwrite || old.is_dead(now) || Baselines::is_unedited(old, origin) {
        return Ok(());
    }
    Err(clash(
        old,
        "was changed here, and is gone or replaced in the file. It stays; --overwrite follows the file",
    ))
}

/// Refuses the row unless `old` does for it.
fn left_as_it_is(old: &Link, new: &Link, is_drawn: bool) -> Result<Merged> {
    let (is_ours, is_deleted) = (old.id == new.id, old.deleted_at.is_some());
    let cure = if is_ours { "--update would change that" } else { "it was made here, so edit it" };
    let ends_sooner = new.expires_at.is_some_and(|end| old.expires_at.is_none_or(|old| end < old));
    let why = match (old.target == new.target, is_ours, is_deleted) {
        (_, _, true) if is_drawn => {
            format!("was made for this URL, and has been deleted here; {UNDELETE}")
        }
        (true, true, true) => return Ok(old.clone().into()),
        (_, _, true) => format!("was deleted here; {UNDELETE}"),
        (false, true, _) => format!("already leads to {}; {cure}", old.target),
        (false, false, _) => format!("is another link, to {}; {PICK_A_DOMAIN}", old.target),
        _ if is_off(old) => return Ok(old.clone().into()),
        _ if is_off(new) => {
            format!("is protected or disabled in the file, but public here; {cure}")
        }
        _ if ends_sooner => format!("ends sooner in the file than here; {cure}"),
        _ if is_stricter(new, old) => {
            format!(
                "has a password, a limit, a start or an audience in the file that it lacks here; {cure}"
            )
        }
        _ if leads_further(new, old) => {
            format!("has rules, a split or forwarding in the file that it lacks here; {cure}")
        }
        _ => return Ok(old.clone().into()),
    };
    Err(clash(old, why))
}

fn leads_further(new: &Link, old: &Link) -> bool {
    let (new, old) = (&new.policy, &old.policy);
    (!new.rules.is_empty() && !new.has_rules_like(old))
        || (!new.split.is_empty() && !new.has_split_like(old))
        || (new.forward_path && !old.forward_path)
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

fn updated(old: &Link, new: &Link, row: &Incoming, mode: Mode) -> Result<Merged> {
    if !row.origin.is_export()
        && old.owner != new.owner
        && !has_same_owner_as_before(old, new, &row.origin)
    {
        return Err(clash(old, "has another owner; to update it, name that one with --owner"));
    }
    let merged = merge(old, new, row, mode.overwrite);
    if merged.link.blocked && !new.blocked && merged.link.urls().ne(old.urls()) {
        return Err(clash(old, "is blocked here, and keeps its target until an admin enables it"));
    }
    // Each side's changes may be right, and yet not fit together.
    match merged.link.check_policy() {
        Err((option, why)) if new.check_policy().is_ok() && old.check_policy().is_ok() => Err(
            clash(old, format!("cannot take the file's changes beside its own: {option} {why}")),
        ),
        _ => Ok(merged),
    }
}

impl From<Link> for Merged {
    fn from(link: Link) -> Self {
        Self { link, conflicts: Vec::new() }
    }
}

/// `why` is worded to follow the link's code.
pub(super) fn clash(link: &Link, why: impl Display) -> Failure {
    Failure::Clash(format!("{:?} {why}", link.code.as_str()))
}
