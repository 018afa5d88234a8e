//! The files that differ between two builds of a target, and which of them a benchmark uses.
//!
//! Paths are from the slot's folder, so they cover the checkout and what the build made.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use machine_code::select::Reached;
use walkdir::WalkDir;

use super::Build;
use super::layout::Role;
use super::reads::{self, Reads};
use crate::project::cargo::link_map_of;

/// The two executables are not among them.
pub(crate) struct ChangedFiles {
    all: Vec<Changed>,
    checkout: PathBuf,
}

struct Changed {
    path: PathBuf,
    counts: Counts,
}

/// For which benchmarks a changed file counts, beside those that were seen to read it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Counts {
    /// A source or prose.
    NoOthers,
    /// For those that read files like it, or for all where reads can't be seen.
    Perhaps,
    /// For each that calls on the file system, since it may look for this file.
    IfLookedFor,
    /// The code names it. If nothing was seen to read it, any may ask for its size, or
    /// read it later.
    UnlessExplained,
    Always,
}

impl Build {
    pub(crate) fn changed_files(&self, other: &Self) -> Result<ChangedFiles> {
        let [own_source, other_source] = [self, other].map(|build| &build.snapshot.source);
        let repository = &own_source.repository;
        let tracked = repository.changed_paths(Some(&other_source.commit), &own_source.commit)?;
        let plain = [self, other].map(|build| {
            let files = build.snapshot.files.iter();
            let files = files.filter(|file| !file.is_link && !file.is_submodule);
            files.map(|file| &*file.path).collect::<HashSet<_>>()
        });
        let tracked = tracked.iter().map(|path| {
            let is_edit = plain.iter().all(|files| files.contains(&**path));
            let [a, b] = [self, other].map(|build| build.counts(path, is_edit));
            let is_compiled = self.has_compiled(path) || other.has_compiled(path);
            let counts = match a.max(b) {
                _ if self.is_declared(path) => Counts::Always,
                Counts::NoOthers => Counts::NoOthers,
                _ if is_compiled => Counts::Perhaps,
                counts => counts,
            };
            let path = self.inner_checkout().join(path);
            Changed { path, counts }
        });

        let slot = self.snapshot.slots.folder();
        let [own, others] = [self, other].map(|build| &build.snapshot.compiled);
        let executables = [own, others].into_iter();
        let executables = executables.flat_map(|compiled| compiled.executables.values());
        let benches: BTreeSet<_> = executables
            .filter_map(|one| one.worked())
            .flat_map(|one| {
                let maps = one
                    .companions
                    .iter()
                    .chain([&one.path])
                    .map(|path| link_map_of(path));
                maps.chain([one.path.clone()])
            })
            .collect();
        let made = own.outputs.differing_from(&others.outputs).map(|path| {
            let is_bench = benches.contains(&slot.join(path));
            Changed {
                path: path.clone(),
                counts: if is_bench {
                    Counts::NoOthers
                } else {
                    Counts::Perhaps
                },
            }
        });
        let mut all: Vec<_> = tracked.chain(made).collect();
        // An earlier run may have seen it read a file that no string names.
        let seen = other.noted(&other.fingerprint).files;
        for Changed { path, counts } in &mut all {
            let was_read =
                (path.strip_prefix(self.inner_checkout())).is_ok_and(|inner| seen.contains(inner));
            if was_read && *counts == Counts::NoOthers {
                *counts = Counts::Perhaps;
            }
        }
        let checkout = self.inner_checkout().to_owned();
        Ok(ChangedFiles { all, checkout })
    }

    fn inner_checkout(&self) -> &Path {
        &self.snapshot.slots.inner_checkout
    }

    /// The whole path of a changed file, if it is a program or a library that was built
    /// beside the executable.
    pub(crate) fn companion(&self, inner: &Path) -> Option<&PathBuf> {
        (self.executable.companions).get(&self.snapshot.slots.folder().join(inner))
    }

    /// A link, a submodule, and a file that comes or goes, can matter without being read.
    fn counts(&self, path: &Path, is_edit: bool) -> Counts {
        let Some(inputs) = &self.inputs else {
            return Counts::Always;
        };
        let (is_certain, is_possible) = (
            inputs.certain.contains(path),
            inputs.possible.contains(path),
        );
        match is_edit {
            false if is_certain || inputs.hinted.contains(path) => Counts::Always,
            false if is_possible || inputs.layout.role(path) == Role::Data => Counts::IfLookedFor,
            true if is_certain => Counts::UnlessExplained,
            true if is_possible => Counts::Perhaps,
            _ => Counts::NoOthers,
        }
    }

    fn is_declared(&self, path: &Path) -> bool {
        (self.inputs.as_ref()).is_some_and(|inputs| inputs.declared.contains(path))
    }

    fn has_compiled(&self, path: &Path) -> bool {
        let path = self.snapshot.slots.checkout().join(path);
        self.executable.sources.contains(&path) || self.executable.library_sources.contains(&path)
    }

    /// What one run reads in its slot. `run` must leave the files as the benchmark did,
    /// since a look of our own would pass for a read.
    pub(crate) fn watch<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<(T, Reads)> {
        let (state, slot) = (self.snapshot.enter()?, self.snapshot.slots.folder());
        state.note_reads();
        let entries = WalkDir::new(&slot).min_depth(1).into_iter();
        let entries = entries.filter_entry(|entry| entry.file_name() != ".git");
        let mut entries: Vec<_> = entries.flatten().collect();
        entries.retain(|entry| entry.path() != self.executable.path);
        let is_marked =
            state.shows_reads && entries.iter().all(|one| reads::mark_unread(one.path()));
        let outcome = run()?;
        let mut reads = Reads {
            has_gaps: !is_marked,
            ..Reads::default()
        };
        for entry in (entries.iter()).filter(|entry| is_marked && reads::was_read(entry.path())) {
            let kind = match entry.file_type().is_dir() {
                true => &mut reads.folders,
                false => &mut reads.files,
            };
            kind.insert(entry.path().strip_prefix(&slot)?.to_owned());
        }
        Ok((outcome, reads))
    }

    /// Notes for this build the tracked files that another was seen to read, earlier or
    /// in `seen`. It may never run itself.
    pub(crate) fn inherit_reads(&self, other: &Self, seen: &Reads) -> Result<()> {
        let mut reads = self.noted(&self.fingerprint);
        let tracked = seen
            .files
            .iter()
            .filter_map(|path| path.strip_prefix(self.inner_checkout()).ok());
        reads.files.extend(tracked.map(Path::to_owned));
        reads.files.extend(other.noted(&other.fingerprint).files);
        self.write_note(&self.fingerprint, &reads)
    }

    /// A file that was read, and that an earlier run must have written.
    pub(crate) fn left_over(&self, reads: &Reads) -> Option<PathBuf> {
        let is_tracked = |path: &Path| self.snapshot.files.iter().any(|file| file.path == path);
        let is_known = |path: &PathBuf| {
            path.strip_prefix(self.inner_checkout())
                .is_ok_and(is_tracked)
                || self.snapshot.compiled.outputs.has(path)
        };
        (reads.files.iter().find(|path| !is_known(path)))
            .map(|path| shown(path, self.inner_checkout()))
    }
}

impl ChangedFiles {
    /// Those that some benchmark might use.
    pub(crate) fn harmful(&self) -> impl Iterator<Item = &PathBuf> {
        let harmful = self.all.iter().filter(|one| one.counts != Counts::NoOthers);
        harmful.map(|one| &one.path)
    }

    /// `own` is what one benchmark read, and `all` what those of its target did.
    pub(crate) fn used(
        &self,
        own: &Reads,
        all: &Reads,
        asks_for_files: bool,
    ) -> impl Iterator<Item = Reached> {
        let is_used = move |Changed { path, counts }: &&Changed| {
            let is_explained = all.has(path);
            // A longer run of one that goes through a set of files might read more.
            let may_read = own.has_gaps || !is_explained && own.has_sibling_of(path);
            own.has(path)
                || match counts {
                    Counts::NoOthers => false,
                    Counts::Perhaps => may_read,
                    Counts::IfLookedFor => may_read || asks_for_files,
                    Counts::UnlessExplained => may_read || !is_explained,
                    Counts::Always => true,
                }
        };
        self.all
            .iter()
            .filter(is_used)
            .map(|Changed { path, .. }| match own.has(path) {
                true => Reached::File(shown(path, &self.checkout)),
                false => Reached::PossibleFile(shown(path, &self.checkout)),
            })
    }
}

/// From the top of the repository, or from beside the target folder.
fn shown(path: &Path, checkout: &Path) -> PathBuf {
    path.strip_prefix(checkout).unwrap_or(path).to_owned()
}
