//! How many calls may be at the store at once: as many as it answers well within their deadline.
//!
//! More would only wait there, until all of them were late and the store worked for nobody.

use std::time::Duration;

use tokio::time::Instant;

pub(super) struct Window {
    limit: usize,
    in_flight: usize,
    deadline: Duration,
    /// How long an answer takes without any load, as over a slow network. Fewer calls would not shorten that.
    unloaded: Duration,
    slow_success: Option<Instant>,
}

/// A batch that is on its way.
pub(super) struct Sent {
    size: usize,
    /// With its own calls.
    in_flight: usize,
    at: Instant,
}

const SMALLEST: usize = 100;
const FIRST: usize = 800;
const LARGEST: usize = 6400;
/// How long a slow success counts as a sign of overload.
const OVERLOAD_TIME: Duration = Duration::from_secs(1);

impl Window {
    pub(super) fn new(deadline: Duration) -> Self {
        Self { limit: FIRST, in_flight: 0, deadline, unloaded: Duration::ZERO, slow_success: None }
    }

    /// Half of it, so that the store has another batch to go on with.
    pub(super) fn largest_batch(&self) -> usize {
        self.limit / 2
    }

    pub(super) fn has_room_for(&self, size: usize) -> bool {
        self.in_flight + size <= self.limit
    }

    /// A store that answers slowly is busy. One that does not answer may be out.
    pub(super) fn is_overloaded(&self) -> bool {
        self.slow_success.is_some_and(|at| at.elapsed() < OVERLOAD_TIME)
    }

    pub(super) fn send(&mut self, size: usize) -> Sent {
        self.in_flight += size;
        Sent { size, in_flight: self.in_flight, at: Instant::now() }
    }

    pub(super) fn end(&mut self, sent: Sent, succeeded: bool) {
        let (took, is_light) =
            (sent.at.elapsed().max(Duration::from_millis(1)), sent.in_flight <= SMALLEST);
        if succeeded && (is_light || took < self.unloaded) {
            self.unloaded = took;
        }
        let target = (self.unloaded * 3 / 2).clamp(self.deadline * 2 / 5, self.deadline * 9 / 10);
        let bearable = (sent.in_flight as f64 * target.div_duration_f64(took)) as usize;
        if took > target && !is_light {
            self.limit = self.limit.min(bearable).max(SMALLEST);
        } else if succeeded {
            self.limit = self.limit.max(bearable.min(2 * sent.in_flight)).min(LARGEST);
        }
        if succeeded && took > (self.unloaded + target) / 2 {
            self.slow_success = Some(Instant::now());
        }
        self.in_flight -= sent.size;
    }
}
