//! Reads packs, with a cache of those that answers need again and again.

use std::sync::Arc;

use linklet_core::{
    stats::{Key, Round, names_below},
    store::StoreError,
};
use quick_cache::{Weighter, sync::Cache};

use super::{Counts, Index, Segment};
use crate::{Failure, Result};

pub(crate) type Bytes = Arc<Vec<u8>>;
pub(super) type PackCache = Cache<String, Bytes, Length>;

#[derive(Clone)]
pub(super) struct Length;

/// The clicks have been moved since the manifest was read.
pub(super) const MOVED: Failure = Failure::Store(StoreError::Conflict);
/// A round has about a megabyte at most.
pub(crate) const ROUNDS_PER_READ: usize = 16;
const CACHE_BYTES: u64 = 32 << 20;

pub(super) fn pack_cache() -> PackCache {
    Cache::with_weighter(128, CACHE_BYTES, Length)
}

impl Weighter<String, Bytes> for Length {
    fn weight(&self, name: &String, bytes: &Bytes) -> u64 {
        (name.len() + bytes.len() + 100) as u64
    }
}

impl Counts {
    /// The first in the order of their names, starting after the round `after`.
    pub(crate) async fn rounds(&self, after: Option<Round>, limit: usize) -> Result<Vec<Round>> {
        let mut range = names_below(Round::PREFIX);
        range.start = after.map_or(range.start, |round| format!("{round}."));
        let names = self.store.pack_names(range, limit).await?;
        Ok(names.iter().filter_map(|name| Round::named(name)).collect())
    }

    /// One for each name, and `None` where there is no such pack.
    pub(crate) async fn packs(&self, names: &[String], keep: bool) -> Result<Vec<Option<Bytes>>> {
        let mut found: Vec<_> = names.iter().map(|name| self.cache.get(name)).collect();
        let lacking = names.iter().zip(&found).filter(|it| it.1.is_none()).map(|it| it.0.clone());
        let lacking: Vec<_> = lacking.collect();
        if !lacking.is_empty() {
            let mut read = self.store.packs(&lacking).await?;
            for (name, pack) in names.iter().zip(&mut found).filter(|it| it.1.is_none()) {
                *pack = read.remove(name).map(Arc::new);
                if let Some(pack) = pack.clone().filter(|_| keep) {
                    self.cache.insert(name.clone(), pack);
                }
            }
        }
        Ok(found)
    }

    /// The bytes of an [`Index`].
    pub(crate) async fn index(&self, segment: &Segment) -> Result<Bytes> {
        Ok(self.packs_of(segment, &[segment.index_name()], true).await?.pop().unwrap_or_default())
    }

    /// About `count` packs of the largest of `segments` from `from` on, and the others' packs beside
    /// those. It also gives the key before which that is all of them, unless they end there.
    pub(crate) async fn stretch(
        &self,
        segments: &[Segment],
        from: Key,
        count: usize,
    ) -> Result<(Vec<Bytes>, Option<Key>)> {
        let mut indexes = Vec::new();
        for segment in segments {
            indexes.push(self.index(segment).await?);
        }
        let until = indexes.iter().filter_map(|it| Index::of(it).key_after(from, count)).min();
        let mut packs = Vec::new();
        for (segment, index) in segments.iter().zip(&indexes) {
            let numbers = Index::of(index).packs(from, until);
            let names: Vec<_> = numbers.map(|number| segment.pack_name(number)).collect();
            packs.extend(self.packs_of(segment, &names, false).await?);
        }
        Ok((packs, until))
    }

    /// A pack that is gone although its segment is not has been removed by hand, and is left out.
    pub(super) async fn packs_of(
        &self,
        segment: &Segment,
        names: &[String],
        keep: bool,
    ) -> Result<Vec<Bytes>> {
        let found = self.packs(names, keep).await?;
        if let Some(lost) = found.iter().position(Option::is_none) {
            if self.manifest().await?.all_segments().all(|it| it.name != segment.name) {
                return Err(MOVED);
            }
            tracing::error!(name = names[lost], "a pack of clicks is missing");
        }
        Ok(found.into_iter().flatten().collect())
    }
}
