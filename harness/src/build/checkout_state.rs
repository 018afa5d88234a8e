//! The files of a checkout in which benchmarks run. It notes what they read, and undoes
//! what they wrote, which would change the next timing.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use process::folders;

use super::dates;
use super::outputs::{Stamp, entries_of, stamp};
use super::reads::{self, Reads};
use crate::project::git::{Checkout, TrackedFile};

pub(super) struct CheckoutState {
    checkout: Checkout,
    /// Each tracked file, as it should be.
    files: RefCell<Vec<(PathBuf, Option<Stamp>)>>,
    /// The folders of those.
    folders: BTreeSet<PathBuf>,
    /// Every file that has been seen there.
    seen: RefCell<HashSet<PathBuf>>,
    /// Those that benchmarks made, each with its size unless that has changed since.
    made: RefCell<Vec<(PathBuf, Option<u64>)>>,
    /// Whether all is marked as unread, so that a read from now on is a benchmark's.
    is_watching: Cell<bool>,
    pub shows_reads: bool,
    reads: Rc<RefCell<Reads>>,
}

impl CheckoutState {
    pub(super) fn new(
        checkout: Checkout,
        files: &[TrackedFile],
        reads: Rc<RefCell<Reads>>,
    ) -> Result<Self> {
        let folders = files
            .iter()
            .flat_map(|file| file.path.ancestors().skip(1))
            .map(Path::to_owned)
            .collect();
        let files = RefCell::new(files.iter().map(|file| (file.path.clone(), None)).collect());
        let (seen, made, is_watching) = Default::default();
        let shows_reads = checkout.folder.parent().is_some_and(reads::are_visible_in);
        let state = Self {
            checkout,
            files,
            folders,
            seen,
            made,
            is_watching,
            shows_reads,
            reads,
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

    pub(super) fn before_run(&self) {
        if !self.is_watching.replace(true) {
            let (top, files) = (&self.checkout.folder, self.files.borrow());
            let mut paths = files.iter().map(|(path, _)| path).chain(&self.folders);
            let is_marked =
                self.shows_reads && paths.all(|path| reads::mark_unread(&top.join(path)));
            self.reads.borrow_mut().has_gaps |= !is_marked;
        }
    }

    /// It must come before any look of our own, which would pass for a benchmark's.
    pub(super) fn note_reads(&self) {
        if self.is_watching.replace(false) {
            let was_read = |path: &&PathBuf| reads::was_read(&self.checkout.folder.join(path));
            let mut reads = self.reads.borrow_mut();
            reads.files.extend(
                self.files
                    .borrow()
                    .iter()
                    .map(|(path, _)| path)
                    .filter(was_read)
                    .cloned(),
            );
            reads
                .folders
                .extend(self.folders.iter().filter(was_read).cloned());
        }
    }

    fn new_files(&self) -> Vec<PathBuf> {
        self.note_reads();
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
            self.note_reads();
            self.checkout.restore(&edited)?;
            self.accept()?;
        }
        Ok(edited.into_iter().next())
    }
}
