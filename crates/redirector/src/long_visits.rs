//! Visits with a very long path or query take turns. One costs as much as a hundred others, so a few
//! clients could keep all other visitors waiting.

use std::time::Duration;

use linklet_serve::Head;
use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};

use crate::dead_ends::DeadEnd;

#[derive(Default)]
pub(crate) struct LongVisits(Mutex<()>);

/// Most proxies refuse a longer request line.
const LONG_BYTES: usize = 8 << 10;
const PAUSE: Duration = Duration::from_millis(10);
const MAX_WAIT: Duration = Duration::from_secs(2);

impl LongVisits {
    #[inline]
    pub(crate) fn covers(head: &Head) -> bool {
        head.path.len() + head.query.map_or(0, str::len) > LONG_BYTES
    }

    pub(crate) async fn wait_for_turn(&self) -> Result<(), DeadEnd> {
        let _turn = timeout(MAX_WAIT, self.0.lock()).await.map_err(|_| DeadEnd::Unavailable)?;
        sleep(PAUSE).await;
        Ok(())
    }
}
