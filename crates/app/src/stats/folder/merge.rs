//! Merges segments, so that an answer has few to read, and a fold only one.

use std::time::Duration;

use linklet_core::{Time, stats::Key};

use super::{Folder, patiently, writer::SegmentWriter};
use crate::{
    Result,
    counts::{Fold, Manifest, Segment},
};

pub(super) struct Merge {
    inputs: Vec<Segment>,
    pub(super) writer: SegmentWriter,
    from: Key,
    is_for_fold: bool,
}

/// So many segments of one level become one of the next.
const FAN_IN: usize = 6;
const MAX_INPUTS: usize = 32;
/// The least time for which clicks gather before they are folded.
const FOLD_AFTER: Duration = Duration::from_mins(1);
const PACKS_PER_STEP: usize = 96;

impl Folder {
    /// Says whether a merge is still under way.
    pub(super) async fn merge(&mut self) -> Result<bool> {
        let now = self.now();
        if self.is_fold_due() && self.manifest.segments.len() == 1 {
            let take = |manifest: &mut Manifest| {
                let segment = manifest.segments.remove(0);
                begin_fold(manifest, segment, now);
            };
            return self.save(take).await.map(|()| false);
        }
        let Some(mut merge) = self.plan_merge().or_else(|| self.merges.pop()) else {
            return Ok(false);
        };
        let read = || self.stats.counts.stretch(&merge.inputs, merge.from, PACKS_PER_STEP);
        let (packs, until) = patiently(read).await?;
        self.write_stretch(&mut merge.writer, packs, (merge.from, until)).await?;
        if let Some(from) = until {
            self.merges.push(Merge { from, ..merge });
            return Ok(true);
        }
        let place = |manifest: &mut Manifest, segment| {
            manifest.segments.retain(|it| !merge.inputs.contains(it));
            match merge.is_for_fold {
                true => begin_fold(manifest, segment, now),
                false => manifest.segments.push(segment),
            }
        };
        self.finish_segment(merge.writer, place).await?;
        self.needs_sweeping = true;
        Ok(true)
    }

    fn is_fold_due(&self) -> bool {
        let Manifest { fold, segments, .. } = &self.manifest;
        fold.is_none()
            && self.merges.is_empty()
            && segments.iter().any(|it| it.since + FOLD_AFTER <= self.now())
    }

    fn plan_merge(&mut self) -> Option<Merge> {
        let is_taken = |it: &Segment| self.merges.iter().any(|merge| merge.inputs.contains(it));
        let mut inputs: Vec<_> =
            self.manifest.segments.iter().filter(|it| !is_taken(it)).cloned().collect();
        let is_for_fold = self.is_fold_due() && inputs.len() <= MAX_INPUTS;
        if !is_for_fold {
            inputs.sort_by_key(|it| it.level);
            let goes_first = |level: &[Segment]| {
                self.merges
                    .last()
                    .is_none_or(|it| it.is_for_fold || level[0].level + 1 < it.writer.segment.level)
            };
            let mut levels = inputs.chunk_by(|a, b| a.level == b.level);
            inputs = levels.find(|level| level.len() >= FAN_IN && goes_first(level))?.to_vec();
            inputs.truncate(MAX_INPUTS);
        }
        let level = inputs.iter().map(|it| it.level).max()? + 1;
        let writer = self.begin_segment(level, inputs.iter().map(|it| it.since).min()?);
        Some(Merge { inputs, writer, from: Key::FIRST, is_for_fold })
    }
}

/// Its number follows the clock, so that it stays above every stored mark even if the manifest is lost.
fn begin_fold(manifest: &mut Manifest, segment: Segment, now: Time) {
    manifest.last_fold = (manifest.last_fold + 1).max((now.millis() / 60_000) as u32);
    manifest.fold = Some(Fold { segment, next: Key::FIRST.to_bytes() });
}
