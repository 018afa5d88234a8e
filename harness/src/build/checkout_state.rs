//! The files of a checkout in which benchmarks run. It undoes what they wrote,
//! which would change the next timing.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use process::folders;
use tempfile::TempDir;

use super::dates;
use super::outputs::{Stamp, entries_of, stamp};
use crate::project::git::{Checkout, TrackedFile};

pub(super) struct CheckoutState {
    checkout: Checkout,
    /// It is `TMPDIR` for the benchmarks, so that no commit finds a fixture of another. It lies
    /// in the system's own, which may be a faster file system, and has a path that fits a socket.
    pub temporary: TempDir,
    /// Each tracked file, as it should be.
    files: RefCell<Vec<(PathBuf, Option<Stamp>)>>,
    /// Every file that has been seen there.
    seen: RefCell<HashSet<PathBuf>>,
    /// Those that benchmarks made, each with its size unless that has changed since.
    made: RefCell<Vec<(PathBuf, Option<u64>)>>,
}

impl CheckoutState {
    pub(super) fn new(checkout: Checkout, files: &[TrackedFile]) -> Result<Self> {
        let files = RefCell::new(files.iter().map(|file| (file.path.clone(), None)).collect());
        let (seen, made) = Default::default();
        let state = Self {
            checkout,
            temporary: process::folders::folder_for_benchmark()?,
            files,
            seen,
            made,
        };
        state.accept()?;
        Ok(state)
    }

    /// Takes the files as they are now for right. A later edit gets a later date.
    fn accept(&self) -> Result<()> {
        for (path, expected) in self.files.borrow_mut().iter_mut() {
            *expected = stamp(&self.checkout.folder.join(path));
        }
        self.new_files();
        dates::wait_for_tick(&self.checkout.folder.with_file_name(""))
    }

    fn new_files(&self) -> Vec<PathBuf> {
        let files = entries_of(&self.checkout.folder).filter(|entry| entry.file_type().is_file());
        let files = files.map(|entry| entry.into_path());
        files
            .filter(|path| self.seen.borrow_mut().insert(path.clone()))
            .collect()
    }

    /// An input that a benchmark makes once may stay. A file that changes its size from
    /// run to run would differ between the two sides, so it is removed each time. This
    /// returns the first such.
    pub(super) fn remove_growing(&self, finds_new: bool) -> Result<Option<PathBuf>> {
        let size = |path: &Path| stamp(path).map(|(bytes, _)| bytes);
        let (mut made, mut removed) = (self.made.borrow_mut(), None);
        if finds_new {
            made.extend(
                self.new_files()
                    .into_iter()
                    .map(|path| (path.clone(), size(&path))),
            );
        }
        for (path, first) in made.iter_mut() {
            if size(path).is_some_and(|now| Some(now) != *first) {
                path.parent()
                    .inspect(|folder| folders::make_writable(folder));
                fs_err::remove_file(&path)?;
                *first = None;
                removed.get_or_insert(path.strip_prefix(&self.checkout.folder)?.to_owned());
            }
        }
        Ok(removed)
    }

    /// Returns the first tracked file that had to be put back.
    pub(super) fn restore(&self) -> Result<Option<PathBuf>> {
        let is_edited =
            |(path, expected): &&(PathBuf, _)| stamp(&self.checkout.folder.join(path)) != *expected;
        let edited: Vec<_> = self
            .files
            .borrow()
            .iter()
            .filter(is_edited)
            .map(|file| file.0.clone())
            .collect();
        if !edited.is_empty() {
            self.checkout.restore(&edited)?;
            self.accept()?;
        }
        Ok(edited.into_iter().next())
    }
}
