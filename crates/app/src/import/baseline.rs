//! What an import last said of something, by which the next one tells who has changed a field.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use linklet_core::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A short hash of each field that is set. Stores and exports hold its JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Baseline(BTreeMap<Name, String>);

pub(super) type Name = Cow<'static, str>;

#[derive(Default)]
pub(super) struct Comparison {
    /// The fields that only the file has changed.
    pub(super) to_take: Vec<Name>,
    /// Those that both have changed. Their baseline stays, so every run lists them until they agree.
    pub(super) conflicts: Vec<Name>,
    /// For when the fields have been taken.
    pub(super) next: Baseline,
}

impl Baseline {
    pub(super) fn of(fields: impl IntoIterator<Item = (impl Into<Name>, Value)>) -> Self {
        let hash = |value: Value| format!("{:.8}", Digest::of(&[value.to_string().as_bytes()]));
        let set = fields.into_iter().filter(|(_, value)| !value.is_null());
        Self(set.map(|(name, value)| (name.into(), hash(value))).collect())
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &Name> {
        self.0.keys()
    }

    /// These then count as changed on both sides, whatever their values.
    pub(super) fn forget(&mut self, names: &[Name]) {
        self.0.extend(names.iter().map(|name| (name.clone(), String::new())));
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(super) fn agrees_with(&self, other: &Self, name: &str) -> bool {
        self.0.get(name) == other.0.get(name)
    }

    /// Without a `base`, either side may have changed whatever differs.
    pub(super) fn compare(
        base: Option<&Self>,
        ours: &Self,
        theirs: &Self,
        is_given: impl Fn(&str) -> bool,
    ) -> Comparison {
        let mut found = Comparison { next: base.unwrap_or(ours).clone(), ..Comparison::default() };
        let names: BTreeSet<_> =
            [ours, theirs].into_iter().chain(base).flat_map(|it| it.0.keys()).collect();
        for name in names.into_iter().filter(|name| is_given(name)) {
            let is_unchanged = |side| base.is_some_and(|base| base.agrees_with(side, name));
            if !ours.agrees_with(theirs, name) {
                match (is_unchanged(ours), is_unchanged(theirs)) {
                    (true, _) => found.to_take.push(name.clone()),
                    (false, true) => continue,
                    (false, false) => {
                        found.conflicts.push(name.clone());
                        continue;
                    }
                }
            }
            match theirs.0.get(name) {
                Some(hash) => found.next.0.insert(name.clone(), hash.clone()),
                None => found.next.0.remove(name),
            };
        }
        found
    }
}

/// Worded to follow the name of what was changed.
pub(super) fn describe_conflicts(names: &[Name]) -> Option<String> {
    (!names.is_empty()).then(|| {
        format!(
            "was changed here, and has another {} in the file. It keeps its own; --overwrite takes the file's",
            names.join(", ")
        )
    })
}
