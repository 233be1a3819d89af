//! A single writer that commits in batches, and a few readers beside it.

use std::{path::Path, sync::Arc, time::Duration};

use linklet_core::store::{Result, StoreError};
use rusqlite::Connection;
use tokio::task::spawn_blocking;
use tokio_util::task::TaskTracker;

use super::{failure::failure, file::StoreFile, writer::Writer};
use crate::{bulkhead::Bulkhead, url::IfMissing};

pub(crate) struct Sqlite {
    pub(super) file: Arc<StoreFile>,
    pub(crate) writer: Writer,
    /// Visits have readers of their own, so that searches cannot keep them waiting.
    pub(crate) lookups: Bulkhead,
    pub(crate) queries: Bulkhead,
    /// For reads that may take megabytes. Keys, creates and the change feed never wait for those.
    pub(crate) lists: Bulkhead,
    pub(crate) reports: Bulkhead,
    tasks: TaskTracker,
}

const LIST_READERS: usize = 4;
const READ_DEADLINE: Duration = Duration::from_millis(1500);
/// Reports wait for each other.
pub(crate) const REPORT_DEADLINE: Duration = Duration::from_secs(10);

impl Sqlite {
    pub(crate) fn open(path: &Path, if_missing: IfMissing) -> Result<Self> {
        if if_missing == IfMissing::Refuse && !path.exists() {
            return Err(StoreError::Refused("there is no such file".into()));
        }
        let (file, db) = StoreFile::open(path)?;
        let (file, tasks) = (Arc::new(file), TaskTracker::new());
        Ok(Self {
            writer: Writer::start(db, file.clone(), &tasks),
            file,

            lookups: Bulkhead::new("lookup", 4, 4096, &tasks),
            queries: Bulkhead::new("read", 4, 1024, &tasks),
            lists: Bulkhead::new("read", LIST_READERS, 1024, &tasks),
            reports: Bulkhead::new("read", 2, 1024, &tasks),
            tasks,
        })
    }

    /// The writer closes last, so that it can fold the log back into the one file.
    pub(crate) async fn shut_down(&self) {
        self.file.let_go();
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
        let file = self.file.clone();
        let blocking: Box<dyn FnOnce() -> _ + Send> = Box::new(move || file.read(query));
        bulkhead
            .run(deadline, async {
                let done = spawn_blocking(blocking).await;
                done.map_err(|panic| StoreError::Internal(panic.to_string()))?.map_err(failure)
            })
            .await
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures_util::future::join_all;
    use linklet_core::{
        access::{KeyId, KeyStore},
        links::{Code, LinkStore, Scope},
        store::Store,
    };

    use super::*;
    use crate::bulkhead::late;

    #[tokio::test]
    async fn keys_and_single_links_are_read_while_lists_wait() {
        let folder = tempfile::tempdir().unwrap();
        let store = Sqlite::open(&folder.path().join("links.db"), IfMissing::Create).unwrap();
        store.prepare().await.unwrap();
        let codes: [Code; 2] = ["a", "b"].map(|code| code.parse().unwrap());
        let endless = (0..LIST_READERS).map(|_| store.lists.run::<()>(REPORT_DEADLINE, pending()));
        let reads = async {
            let (list, several) =
                tokio::join!(store.list(&Scope::All, None, 1), store.links(&codes));
            assert_eq!([list, several], [Err(late(READ_DEADLINE)), Err(late(READ_DEADLINE))]);
            assert_eq!(store.key(&KeyId::from_stored("none")).await, Ok(None));
            assert_eq!(store.links(&codes[..1]).await.unwrap().items, []);
        };
        tokio::select! {
            biased;
            _ = join_all(endless) => panic!("the readers were not held"),
            () = reads => {}
        }
    }
}
