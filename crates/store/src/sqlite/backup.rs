//! A copy of the file as it is at one moment, taken while others write to it.

use std::{fs, path::Path};

use linklet_core::store::{Result, StoreError};
use rusqlite::OpenFlags;

use super::{connect, failure};

/// Copies the SQLite store at `from`. A file appears at `to` only once it is whole.
pub fn backup(from: &Path, to: &Path) -> Result<()> {
    if to.exists() {
        return Err(StoreError::Refused("that file exists".into()));
    }
    let partial = to.with_added_extension("partial");
    let _ = fs::remove_file(&partial);
    let db = connect(from, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(failure)?;
    let copied =
        db.execute("VACUUM INTO ?", [partial.to_string_lossy()]).map_err(|error| error.to_string());
    let kept = copied.and_then(|_| {
        let synced = fs::File::open(&partial).and_then(|file| file.sync_all());
        synced.and_then(|()| fs::rename(&partial, to)).map_err(|error| error.to_string())
    });
    let _ = fs::remove_file(&partial);
    kept.map_err(StoreError::Refused)
}
