//! Stores each result of a commit as it comes, and joins them into one record at the end.
//!
//! A kill then loses nothing that was finished, and a history still has one record for
//! a commit.

use anyhow::Result;
use model::CommitId;
use model::record::{Record, Target, Visit};

use super::Walk;
use crate::judge::engine::Suite;

pub(super) struct Journal<'a> {
    /// Absent where the commit could not be built.
    suite: Option<&'a Suite>,
    /// All so far, with today's names.
    pub visit: Visit,
    /// The keys of the records that hold its parts.
    parts: Vec<String>,
}

impl Journal<'_> {
    /// With no targets and no results.
    pub(super) fn blank(&self) -> Visit {
        let Visit {
            commit, rustc, cpu, ..
        } = &self.visit;
        Visit {
            commit: commit.clone(),
            rustc: rustc.clone(),
            cpu: cpu.clone(),
            ..Visit::default()
        }
    }

    pub(super) fn has_parts(&self) -> bool {
        !self.parts.is_empty()
    }
}

impl Walk<'_> {
    pub(super) fn open_journal<'s>(
        &self,
        commit: &CommitId,
        suite: Option<&'s Suite>,
    ) -> Journal<'s> {
        let rustc = suite
            .map(|suite| suite.revision.rustc.clone())
            .unwrap_or_default();
        let visit = Visit {
            commit: commit.clone(),
            rustc,
            cpu: self.cpu.clone(),
            ..Visit::default()
        };
        Journal {
            suite,
            visit,
            parts: Vec::new(),
        }
    }

    /// A part's targets hold only the entries that it is about.
    pub(super) fn store_part(&mut self, journal: &mut Journal, mut part: Visit) -> Result<()> {
        for Target {
            name,
            build,
            entries,
        } in &part.targets
        {
            let is_it = |known: &&mut Target| (&known.name, &known.build) == (name, build);
            match journal.visit.targets.iter_mut().find(is_it) {
                Some(known) => known.entries.extend(entries.clone()),
                None => journal.visit.targets.push(Target {
                    name: name.clone(),
                    build: build.clone(),
                    entries: entries.clone(),
                }),
            }
        }
        let (measurements, failures) = (part.measurements.clone(), part.failures.clone());
        // The first part tells of all that the commit has, or it would pass for complete.
        if !journal.has_parts() {
            part.targets.clone_from(&journal.visit.targets);
            part.failures.extend(journal.visit.failures.iter().cloned());
        }
        let record = self.record(journal, part)?;
        let key = record.key.clone();
        self.store.replace(&[], &[record])?;
        journal.parts.push(key);
        journal.visit.measurements.extend(measurements);
        journal.visit.failures.extend(failures);
        Ok(())
    }

    /// Only from here on does the history in memory have its results.
    pub(super) fn close_journal(&mut self, journal: Journal) -> Result<()> {
        let whole = self.record(&journal, journal.visit.clone())?;
        self.store.replace(&journal.parts, &[whole])?;
        self.remember(journal.visit);
        Ok(())
    }

    pub(super) fn remember(&mut self, visit: Visit) {
        self.histories
            .entry(self.context.testbed.clone())
            .or_default()
            .add(visit);
    }

    fn record(&self, journal: &Journal, visit: Visit) -> Result<Record> {
        if !visit.failures.is_empty() {
            self.context.project.check_machine()?;
        }
        let visit = journal
            .suite
            .into_iter()
            .fold(visit, |visit, suite| suite.as_observed(visit));
        Ok(Record::new(self.context.testbed.clone(), visit))
    }
}
