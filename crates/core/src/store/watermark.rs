//! How far a reader has followed the writes of a store that stamps each with a time.
//!
//! A write becomes visible some time after its stamp, so reading up to the present misses some. A reader
//! therefore reads each stretch of time twice: once the store says that its writes have committed, and
//! two minutes on, for a write that a server held up between stamping and making it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watermark {
    /// Everything before this has been read once.
    pub committed: Time,
    /// Everything before this has been read for the last time.
    pub settled: Time,
    /// The store's latest answer. It counts only once there is a later one, since a server that was
    /// frozen may have stamped a write before it answered, and made that write a moment after.
    answer: Option<Time>,
}

impl Watermark {
    /// Covers the usual time between a stamp and its write, and clocks that differ a little.
    pub const MARGIN: Duration = Duration::from_secs(2);
    pub const SETTLING_TIME: Duration = Duration::from_mins(2);

    pub fn at(start: Time) -> Self {
        Self { committed: start, settled: start, answer: None }
    }

    /// Where it stands once the stretches up to the new marks are read. The store has just said that all
    /// writes before `committed_until` have committed.
    pub fn advanced(self, committed_until: Time) -> Self {
        let committed =
            self.answer.map_or(self.committed, |it| self.committed.max(it - Self::MARGIN));
        let settled = self.settled.max(committed - Self::SETTLING_TIME);
        Self { committed, settled, answer: Some(committed_until) }
    }

    /// For reading everything from `time` on again.
    pub fn back_to(self, time: Time) -> Self {
        Self { committed: self.committed.min(time), settled: self.settled.min(time), ..self }
    }
}
