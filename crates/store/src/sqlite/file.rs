//! Opens the store's file, also on a full disk.
//!
//! Processes share the file through an index of 32 KB beside it. Where there is no room for that, this
//! process keeps the index in memory and has the file to itself, until there is room.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

use linklet_core::store::{Format, Result, StoreError};
use parking_lot::{Mutex, RwLock};
use rusqlite::{Connection, MAIN_DB, OpenFlags, ffi};

use super::{failure::failure, migrations::schema, private};

pub(crate) struct StoreFile {
    path: PathBuf,
    /// Every read holds this lock, so that the file can be opened anew between reads.
    is_exclusive: RwLock<bool>,
    idle_readers: Mutex<Vec<Connection>>,
    /// The write-ahead log, while this process has [the lease](super::upkeep) on it.
    pub(super) lease: Mutex<Option<File>>,
}

/// How long to wait for another process, such as an import, to finish its write.
const LOCK_WAIT: Duration = Duration::from_secs(4);
const EXCLUSIVE_VFS: &str = "unix-excl";

impl StoreFile {
    /// Also gives the connection for writing.
    pub(super) fn open(path: &Path) -> Result<(Self, Connection)> {
        // If that fails, the file is there already or SQLite will say what is wrong.
        let _ = private::create(path);
        let (db, is_exclusive) = open_for_writing(path)?;
        if is_exclusive {
            tracing::warn!(
                "the disk is full; until there is room, no other process can open the store"
            );
        }
        let (idle_readers, lease) = Default::default();
        Ok((
            Self { path: path.to_owned(), is_exclusive: is_exclusive.into(), idle_readers, lease },
            db,
        ))
    }

    pub(super) fn log_path(&self) -> PathBuf {
        let mut path = self.path.clone().into_os_string();
        path.push("-wal");
        path.into()
    }

    pub(super) fn read<T>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let (is_exclusive, idle) = (self.is_exclusive.read(), self.idle_readers.lock().pop());
        let db = match idle {
            Some(db) => db,
            // A read-only connection would take locks of its own, and so drop the exclusive one.
            None if *is_exclusive => connect_exclusively(&self.path)?,
            None => connect(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY)?,
        };
        let found = query(&db);
        self.idle_readers.lock().push(db);
        found
    }

    /// Moves the write-ahead log into the file, and says whether it is then empty. A long read, such as a backup's, prevents that.
    pub(super) fn empty_log(&self) -> rusqlite::Result<bool> {
        let is_exclusive = self.is_exclusive.read();
        if *is_exclusive {
            return Ok(false);
        }
        let db = connect(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // Writers wait meanwhile.
        db.busy_timeout(LOCK_WAIT / 4)?;
        db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| Ok(!row.get::<_, bool>("busy")?))
    }

    /// All but the writer. When that closes too, SQLite removes the log.
    pub(super) fn let_go(&self) {
        self.lease.lock().take();
        self.idle_readers.lock().clear();
    }

    /// To be called now and then with the connection for writing. After an error that is closed.
    pub(super) fn share_again(&self, db: Option<Connection>) -> Result<Connection> {
        let db = match db {
            Some(db) if !*self.is_exclusive.read() => return Ok(db),
            db => db,
        };
        let mut is_exclusive = self.is_exclusive.write();
        self.let_go();
        drop(db);
        let db;
        (db, *is_exclusive) = open_for_writing(&self.path)?;
        if !*is_exclusive {
            tracing::info!("other processes can open the store again");
        }
        Ok(db)
    }
}

/// Also says whether it has the file to itself.
fn open_for_writing(path: &Path) -> Result<(Connection, bool)> {
    let refused = |error: rusqlite::Error| StoreError::Refused(error.to_string());
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
    let mut db = connect(path, flags).map_err(refused)?;
    if db.is_readonly(MAIN_DB).map_err(refused)? {
        return Err(StoreError::Refused("the file is not writable".into()));
    }
    let first_read = db.query_one("PRAGMA schema_version", [], |_| Ok(())).err();
    let is_exclusive =
        first_read.as_ref().and_then(|error| error.sqlite_error()).is_some_and(|it| {
            matches!(it.extended_code.get(), ffi::SQLITE_IOERR_SHMOPEN | ffi::SQLITE_IOERR_SHMSIZE)
        });
    if is_exclusive {
        drop(db);
        db = connect_exclusively(path).map_err(refused)?;
    }
    // Look before changing the journal mode of what may be another program's file.
    Format::is_usable(schema::format(&db)?)?;
    private::restrict(path);
    // On macOS a plain sync leaves data in the drive's cache. Other systems ignore `fullfsync`.
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        .map_err(failure)?;
    // Or the free parts of the file would hold what a link was before it was erased.
    db.execute_batch("PRAGMA secure_delete = ON").map_err(failure)?;
    Ok((db, is_exclusive))
}

pub(super) fn connect(path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    set_up(Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?)
}

fn connect_exclusively(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    set_up(Connection::open_with_flags_and_vfs(path, flags, EXCLUSIVE_VFS)?)
}

fn set_up(db: Connection) -> rusqlite::Result<Connection> {
    db.busy_timeout(LOCK_WAIT)?;
    db.set_prepared_statement_cache_capacity(64);
    Ok(db)
}
