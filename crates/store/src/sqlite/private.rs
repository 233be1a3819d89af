//! Keeps the store's files from the machine's other users, since they hold secrets.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::Path,
};

/// It fails if there is such a file. SQLite gives a log the permissions of its file.
pub(crate) fn create(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// A group that may write was let in on purpose, and stays. So does a file of another user.
///
/// It opens nothing, since closing a file would drop all of this process's locks on it.
pub(crate) fn restrict(store: &Path) {
    for suffix in ["", "-wal", "-shm"] {
        let mut path = store.as_os_str().to_owned();
        path.push(suffix);
        let Ok(mode) = fs::metadata(&path).map(|it| it.permissions().mode()) else { continue };
        let allowed = if mode & 0o020 == 0 { 0o700 } else { 0o770 };
        let _ = fs::set_permissions(&path, Permissions::from_mode(mode & allowed));
    }
}
