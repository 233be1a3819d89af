//! How long a call may take. The server gives up first, at the `MAX_TIME`, which frees the
//! connection. The `DEADLINE` is for when it cannot.

use std::time::Duration;

use mongodb::options::{Acknowledgment, WriteConcern};

pub(crate) const READ_MAX_TIME: Duration = Duration::from_millis(1500);
pub(crate) const READ_DEADLINE: Duration = Duration::from_millis(1800);
pub(crate) const WRITE_MAX_TIME: Duration = Duration::from_secs(4);
pub(crate) const WRITE_DEADLINE: Duration = Duration::from_secs(5);
pub(crate) const REPORT_MAX_TIME: Duration = Duration::from_secs(5);
pub(crate) const REPORT_DEADLINE: Duration = Duration::from_secs(10);

/// What a write of so many documents gets on top. It needs about a millisecond for each, and
/// several times that on a busy cluster.
pub(crate) fn time_for(documents: usize) -> Duration {
    Duration::from_millis(10) * documents as u32
}

/// On the journals of a majority.
pub(crate) fn majority(max_wait: Duration) -> WriteConcern {
    WriteConcern::builder().w(Acknowledgment::Majority).journal(true).w_timeout(max_wait).build()
}

/// Longer than the search for a server, whose failure says why there is none.
pub(crate) const META_DEADLINE: Duration = Duration::from_secs(4);
