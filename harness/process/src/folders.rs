//! The folder for a run's temporary files, and the removal of what children leave behind.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tempfile::{NamedTempFile, TempDir};

use super::system;

static TEMPORARY: Mutex<Option<PathBuf>> = Mutex::new(None);

/// While a run holds its part of the cache, its temporary files go there. They are then
/// removed even after a kill.
pub fn set_temporary(folder: Option<PathBuf>) {
    *TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner) = folder;
}

pub(super) fn temporary() -> PathBuf {
    let folder = TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner);
    folder.clone().unwrap_or_else(std::env::temp_dir)
}

pub fn temporary_folder() -> io::Result<TempDir> {
    TempDir::new_in(temporary())
}

pub fn temporary_file() -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(temporary())
}

/// Removes a folder if it exists, whatever modes a child gave to the folders in it.
pub fn remove(folder: &Path) -> io::Result<()> {
    make_writable(folder);
    match fs_err::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Gives the owner full access to a folder and to all folders in it. It follows no link.
/// Where it fails, the next step says so.
pub fn make_writable(folder: &Path) {
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        if let Some(found) = folder.symlink_metadata().ok().filter(|one| one.is_dir()) {
            _ = system::open_to_owner(&folder, found.permissions());
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let folders = entries.filter(|one| one.file_type().is_ok_and(|kind| kind.is_dir()));
            pending.extend(folders.map(|one| one.path()));
        }
    }
}
