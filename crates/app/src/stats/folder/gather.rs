//! Gathers rounds into a segment.

use std::{cmp::Reverse, collections::HashMap, time::Duration};

use linklet_core::{
    Time,
    stats::{Key, Round},
};

use super::{Folder, ROUNDS_AT_ONCE};
use crate::{
    Failure, Result,
    counts::{Manifest, ROUNDS_PER_READ},
};

const MAX_BYTES: usize = 32 << 20;
/// A writer's last round is remembered for this long, or else while it is among the latest few.
const WRITER_LIFETIME: Duration = Duration::from_hours(24);
const WRITERS_KEPT: usize = 64;

impl Folder {
    /// Takes the rounds up to those of `seen`, and says whether more are waiting.
    ///
    /// A listing may show a writer's round and miss the one before it, on another shard. One that
    /// begins after that round was seen cannot.
    pub(super) async fn gather(&mut self, seen: &[Round]) -> Result<bool> {
        let (counts, now) = (self.stats.counts.clone(), self.now());
        let last_seen: HashMap<_, _> = seen.iter().map(|it| (it.writer, it.number)).collect();
        let mut listed = counts.rounds(ROUNDS_AT_ONCE).await?;
        listed.retain(|it| last_seen.get(&it.writer).is_some_and(|last| it.number <= *last));
        let new: Vec<_> = listed.iter().filter(|it| !self.manifest.has_taken(**it)).collect();
        let mut packs = Vec::new();
        for rounds in new.chunks(ROUNDS_PER_READ) {
            let names: Vec<_> = rounds.iter().map(ToString::to_string).collect();
            for pack in counts.packs(&names, false).await? {
                packs.push(pack.ok_or_else(Failure::contended)?);
            }
            if packs.iter().map(|pack| pack.len()).sum::<usize>() >= MAX_BYTES {
                break;
            }
        }
        let taken = &new[..packs.len()];
        if !taken.is_empty() {
            let mut writer = self.begin_segment(0, now);
            self.write_stretch(&mut writer, packs, (Key::FIRST, None)).await?;
            let place = |manifest: &mut Manifest, segment| {
                manifest.segments.push(segment);
                manifest.writers.extend(taken.iter().map(|it| (it.writer, (it.number, now))));
                forget_old_writers(manifest, now);
            };
            self.finish_segment(writer, place).await?;
        }
        let done = listed.iter().filter(|it| self.manifest.has_taken(**it)).map(Round::to_string);
        counts.store.remove_packs(&done.collect::<Vec<_>>()).await?;
        Ok(taken.len() < new.len() || seen.len() == ROUNDS_AT_ONCE)
    }
}

fn forget_old_writers(manifest: &mut Manifest, now: Time) {
    let mut times: Vec<_> = manifest.writers.values().map(|it| Reverse(it.1)).collect();
    times.sort();
    if let Some(Reverse(last_kept)) = times.get(WRITERS_KEPT) {
        manifest.writers.retain(|_, (_, at)| *at >= (now - WRITER_LIFETIME).min(*last_kept));
    }
}
