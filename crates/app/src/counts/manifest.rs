//! The one record that says which clicks are where. It is also the lease of the shortener that folds them.

use std::collections::BTreeMap;

use linklet_core::{Time, stats::Round, store::Recorded};
use serde::{Deserialize, Serialize};

use super::Segment;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    /// It rises whenever the lease is taken.
    pub(crate) term: i64,
    pub(crate) held_until: Option<Time>,
    /// For each writer, the last of its rounds that has gone into a segment, and when.
    pub(crate) writers: BTreeMap<u64, (u64, Time)>,
    pub(crate) segments: Vec<Segment>,
    pub(crate) fold: Option<Fold>,
    /// The number of the last fold that was begun.
    pub(crate) last_fold: u32,
    /// When the most visited links were last listed, and out of how many clicks.
    pub(crate) most_visited: Option<(Time, u64)>,
}

/// The segment that is being added to its links' counts.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fold {
    pub(crate) segment: Segment,
    /// The key from which to go on. The fold may have come further.
    pub(crate) next: [u8; 20],
}

impl Recorded for Manifest {
    const KIND: &str = "clicks";
}

impl Manifest {
    pub(crate) const ID: &str = "manifest";

    pub(crate) fn has_taken(&self, round: Round) -> bool {
        self.writers.get(&round.writer).is_some_and(|(last, _)| round.number <= *last)
    }

    /// With the one that is being folded.
    pub(crate) fn all_segments(&self) -> impl Iterator<Item = &Segment> {
        self.fold.iter().map(|fold| &fold.segment).chain(&self.segments)
    }

    pub(crate) fn is_folding(&self, segment: &Segment) -> bool {
        self.fold.as_ref().is_some_and(|fold| fold.segment.name == segment.name)
    }
}
