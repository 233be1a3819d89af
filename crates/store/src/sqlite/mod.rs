//! The store in one file: a single writer that commits in groups, and a few readers beside it.

pub(crate) mod backup;
mod claims;
mod clicks;
mod keys;
mod links;
mod purge;
mod row;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use linklet_core::store::{Result, Store, StoreError};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags};
use tokio::task::spawn_blocking;
use tokio_util::task::TaskTracker;

use self::writer::Writer;
use crate::{FORMAT, IfMissing, OLDEST_READER, check_format, gate::Gate};

pub(crate) struct Sqlite {
    path: PathBuf,
    writer: Writer,
    idle_readers: Arc<Mutex<Vec<Connection>>>,
    /// Visits have readers of their own, so that searches cannot keep them waiting.
    lookups: Gate,
    queries: Gate,
    tasks: TaskTracker,
}

const READ_DEADLINE: Duration = Duration::from_millis(1500);
/// How long to wait for another process, such as an import, to finish its write.
const LOCK_WAIT: Duration = Duration::from_secs(4);

impl Sqlite {
    pub(crate) fn open(path: &Path, if_missing: IfMissing) -> Result<Self> {
        if if_missing == IfMissing::Refuse && !path.exists() {
            return Err(StoreError::Refused("there is no such file".into()));
        }
        let refused = |error: rusqlite::Error| StoreError::Refused(error.to_string());
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let db = connect(path, flags).map_err(refused)?;
        if db.is_readonly(MAIN_DB).map_err(refused)? {
            return Err(StoreError::Refused("the file is not writable".into()));
        }
        // Look before changing the journal mode of what may be another program's file.
        check(&db)?;
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            .map_err(failure)?;
        let tasks = TaskTracker::new();
        Ok(Self {
            path: path.to_owned(),
            writer: Writer::start(db, &tasks),
            idle_readers: Arc::default(),
            lookups: Gate::new("lookup", 4, 4096, &tasks),
            queries: Gate::new("read", 4, 1024, &tasks),
            tasks,
        })
    }

    async fn read<T: Send + 'static>(
        &self,
        gate: &Gate,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (path, idle) = (self.path.clone(), self.idle_readers.clone());
        let blocking = move || {
            let reader = idle.lock().pop();
            let db = reader.map_or_else(|| connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY), Ok)?;
            let found = query(&db);
            idle.lock().push(db);
            found
        };
        gate.run(READ_DEADLINE, async {
            let done = spawn_blocking(blocking).await;
            done.map_err(|panic| StoreError::Internal(panic.to_string()))?.map_err(failure)
        })
        .await
    }
}

#[async_trait]
impl Store for Sqlite {
    async fn is_prepared(&self) -> Result<bool> {
        self.read(&self.queries, |db| Ok(check(db))).await?
    }

    async fn prepare(&self) -> Result<()> {
        let prepare = |db: &Connection| {
            let prepared = check(db);
            if prepared == Ok(false) {
                db.execute_batch(include_str!("schema.sql"))?;
                db.execute("INSERT INTO linklet_format VALUES (?, ?)", [FORMAT, OLDEST_READER])?;
            }
            Ok(prepared.map(drop))
        };
        self.writer.write(prepare).await?
    }

    async fn close(&self) {
        // The writer closes last, so that it can fold the log back into the one file.
        self.idle_readers.lock().clear();
        self.writer.stop();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

fn connect(path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let db = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(LOCK_WAIT)?;
    db.set_prepared_statement_cache_capacity(32);
    Ok(db)
}

/// Whether the file is prepared. It must be that, or empty.
fn check(db: &Connection) -> Result<bool> {
    let census = "SELECT count(*) > 0, total(name = 'linklet_format') > 0 FROM sqlite_schema";
    match db.query_one(census, [], |row| row.try_into()).map_err(failure)? {
        (false, _) => Ok(false),
        (true, false) => Err(StoreError::Refused("the file is another program's database".into())),
        (true, true) => {
            let query = "SELECT format, oldest_reader FROM linklet_format";
            let (format, oldest) =
                db.query_one(query, [], |row| row.try_into()).map_err(failure)?;
            check_format(format, oldest).map(|()| true)
        }
    }
}

fn failure(error: rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => StoreError::Full,
        Some(ErrorCode::NotADatabase | ErrorCode::ReadOnly) => {
            StoreError::Refused(error.to_string())
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::CannotOpen | ErrorCode::SystemIoFailure) => {
            StoreError::Unavailable(error.to_string())
        }
        _ => StoreError::Internal(error.to_string()),
    }
}
