//! What changed in the benchmarks' own files between two revisions, and the commits
//! that leave it out.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use model::CommitId;
use model::record::target_of;

use super::Revision;
use super::recipe::is_rust;
use crate::project::git::Repository;

pub(crate) struct Edits {
    old: CommitId,
    new: CommitId,
    by_target: BTreeMap<String, Vec<PathBuf>>,
    /// What the new benchmarks read, and the old commit doesn't have yet.
    new_inputs: Vec<PathBuf>,
    /// The targets among whose edits is a file that may as well be code.
    doubtful: HashSet<String>,
}

impl Edits {
    /// With `takes_doubtful`, an edit that may be a benchmark's or the code's counts as a benchmark's.
    pub(crate) fn between(
        repository: &Repository,
        old: &Revision,
        new: &Revision,
        takes_doubtful: bool,
    ) -> Result<Self> {
        let changed = repository.changed_paths(Some(&old.commit), &new.commit)?;
        let known: HashSet<_> = repository
            .files(&old.commit)?
            .into_iter()
            .map(|file| file.path)
            .collect();
        let (mut by_target, mut doubtful) = (BTreeMap::new(), HashSet::new());
        for (old, new) in new
            .builds()
            .filter_map(|new| Some((old.build(&new.target)?, new)))
        {
            let is_own =
                |path: &&PathBuf| old.files.own.contains(*path) || new.files.own.contains(*path);
            let is_doubtful = |path: &&PathBuf| {
                takes_doubtful
                    && old.files.doubtful.contains(*path)
                    && new.files.doubtful.contains(*path)
            };
            let edited = changed
                .iter()
                .filter(|path| is_own(path) || is_doubtful(path));
            by_target.insert(new.target.clone(), edited.cloned().collect());
            doubtful.extend(changed.iter().find(is_doubtful).map(|_| new.target.clone()));
        }
        let is_new_input = |path: &PathBuf| {
            let mut all = new
                .builds()
                .flat_map(|build| [&build.files.doubtful, &build.files.hinted]);
            !known.contains(path) && !is_rust(path) && all.any(|files| files.contains(path))
        };
        let new_inputs = changed.into_iter().filter(is_new_input).collect();
        Ok(Self {
            old: old.commit.clone(),
            new: new.commit.clone(),
            by_target,
            new_inputs,
            doubtful,
        })
    }

    /// The edited files of one benchmark.
    pub(crate) fn of(&self, benchmark: &str) -> Vec<String> {
        let files = self
            .by_target
            .get(target_of(benchmark))
            .into_iter()
            .flatten();
        files.map(|path| path.display().to_string()).collect()
    }

    /// Whether one of a benchmark's edited files may be code, so that they excuse no slowdown.
    pub(crate) fn may_be_code(&self, benchmark: &str) -> bool {
        self.doubtful.contains(target_of(benchmark))
    }

    pub(crate) fn all(&self) -> Vec<PathBuf> {
        Vec::from_iter(
            self.by_target
                .values()
                .flatten()
                .cloned()
                .collect::<BTreeSet<_>>(),
        )
    }

    /// A commit with the new benchmarks and the old code.
    pub(crate) fn on_old_code(&self, repository: &Repository) -> Result<CommitId> {
        repository.overlay(
            &self.old,
            &self.new,
            &[self.all(), self.new_inputs.clone()].concat(),
            &[],
        )
    }

    /// A commit with the old benchmarks and the new code.
    pub(crate) fn on_new_code(&self, repository: &Repository) -> Result<CommitId> {
        repository.overlay(&self.new, &self.old, &self.all(), &[])
    }
}
