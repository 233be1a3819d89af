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
    /// The first in the order of their names.
    pub(crate) async fn rounds(&self, limit: usize) -> Result<Vec<Round>> {
        let names = self.store.pack_names(names_below(Round::PREFIX), limit).await?;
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
        Ok(self.packs_of(&[segment.index_name()], true).await?.pop().unwrap_or_default())
    }

    /// About `count` packs of `segments` from the key `from` on. It also gives the key before which
    /// those hold all of their records, unless they end there.
    pub(crate) async fn stretch(
        &self,
        segments: &[Segment],
        from: Key,
        count: usize,
    ) -> Result<(Vec<Bytes>, Option<Key>)> {
        let (mut indexes, total) = (Vec::new(), segments.iter().map(|it| it.bytes).sum::<u64>());
        for segment in segments {
            indexes.push((segment, self.index(segment).await?));
        }
        // A small segment must not keep the stretches of a large one short.
        let share = |it: &Segment| {
            ((count as u64 * it.bytes / total.max(1)) as usize).max(count.div_ceil(6))
        };
        let until = indexes
            .iter()
            .filter_map(|(it, index)| Index::of(index).key_after(from, share(it)))
            .min();
        let names = indexes.iter().flat_map(|(segment, index)| {
            Index::of(index).packs(from, until).map(|number| segment.pack_name(number))
        });
        Ok((self.packs_of(&names.collect::<Vec<_>>(), false).await?, until))
    }

    /// For those of segments. One that is gone although its segment is not has been removed by hand, and is left out.
    pub(super) async fn packs_of(&self, names: &[String], keep: bool) -> Result<Vec<Bytes>> {
        let found = self.packs(names, keep).await?;
        let lost: Vec<_> =
            names.iter().zip(&found).filter(|it| it.1.is_none()).map(|it| it.0).collect();
        if let Some(name) = lost.first() {
            let manifest = self.manifest().await?;
            if !lost.iter().all(|name| manifest.all_segments().any(|it| name.starts_with(&it.name)))
            {
                return Err(MOVED);
            }
            tracing::error!(name, "a pack of clicks is missing");
        }
        Ok(found.into_iter().flatten().collect())
    }
}
