//! Tells when two builds differ only in files that their benchmarks were seen not to
//! read.
//!
//! What a build has read is noted in the cache under its fingerprint, for later runs.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;

use super::Build;
use super::layout::Role;
use super::reads::Reads;
use crate::ids::{BenchmarkId, CommitId, Fingerprint};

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
        self.write_note(&reads)
    }

    fn note_of(&self, fingerprint: &Fingerprint) -> PathBuf {
        self.snapshot
            .slots
            .share()
            .join("reads")
            .join(&**fingerprint)
    }

    fn noted(&self, fingerprint: &Fingerprint) -> Reads {
        // A stored fingerprint may be anyone's text.
        let is_plain = fingerprint.bytes().all(|byte| byte.is_ascii_hexdigit());
        let read = || serde_json::from_slice(&std::fs::read(self.note_of(fingerprint)).ok()?).ok();
        is_plain.then(read).flatten().unwrap_or_default()
    }

    fn write_note(&self, reads: &Reads) -> Result<()> {
        let path = self.note_of(&self.fingerprint);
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
        let is_same_code = other.has_code_of(&self.fingerprint);
        let Some(inputs) = self
            .inputs
            .as_ref()
            .filter(|_| is_same_code && *other != self.fingerprint)
        else {
            return Ok(if *other == self.fingerprint {
                Difference::None
            } else {
                Difference::Code
            });
        };
        let mut reads = self.noted(&self.fingerprint);
        reads.add(&self.noted(other));

        let repository = &self.snapshot.source.repository;
        let older = repository.files(commit)?;
        let mut versions = HashMap::<_, usize>::new();
        for file in older.iter().chain(&*self.snapshot.files) {
            *versions.entry(&file.path).or_default() +=
                usize::from(!file.is_link && !file.is_submodule);
        }
        let changed = repository.changed_paths(Some(commit), &self.snapshot.source.commit)?;
        let is_special = |path: &PathBuf| {
            self.snapshot
                .files
                .iter()
                .any(|file| (file.is_link || file.is_submodule) && file.path == *path)
        };
        let matters = |path: &&PathBuf| {
            // A link, a submodule, and a file that comes or goes, can matter without
            // being read.
            let is_edit = versions.get(path) == Some(&2);
            let is_possible = inputs.possible.contains(*path);
            reads.has(path)
                || is_possible
                    && (!is_edit && is_special(path)
                        || reads.has_gaps
                        || reads.has_sibling_of(path))
                || !is_edit && inputs.layout.role(path) == Role::Data
        };
        if let Some(path) = changed
            .iter()
            .find(matters)
            .or(changed.first().filter(|_| reads.has_gaps))
        {
            return Ok(Difference::File(path.clone()));
        }
        let unseen = entries
            .iter()
            .filter(|entry| !reads.entries.contains(**entry));
        let unseen: Vec<_> = unseen.map(|entry| (*entry).clone()).collect();
        Ok(if unseen.is_empty() {
            Difference::None
        } else {
            Difference::Unknown(unseen)
        })
    }

    /// Files that its benchmarks read, and whose changes no fingerprint shows.
    pub(super) fn unknown_inputs(&self) -> Vec<PathBuf> {
        let reads = self.snapshot.reads.borrow();
        let Some(inputs) = self.inputs.as_ref().filter(|_| !reads.has_gaps) else {
            return Vec::new();
        };
        let is_unknown =
            |path: &&PathBuf| !inputs.certain.contains(*path) && !inputs.possible.contains(*path);
        reads.files.iter().filter(is_unknown).cloned().collect()
    }
}
