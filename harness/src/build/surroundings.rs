//! Undoes what a benchmark did around itself, which would change the next timing.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use walkdir::WalkDir;

use super::Slot;
use crate::git::{Checkout, TrackedFile};
use crate::process::strays;

type Stamp = Option<(u64, Option<SystemTime>)>;

pub(crate) struct Surroundings {
    checkout: Checkout,
    pub cache: PathBuf,
    /// Each tracked file, with its size and date.
    files: RefCell<Vec<(PathBuf, Stamp)>>,
    /// Every file that has been seen there.
    seen: RefCell<HashSet<PathBuf>>,
    /// Those that benchmarks made, each with its size unless that has changed since.
    made: RefCell<Vec<(PathBuf, Option<u64>)>>,
}

impl Surroundings {
    pub(super) fn new(checkout: Checkout, slot: &Slot, files: &[TrackedFile]) -> Self {
        let files = RefCell::new(files.iter().map(|file| (file.path.clone(), None)).collect());
        Self {
            checkout,
            cache: slot.cache().to_owned(),
            files,
            seen: RefCell::default(),
            made: RefCell::default(),
        }
    }

    fn stamp(&self, path: &Path) -> Stamp {
        let file = self.checkout.folder.join(path).symlink_metadata().ok().filter(|file| !file.is_dir())?;
        Some((file.len(), file.modified().ok()))
    }

    /// Takes the files as they are now for right.
    pub(super) fn accept(&self) {
        self.files.borrow_mut().iter_mut().for_each(|(path, stamp)| *stamp = self.stamp(path));
        self.new_files();
    }

    fn new_files(&self) -> Vec<PathBuf> {
        let entries =
            WalkDir::new(&self.checkout.folder).into_iter().filter_entry(|entry| entry.file_name() != ".git");
        let files =
            entries.flatten().filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
        files.filter(|path| self.seen.borrow_mut().insert(path.clone())).collect()
    }

    /// An input that a benchmark makes once may stay. A file that changes its size from run to run
    /// would differ between the two sides, so it is removed each time. This returns the first such.
    pub(super) fn remove_growing(&self, finds_new: bool) -> Result<Option<PathBuf>> {
        let size = |path: &Path| path.symlink_metadata().ok().map(|file| file.len());
        let (mut made, mut removed) = (self.made.borrow_mut(), None);
        if finds_new {
            made.extend(self.new_files().into_iter().map(|path| (path.clone(), size(&path))));
        }
        for (path, first) in
            made.iter_mut().filter(|(path, first)| size(path).is_some_and(|now| Some(now) != *first))
        {
            fs_err::remove_file(&path)?;
            *first = None;
            removed.get_or_insert(path.strip_prefix(&self.checkout.folder)?.to_owned());
        }
        Ok(removed)
    }

    /// Returns the first tracked file that had to be put back.
    pub(super) fn restore(&self) -> Result<Option<PathBuf>> {
        let files = self.files.borrow();
        let edited: Vec<_> = files
            .iter()
            .filter(|(path, stamp)| self.stamp(path) != *stamp)
            .map(|file| file.0.clone())
            .collect();
        drop(files);
        if !edited.is_empty() {
            self.checkout.restore(&edited)?;
            self.accept();
        }
        Ok(edited.into_iter().next())
    }

    pub(crate) fn end_strays(&self) -> Result<()> {
        strays::end(strays::IN_BENCHMARK, &self.cache)
    }
}
