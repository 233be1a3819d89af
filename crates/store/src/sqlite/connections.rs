//! A single writer that commits in batches, and a few readers beside it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use linklet_core::store::{Format, Result, StoreError};
use parking_lot::Mutex;
use rusqlite::{Connection, MAIN_DB, OpenFlags};
use tokio::task::spawn_blocking;
use tokio_util::task::TaskTracker;

use super::{failure::failure, migrations::schema, private, writer::Writer};
use crate::{bulkhead::Bulkhead, url::IfMissing};

pub(crate) struct Sqlite {
    path: PathBuf,
    pub(crate) writer: Writer,
    idle_readers: Arc<Mutex<Vec<Connection>>>,
    /// Visits have readers of their own, so that searches cannot keep them waiting.
    pub(crate) lookups: Bulkhead,
    pub(crate) queries: Bulkhead,
    pub(crate) reports: Bulkhead,
    tasks: TaskTracker,
}

const READ_DEADLINE: Duration = Duration::from_millis(1500);
/// Reports wait for each other.
pub(crate) const REPORT_DEADLINE: Duration = Duration::from_secs(10);
/// How long to wait for another process, such as an import, to finish its write.
const LOCK_WAIT: Duration = Duration::from_secs(4);

impl Sqlite {
    pub(crate) fn open(path: &Path, if_missing: IfMissing) -> Result<Self> {
        if if_missing == IfMissing::Refuse && !path.exists() {
            return Err(StoreError::Refused("there is no such file".into()));
        }
        // If that fails, the file is there already or SQLite will say what is wrong.
        let _ = private::create(path);
        let refused = |error: rusqlite::Error| StoreError::Refused(error.to_string());
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let db = connect(path, flags).map_err(refused)?;
        if db.is_readonly(MAIN_DB).map_err(refused)? {
            return Err(StoreError::Refused("the file is not writable".into()));
        }
        // Look before changing the journal mode of what may be another program's file.
        Format::is_usable(schema::format(&db)?)?;
        private::restrict(path);
        // On macOS a plain sync leaves data in the drive's cache. Other systems ignore `fullfsync`.
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
        )
        .map_err(failure)?;
        let tasks = TaskTracker::new();
        Ok(Self {
            path: path.to_owned(),
            writer: Writer::start(db, &tasks),
            idle_readers: Arc::default(),
            lookups: Bulkhead::new("lookup", 4, 4096, &tasks),
            queries: Bulkhead::new("read", 4, 1024, &tasks),
            reports: Bulkhead::new("read", 2, 1024, &tasks),
            tasks,
        })
    }

    /// The writer closes last, so that it can fold the log back into the one file.
    pub(crate) async fn shut_down(&self) {
        self.idle_readers.lock().clear();
        self.writer.stop();
        self.tasks.close();
        self.tasks.wait().await;
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        bulkhead: &Bulkhead,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_within(READ_DEADLINE, bulkhead, query).await
    }

    pub(crate) async fn read_within<T: Send + 'static>(
        &self,
        deadline: Duration,
        bulkhead: &Bulkhead,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (path, idle) = (self.path.clone(), self.idle_readers.clone());
        let blocking: Box<dyn FnOnce() -> _ + Send> = Box::new(move || {
            let reader = idle.lock().pop();
            let db = reader.map_or_else(|| connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY), Ok)?;
            let found = query(&db);
            idle.lock().push(db);
            found
        });
        bulkhead
            .run(deadline, async {
                let done = spawn_blocking(blocking).await;
                done.map_err(|panic| StoreError::Internal(panic.to_string()))?.map_err(failure)
            })
            .await
    }
}

pub(crate) fn connect(path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let db = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(LOCK_WAIT)?;
    db.set_prepared_statement_cache_capacity(64);
    Ok(db)
}
