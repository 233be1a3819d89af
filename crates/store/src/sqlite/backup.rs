//! Copies the file as it is at one moment, while others write to it, and puts such a copy back.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use linklet_core::{
    Time,
    store::{Format, Result, StoreError},
};
use rusqlite::{ErrorCode, OpenFlags};

use super::{failure::failure, file::connect, identity, migrations::schema, private};

/// Copies the SQLite store at `from`. A file appears at `to` only once it is whole.
pub fn backup(from: &Path, to: &Path) -> Result<()> {
    if to.exists() {
        return Err(StoreError::Refused("that file exists".into()));
    }
    let partial = to.with_added_extension("partial");
    let _ = fs::remove_file(&partial);
    let db = connect(from, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(failure)?;
    private::create(&partial).map_err(|error| StoreError::Refused(error.to_string()))?;
    let copied =
        db.execute("VACUUM INTO ?", [partial.to_string_lossy()]).map_err(|error| error.to_string());
    let kept = copied.and_then(|_| {
        let synced = File::open(&partial).and_then(|file| file.sync_all());
        synced.and_then(|()| fs::rename(&partial, to)).map_err(|error| error.to_string())
    });
    let _ = fs::remove_file(&partial);
    kept.map_err(StoreError::Refused)
}

/// Makes `copy` the store at `to`. Gives the folder in which the old store is kept, if there was one.
pub fn restore(mut copy: impl Read, to: &Path) -> Result<Option<PathBuf>> {
    let refused = |error: io::Error| StoreError::Refused(error.to_string());
    let partial = to.with_added_extension("partial");
    let mut restore = || {
        let _ = fs::remove_file(&partial);
        let mut file = private::create(&partial).map_err(refused)?;
        io::copy(&mut copy, &mut file).and_then(|_| file.sync_all()).map_err(refused)?;
        prepare_copy(&partial)?;
        check_unused(to)?;
        let aside = set_aside(to).map_err(refused)?;
        fs::rename(&partial, to).map_err(refused).map(|()| aside)
    };
    restore().inspect_err(|_| drop(fs::remove_file(&partial)))
}

fn prepare_copy(path: &Path) -> Result<()> {
    let broken = |why: &dyn std::fmt::Display| {
        StoreError::Refused(format!("it is not a whole backup: {why}"))
    };
    let db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(failure)?;
    let verdict: String =
        db.query_one("PRAGMA quick_check(1)", [], |row| row.get(0)).map_err(|why| broken(&why))?;
    if verdict != "ok" {
        return Err(broken(&verdict));
    }
    Format::is_usable(schema::format(&db)?)?.then_some(()).ok_or_else(|| broken(&"it is empty"))?;
    // A copy that has yet to be migrated gets its identity then.
    if schema::pending(&db).map_err(failure)?.is_empty() {
        identity::renew(&db).map_err(failure)?;
    }
    Ok(())
}

/// A process that has the store open holds a shared lock on it. A missing or corrupt store passes.
fn check_unused(path: &Path) -> Result<()> {
    let lock = || {
        let db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        db.busy_timeout(Duration::ZERO)?;
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    };
    match lock().map_err(|error| error.sqlite_error_code()) {
        Err(Some(ErrorCode::DatabaseBusy)) => {
            Err(StoreError::Refused("the store is in use; stop Linklet first".into()))
        }
        _ => Ok(()),
    }
}

/// The log goes with its file. Left in place, it would corrupt the copy.
fn set_aside(store: &Path) -> io::Result<Option<PathBuf>> {
    let name = store.file_name().unwrap_or_default().display();
    let names = ["", "-wal", "-shm"].map(|suffix| format!("{name}{suffix}"));
    let names: Vec<_> = names.iter().filter(|name| store.with_file_name(name).exists()).collect();
    if names.is_empty() {
        return Ok(None);
    }
    let time = Time::now().timestamp().strftime("%Y%m%d-%H%M%S%3f");
    let folder = store.with_added_extension(format!("replaced-{time}"));
    fs::create_dir(&folder)?;
    names.iter().try_for_each(|name| fs::rename(store.with_file_name(name), folder.join(name)))?;
    Ok(Some(folder))
}
