//! A folder and a process group that end together.

use std::{
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use parking_lot::Mutex;
use tempfile::TempDir;

/// Everything started in a sandbox dies with its last clone, or with this process however it ends.
#[derive(Clone)]
pub struct Sandbox(Arc<Inner>);

struct Inner {
    /// Leads the group, and kills it when the pipe from this process closes.
    reaper: Child,
    folder: TempDir,
    kept: Mutex<Vec<Box<dyn Send>>>,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("linklet-").unwrap();
        let script = r#"trap '' HUP; read -r _; rm -rf "$0"; kill -KILL 0"#;
        let mut reaper = Command::new("sh");
        reaper.args(["-c", script]).arg(folder.path()).process_group(0);
        let reaper =
            reaper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Self(Arc::new(Inner { reaper: reaper.unwrap(), folder, kept: Mutex::default() }))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.folder.path().join(name)
    }

    /// A new, empty folder.
    pub fn folder(&self) -> PathBuf {
        let folder = self.path(&unique_name());
        std::fs::create_dir(&folder).unwrap();
        folder
    }

    /// Drops `value` once every process of the sandbox has ended.
    pub(crate) fn keep(&self, value: impl Send + 'static) {
        self.0.kept.lock().push(Box::new(value));
    }

    pub(crate) fn group(&self) -> i32 {
        self.0.reaper.id().cast_signed()
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.reaper.wait();
    }
}

static COUNTER: AtomicU32 = AtomicU32::new(0);

pub fn unique_name() -> String {
    format!("t{}", COUNTER.fetch_add(1, Ordering::Relaxed))
}

/// A port below those that the system hands to clients, so that none takes it while a server is
/// down for a test.
pub fn free_port() -> u16 {
    let start = std::process::id().wrapping_mul(997);
    loop {
        let port =
            10_240 + (start.wrapping_add(COUNTER.fetch_add(1, Ordering::Relaxed)) % 20_000) as u16;
        if std::net::TcpStream::connect(("127.0.0.1", port)).is_err() {
            return port;
        }
    }
}
