//! The two slots: each a checkout with a private target folder, reused from commit to commit.
//!
//! They are two because a benchmark often needs its checkout at the path where it was built.
//! Their paths have equal length, so that both sides get equally large environments.

use std::fs::TryLockError;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use fs_err::{self as fs, File};
use walkdir::WalkDir;

use crate::process;

const NAMES: [&str; 2] = ["a", "b"];

pub(crate) struct Slot(PathBuf);

impl Slot {
    pub(super) fn folder(&self) -> &Path {
        &self.0
    }

    pub(super) fn checkout(&self) -> PathBuf {
        self.0.join("checkout")
    }

    pub(super) fn target(&self) -> PathBuf {
        self.0.join("target")
    }
}

pub(crate) struct Slots {
    folder: PathBuf,
    /// The index of the reference's slot. It outlives the run, so that its build stays warm.
    reference: usize,
    _lock: File,
}

impl Slots {
    /// Takes the whole cache for this run: two runs at once would disturb each other's timings.
    pub(crate) fn lock(cache: &Path, workspace: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let lock = File::create(cache.join("lock"))?;
        let mut on_wait = Some(on_wait);
        loop {
            match lock.file().try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) => on_wait.take().into_iter().for_each(|say| say()),
            }
            process::check_interrupt()?;
            std::thread::sleep(Duration::from_millis(200));
        }
        let name = workspace
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let hash = blake3::hash(workspace.as_os_str().as_encoded_bytes());
        let folder = cache.join(format!("{name:.40}-{}", &hash.to_hex()[..12]));
        fs::create_dir_all(&folder)?;
        let reference =
            usize::from(fs::read_to_string(folder.join("reference")).is_ok_and(|name| name == NAMES[1]));
        Ok(Self { folder, reference, _lock: lock })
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
            fs::os::unix::fs::symlink(fs::read_link(entry.path())?, copy)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), &copy)?;
            File::open(copy)?.file().set_modified(entry.metadata()?.modified()?)?;
        }
    }
    Ok(())
}
