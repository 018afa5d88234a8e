//! Passes over a run of commits that change only prose, without a checkout of each.

use std::rc::Rc;

use anyhow::Result;
use model::CommitId;
use model::record::{Target, Visit};

use super::Walk;
use crate::build::is_prose;
use crate::judge::engine::Suite;

/// A commit whose benchmarks were all traced, and reached none of the prose that it changed.
pub(super) struct Unmoved {
    suite: Rc<Suite>,
    /// Its commit is the newest that is known to do the same.
    visit: Visit,
}

impl Walk<'_> {
    /// Takes a visit that has just ended. Each target of such a commit has two fingerprints: its own,
    /// and that of the neighbour whose results it shares.
    pub(super) fn note_unmoved(&mut self, suite: &Rc<Suite>, visit: &Visit) {
        let count = |name: &str| visit.targets.iter().filter(|one| one.name == name).count();
        let is_unmoved = visit.measurements.is_empty()
            && visit.failures.is_empty()
            && !suite.revision.was_compiled
            && self.overlay.is_none()
            && suite
                .revision
                .builds()
                .all(|build| count(&build.target) > 1);
        let without_entries = |target: &Target| Target {
            name: target.name.clone(),
            build: target.build.clone(),
            ..Target::default()
        };
        self.unmoved = is_unmoved.then(|| Unmoved {
            suite: suite.clone(),
            visit: Visit {
                targets: visit.targets.iter().map(without_entries).collect(),
                ..visit.clone()
            },
        });
    }

    /// Returns a commit's whole visit, if it follows such a one and changes only other prose that
    /// nothing uses.
    pub(super) fn as_unmoved(
        &mut self,
        parent: &CommitId,
        commit: &CommitId,
    ) -> Result<Option<Visit>> {
        let Some(Unmoved { suite, visit }) = self
            .unmoved
            .as_mut()
            .filter(|one| one.visit.commit == *parent)
        else {
            return Ok(None);
        };
        let (repository, mut files) = (&self.context.project.repository, Vec::new());
        for path in repository.changed_paths(Some(parent), commit)? {
            if !is_prose(&path) {
                return Ok(None);
            }
            let exists = repository.read(commit, &path)?.is_some();
            files.push((path, exists));
        }
        Ok(self.context.engine.ignores(suite, &files).then(|| {
            visit.commit = commit.clone();
            visit.clone()
        }))
    }
}
