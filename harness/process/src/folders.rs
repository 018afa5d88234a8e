//! The folder for a run's temporary files, and the removal of what children leave behind.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tempfile::{NamedTempFile, TempDir};

use super::system;

/// How the name of each folder for a benchmark starts. A socket's path has room for little more.
const FOR_BENCHMARK: &str = "bt";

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

/// It lies where `cargo bench` would have its temporary files. A file of its name among the run's
/// own lets it be found after a kill.
pub fn folder_for_benchmark() -> io::Result<TempDir> {
    let folder = TempDir::with_prefix(FOR_BENCHMARK)?;
    if temporary() != std::env::temp_dir() {
        let name = folder.path().file_name().unwrap_or_default();
        fs_err::write(temporary().join(name), "")?;
    }
    Ok(folder)
}

/// Removes a run's own temporary folder, and those that it made for its benchmarks.
pub(super) fn remove_temporary(own: &Path) -> io::Result<()> {
    let names = own.read_dir().into_iter().flatten().flatten();
    for name in names.map(|entry| entry.file_name()) {
        if name.to_string_lossy().starts_with(FOR_BENCHMARK) {
            remove(&std::env::temp_dir().join(name))?;
        }
    }
    remove(own)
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
