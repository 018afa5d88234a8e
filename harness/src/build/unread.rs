//! Tells when two builds differ only in files that their benchmarks were seen not to
//! read.
//!
//! What a build has read is noted in the cache under its fingerprint, for later runs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use model::{BenchmarkId, CommitId, Fingerprint};

use super::Build;
use super::layout::Role;
use super::reads::Reads;

const NOTES: &str = "reads";

fn read_note(path: &Path) -> Reads {
    serde_json::from_slice(&std::fs::read(path).unwrap_or_default()).unwrap_or_default()
}

/// Whether any build in this part of the cache was seen to read one of the files.
pub(super) fn any_was_read(share: &Path, files: &[PathBuf]) -> bool {
    let notes = std::fs::read_dir(share.join(NOTES)).into_iter().flatten();
    let mut notes = notes.flatten().map(|note| read_note(&note.path()));
    notes.any(|reads| files.iter().any(|file| reads.files.contains(file)))
}

/// How a build stands to another of its target.
#[derive(Debug, PartialEq)]
pub(crate) enum Difference {
    /// They do the same work.
    None,
    /// In the executable, or in a file that it surely uses.
    Code,
    /// In this file, which a benchmark reads or may read.
    File(PathBuf),
    /// Only in files that these entries, which have not run yet, might read.
    Unknown(Vec<BenchmarkId>),
}

impl Build {
    /// Notes what an entry has read, once it has run.
    pub(crate) fn note_reads(&self, entry: &BenchmarkId) -> Result<()> {
        self.snapshot.enter()?.note_reads();
        self.snapshot
            .reads
            .borrow_mut()
            .entries
            .insert(entry.clone());
        let mut reads = self.noted(&self.fingerprint);
        reads.add(&self.snapshot.reads.borrow());
        self.write_note(&self.fingerprint, &reads)
    }

    /// The config's variables may choose what is read, and no fingerprint covers them.
    fn note_of(&self, fingerprint: &Fingerprint) -> PathBuf {
        let name = blake3::hash(format!("{fingerprint}{:?}", self.configured).as_bytes()).to_hex();
        self.snapshot.slots.share().join(NOTES).join(&name[..32])
    }

    pub(super) fn noted(&self, fingerprint: &Fingerprint) -> Reads {
        read_note(&self.note_of(fingerprint))
    }

    pub(super) fn write_note(&self, fingerprint: &Fingerprint, reads: &Reads) -> Result<()> {
        let path = self.note_of(fingerprint);
        fs::create_dir_all(path.with_file_name(""))?;
        // JSON can't hold a path that is not Unicode, and an empty note says that
        // nothing has run.
        Ok(fs::write(
            path,
            serde_json::to_vec(reads).unwrap_or_default(),
        )?)
    }

    /// For the benchmarks of these entries. `commit` has the `other` build.
    pub(crate) fn difference(
        &self,
        other: &Fingerprint,
        commit: &CommitId,
        entries: &[&BenchmarkId],
    ) -> Result<Difference> {
        let is_equal = *other == self.fingerprint;
        let Some(inputs) = self
            .inputs
            .as_ref()
            .filter(|_| other.has_code_of(&self.fingerprint))
        else {
            return Ok(if is_equal {
                Difference::None
            } else {
                Difference::Code
            });
        };
        let mut reads = self.noted(&self.fingerprint);
        let source = &self.snapshot.source;
        let changed = source
            .repository
            .changed_paths(Some(commit), &source.commit)?;
        if is_equal {
            // An earlier run may have seen it read a file that no string names.
            let read = changed
                .into_iter()
                .find(|path| !reads.has_gaps && reads.files.contains(path));
            return Ok(read.map_or(Difference::None, Difference::File));
        }
        reads.add(&self.noted(other));

        let older = source.repository.files(commit)?;
        let [old, new] = [&older[..], &self.snapshot.files].map(|files| {
            let plain = files
                .iter()
                .filter(|file| !file.is_link && !file.is_submodule);
            plain.map(|file| &file.path).collect::<HashSet<_>>()
        });
        let matters = |path: &&PathBuf| {
            let is_possible = inputs.possible.contains(*path);
            // A link, a submodule, and a file that comes or goes, can matter without
            // being read.
            let is_edit = old.contains(path) && new.contains(path);
            let is_special = is_possible && !new.contains(path);
            reads.has_gaps
                || reads.has(path)
                || is_possible && reads.has_sibling_of(path)
                || !is_edit && (is_special || inputs.layout.role(path) == Role::Data)
        };
        let suspects = changed
            .iter()
            .filter(|path| inputs.possible.contains(*path));
        if let Some(path) = suspects.chain(&changed).find(matters) {
            return Ok(Difference::File(path.clone()));
        }
        let unseen = entries
            .iter()
            .filter(|entry| !reads.entries.contains(**entry));
        let unseen: Vec<_> = unseen.map(|entry| (*entry).clone()).collect();
        if !unseen.is_empty() {
            return Ok(Difference::Unknown(unseen));
        }
        // The next build with this code may be held against either.
        [other, &self.fingerprint]
            .into_iter()
            .try_for_each(|one| self.write_note(one, &reads))?;
        Ok(Difference::None)
    }

    /// Files that its benchmarks read, and whose changes no fingerprint shows.
    pub(super) fn unknown_inputs(&self) -> Vec<PathBuf> {
        let reads = self.snapshot.reads.borrow();
        let Some(inputs) = self.inputs.as_ref().filter(|_| !reads.has_gaps) else {
            return Vec::new();
        };
        let is_unknown =
            |path: &&PathBuf| !inputs.certain.contains(*path) && !inputs.possible.contains(*path);
        // A framework's driver asks cargo about the workspace.
        let is_drivers = |path: &PathBuf| {
            !self.executable.drivers.is_empty()
                && ["Cargo.toml", "Cargo.lock"]
                    .iter()
                    .any(|name| path.ends_with(name))
        };
        let unknown = reads.files.iter().filter(is_unknown);
        unknown.filter(|path| !is_drivers(path)).cloned().collect()
    }
}
