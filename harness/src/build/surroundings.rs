//! Undoes what a benchmark did around itself, which would change the next timing.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::Slot;
use crate::git::{Checkout, TrackedFile};
use crate::process::strays;

type Stamp = Option<(u64, Option<SystemTime>)>;

pub(crate) struct Surroundings {
    checkout: Checkout,
    pub cache: PathBuf,
    /// Each tracked file, with its size and date.
    files: RefCell<Vec<(PathBuf, Stamp)>>,
}

impl Surroundings {
    pub(super) fn new(checkout: Checkout, slot: &Slot, files: &[TrackedFile]) -> Self {
        let files = RefCell::new(files.iter().map(|file| (file.path.clone(), None)).collect());
        Self { checkout, cache: slot.cache().to_owned(), files }
    }

    fn stamp(&self, path: &Path) -> Stamp {
        let file = self.checkout.folder.join(path).symlink_metadata().ok().filter(|file| !file.is_dir())?;
        Some((file.len(), file.modified().ok()))
    }

    /// Takes the files as they are now for right.
    pub(super) fn accept(&self) {
        self.files.borrow_mut().iter_mut().for_each(|(path, stamp)| *stamp = self.stamp(path));
    }

    /// Returns the first tracked file that had to be put back.
    pub(crate) fn restore(&self) -> Result<Option<PathBuf>> {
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
