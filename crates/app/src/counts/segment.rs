//! A segment: the clicks of many rounds in the order of their keys, cut into small packs with an index.
//! It never changes, so a link's clicks cost one small read, which may be cached.

use std::ops::Range;

use linklet_core::{Time, stats::Key};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Segment {
    /// The start of the names of its packs. A later segment's sorts after it.
    pub(crate) name: String,
    /// How often its clicks have been merged.
    pub(crate) level: u32,
    /// When its oldest round was taken.
    pub(crate) since: Time,
    pub(crate) bytes: u64,
    pub(crate) records: u64,
    pub(crate) clicks: u64,
}

/// The first key of each of a segment's packs.
pub(crate) struct Index<'a>(&'a [[u8; 20]]);

impl Segment {
    pub(crate) const PREFIX: &str = "segment-";
    pub(crate) const PACK_BYTES: usize = 8 << 10;

    pub(crate) fn pack_name(&self, number: usize) -> String {
        format!("{}-{number:07}", self.name)
    }

    pub(crate) fn index_name(&self) -> String {
        format!("{}-index", self.name)
    }
}

impl<'a> Index<'a> {
    pub(crate) fn of(bytes: &'a [u8]) -> Self {
        Self(bytes.as_chunks().0)
    }

    /// The packs that may hold keys from `first` to `last`. A link's records may begin in the pack before
    /// the one that starts with its key.
    pub(crate) fn packs(&self, first: Key, last: Option<Key>) -> Range<usize> {
        let start = self.0.partition_point(|it| *it < first.to_bytes()).saturating_sub(1);
        start..last.map_or(self.0.len(), |last| self.first_after(last))
    }

    /// The key at which the `count`th pack after `key` starts, if there are so many.
    pub(crate) fn key_after(&self, key: Key, count: usize) -> Option<Key> {
        self.0.get(self.first_after(key) + count - 1).copied().map(Key::from_bytes)
    }

    fn first_after(&self, key: Key) -> usize {
        self.0.partition_point(|it| *it <= key.to_bytes())
    }
}
