//! Sees which files of its checkout a benchmark reads, by their times of access.
//!
//! That covers every thread and child, and costs a timed run nothing. It doesn't show a
//! file whose size or presence alone is asked for. A file system may keep no such
//! times, so that is tried first.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use filetime::FileTime;
use model::BenchmarkId;
use serde::{Deserialize, Serialize};

/// So long ago that even `relatime` notes the next read.
const UNREAD: FileTime = FileTime::from_unix_time(1_000_000_000, 0);

/// Paths are from the folder that was watched.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Reads {
    /// The entries that have run.
    pub(super) entries: BTreeSet<BenchmarkId>,
    pub(super) files: BTreeSet<PathBuf>,
    /// Those that were listed.
    pub(super) folders: BTreeSet<PathBuf>,
    /// Some run could not be watched.
    pub(super) has_gaps: bool,
}

impl Reads {
    pub(crate) fn add(&mut self, other: &Self) {
        self.entries.extend(other.entries.iter().cloned());
        self.files.extend(other.files.iter().cloned());
        self.folders.extend(other.folders.iter().cloned());
        self.has_gaps |= other.has_gaps;
    }

    /// Whether the file was read, or its folder listed.
    pub(super) fn has(&self, path: &Path) -> bool {
        self.files.contains(path)
            || path
                .parent()
                .is_some_and(|folder| self.folders.contains(folder))
    }

    /// Whether it is one of a set of files, of which a longer run might read more.
    pub(super) fn has_sibling_of(&self, path: &Path) -> bool {
        self.files
            .iter()
            .any(|read| (read.parent(), read.extension()) == (path.parent(), path.extension()))
    }
}

/// Whether reads of files and of folders both show there.
pub(super) fn are_visible_in(folder: &Path) -> bool {
    let try_it = || {
        let folder = tempfile::tempdir_in(folder).ok()?;
        let file = folder.path().join("file");
        std::fs::write(&file, "x").ok()?;
        (mark_unread(&file) && mark_unread(folder.path())).then_some(())?;
        std::fs::read(&file).ok()?;
        folder.path().read_dir().ok()?.next();
        Some(was_read(&file) && was_read(folder.path()))
    };
    try_it().unwrap_or(false)
}

/// It returns whether that worked.
pub(super) fn mark_unread(path: &Path) -> bool {
    !was_read(path) || filetime::set_file_atime(path, UNREAD).is_ok()
}

/// A link never counts, and what it points to does.
pub(super) fn was_read(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|file| !file.is_symlink() && FileTime::from_last_access_time(&file) != UNREAD)
}
