//! Removes the packs of segments that were merged or folded, or that were never finished.

use linklet_core::stats::names_below;

use super::Folder;
use crate::{Result, counts::Segment};

const PACKS_PER_STEP: usize = 128;

impl Folder {
    /// Says whether there may be more. It stops short of any name that a later holder of the lease can use.
    pub(super) async fn sweep(&mut self) -> Result<bool> {
        if !self.needs_sweeping {
            return Ok(false);
        }
        let (store, end) = (&self.stats.counts.store, self.next_segment_name());
        let unfinished = self.merges.iter().map(|merge| &merge.writer.segment);
        let mut kept: Vec<_> =
            self.manifest.all_segments().chain(unfinished).map(|it| &it.name).collect();
        kept.sort();
        let (mut start, mut due) = (Segment::PREFIX.to_owned(), Vec::new());
        for name in kept.into_iter().chain([&end]) {
            if due.len() < PACKS_PER_STEP {
                due.extend(
                    store.pack_names(start..name.clone(), PACKS_PER_STEP - due.len()).await?,
                );
            }
            start = names_below(name).end;
        }
        store.remove_packs(&due).await?;
        self.needs_sweeping = due.len() == PACKS_PER_STEP;
        Ok(self.needs_sweeping)
    }
}
