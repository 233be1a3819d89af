//! A value from a file that is read again when it changes.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use parking_lot::{RwLock, RwLockReadGuard};

pub struct Watched<T>(RwLock<Arc<T>>);

const CHECK_PAUSE: Duration = Duration::from_millis(500);

impl<T: Send + Sync + 'static> Watched<T> {
    pub fn fixed(value: T) -> Arc<Self> {
        Arc::new(Self(RwLock::new(value.into())))
    }

    /// `if_unreadable` decides what a failure of the first read comes to. A later one, as while the
    /// file is being written, leaves the last value in use.
    pub fn file(
        path: PathBuf,
        read: impl Fn(&Path) -> Result<T> + Send + 'static,
        if_unreadable: impl FnOnce(anyhow::Error) -> Result<T>,
    ) -> Result<Arc<Self>> {
        let mut known = stamp(&path);
        let this = Self::fixed(read(&path).or_else(if_unreadable)?);
        let weak = Arc::downgrade(&this);
        thread::spawn(move || {
            while let Some(this) = weak.upgrade() {
                let now = stamp(&path);
                if std::mem::replace(&mut known, now) != now {
                    match read(&path) {
                        // The old value is dropped after the lock, since that may take a while.
                        Ok(value) => drop(this.replace(value)),
                        Err(why) => tracing::warn!("{why:#}; going on with the last one"),
                    }
                }
                thread::sleep(CHECK_PAUSE);
            }
        });
        Ok(this)
    }

    /// For a moment's use.
    pub fn read(&self) -> RwLockReadGuard<'_, Arc<T>> {
        self.0.read()
    }

    fn replace(&self, value: T) -> Arc<T> {
        std::mem::replace(&mut self.0.write(), value.into())
    }
}

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let file = fs::metadata(path).ok()?;
    Some((file.modified().ok()?, file.len()))
}
