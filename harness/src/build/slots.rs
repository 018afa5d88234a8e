//! The two slots: each a checkout with a private target folder, reused from commit to commit.
//!
//! They are two because a benchmark often needs its checkout at the path where it was built.
//! Their paths have equal length, so that both sides get equally large environments.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err::{self as fs, File};
use walkdir::WalkDir;

use crate::amounts::Size;
use crate::cache::{self, Cache};
use crate::process;

/// The cache's size is looked at before every so many builds, and at the end. A limit that is too
/// low then costs one cold build in that many.
const BUILDS_BETWEEN_TRIMS: usize = 25;

const NAMES: [&str; 2] = ["a", "b"];

pub(crate) struct Slot(PathBuf);

impl Slot {
    pub(super) fn folder(&self) -> &Path {
        &self.0
    }

    /// The cache that holds it.
    pub(super) fn cache(&self) -> &Path {
        self.0.ancestors().nth(2).unwrap_or(&self.0)
    }

    pub(super) fn checkout(&self) -> PathBuf {
        self.0.join("checkout")
    }

    pub(super) fn target(&self) -> PathBuf {
        self.0.join("target")
    }

    /// It holds the target folders of commands.
    pub(super) fn commands(&self) -> PathBuf {
        self.target().join("benchtrail-commands")
    }
}

pub(crate) struct Slots {
    folder: PathBuf,
    /// The index of the reference's slot. It outlives the run, so that its build stays warm.
    reference: usize,
    cache: Cache,
    limit: Size,
    builds: Cell<usize>,
    _lock: File,
}

impl Slots {
    /// Takes the whole cache for this run.
    pub(crate) fn lock(cache: Cache, limit: Size, workspace: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let lock = cache.lock(on_wait)?;
        let folder = cache.enter(workspace)?;
        let reference =
            usize::from(fs::read_to_string(folder.join("reference")).is_ok_and(|name| name == NAMES[1]));
        Ok(Self { folder, reference, cache, limit, builds: Cell::new(0), _lock: lock })
    }

    /// Brings the cache under its limit. It returns false where this workspace's own builds had to go.
    pub(crate) fn release(self) -> Result<bool> {
        let fits = self.builds.get() == 0 || self.cache.trim(&self.folder, self.limit)?;
        if !fits {
            cache::remove(&self.folder)?;
        }
        Ok(fits)
    }

    pub(crate) fn reference(&self) -> Result<Slot> {
        self.prepare(self.reference)
    }

    pub(crate) fn candidate(&self) -> Result<Slot> {
        self.prepare(1 - self.reference)
    }

    /// Makes the candidate's slot the reference's.
    pub(crate) fn swap(&mut self) -> Result<()> {
        self.reference = 1 - self.reference;
        Ok(fs::write(self.folder.join("reference"), NAMES[self.reference])?)
    }

    /// A new slot starts with a copy of the other's target folder, which spares building all
    /// dependencies twice. Its checkout is made after that, so every file in it is newer than
    /// the copy, and cargo builds the repository's own packages afresh.
    fn prepare(&self, index: usize) -> Result<Slot> {
        let [slot, other] = [index, 1 - index].map(|index| Slot(self.folder.join(NAMES[index])));
        self.builds.set(self.builds.get() + 1);
        let is_due = self.builds.get().is_multiple_of(BUILDS_BETWEEN_TRIMS);
        if is_due && slot.target().exists() && !self.cache.trim(&self.folder, self.limit)? {
            cache::empty(&slot.target())?;
        }
        if !slot.target().exists() && other.target().exists() {
            if slot.folder().exists() {
                fs::remove_dir_all(slot.folder())?;
            }
            let partial = slot.folder().join("partial");
            copy_with_dates(&other.target(), &partial)?;
            fs::rename(partial, slot.target())?;
        }
        Ok(slot)
    }
}

fn copy_with_dates(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        process::check_interrupt()?;
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.path_is_symlink() {
            process::link(&fs::read_link(entry.path())?, &copy)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), &copy)?;
            filetime::set_file_mtime(copy, entry.metadata()?.modified()?.into())?;
        }
    }
    Ok(())
}
