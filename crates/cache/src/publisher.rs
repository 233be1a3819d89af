//! Tells the caches of a write that the store has acknowledged. This only saves time: if it fails
//! or never runs, a miss finds a new link and the feed carries a change.

use std::sync::Arc;

use linklet_core::{
    Time,
    links::{Link, Position},
};

use crate::{Memory, Redis};

#[derive(Clone, Default)]
pub struct Publisher {
    /// That of a redirector in the same process.
    pub memory: Option<Arc<Memory>>,
    pub redis: Option<Redis>,
}

impl Publisher {
    pub async fn created(&self, links: &[&Link]) {
        let Some(redis) = self.redis.as_ref().filter(|_| !links.is_empty()) else { return };
        let routes: Vec<_> = links.iter().map(|link| link.route()).collect();
        let entries: Vec<_> = links.iter().map(|link| &link.code).zip(&routes).collect();
        redis.put(&entries, Time::now()).await;
    }

    pub async fn changed(&self, links: &[&Link]) {
        if let Some(memory) = &self.memory {
            for link in links {
                memory
                    .apply(&Position { time: Time::now(), code: link.code.clone() }, &link.route());
            }
        }
        self.created(links).await;
    }
}
