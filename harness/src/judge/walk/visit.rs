//! Visits one commit: finds out what it still lacks, running as little of it as possible.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use machine_code::select::Reached;
use model::CommitId;
use model::record::Target;
use tracing::debug;

use super::journal::Journal;
use super::pairing::Unmeasured;
use super::{Context, Event, Visited, Walk, Why};
use crate::build::Build;
use crate::error::Attempt;
use crate::history::Known;
use crate::judge::engine::Suite;
use crate::progress::{self, Phase};

impl Walk<'_> {
    /// Measures what the commit lacks. If that is cut short, what is finished is stored.
    pub(super) fn visit(&mut self, commit: &CommitId, line: &[CommitId]) -> Result<()> {
        let _span = tracing::debug_span!("visit", commit = %model::text::short(commit)).entered();
        // It may share its build with an earlier commit of this walk.
        if !self.is_complete(commit) {
            let repository = &self.context.project.repository;
            let parent = repository.first_parent(commit)?;
            let changes_code = self.can_differ(parent.as_ref(), commit)?;
            let parent = parent.as_ref().filter(|_| !changes_code);
            match parent
                .map(|parent| self.as_unmoved(parent, commit))
                .transpose()?
                .flatten()
            {
                Some(visit) => {
                    debug!("not built: it changes only prose that nothing uses");
                    let mut journal = self.open_journal(commit, None);
                    journal.visit = visit;
                    self.close_journal(journal)?;
                }
                None => self.build_and_measure(commit, parent, line)?,
            }
            self.visited.insert(commit.clone());
        }
        progress::now()
            .commits
            .iter_mut()
            .for_each(|tally| tally.done += 1);
        Ok(())
    }

    fn build_and_measure(
        &mut self,
        commit: &CommitId,
        same_code_parent: Option<&CommitId>,
        line: &[CommitId],
    ) -> Result<()> {
        let (Context { project, tell, .. }, start) = (&self.context, Instant::now());
        let tell = *tell;
        tell(Event::Visiting(project.repository.describe(commit)?));
        progress::now().phase = Some(Phase::Visiting(commit.clone()));
        let suite = self.suite(commit)?;
        let mut journal = self.open_journal(commit, suite.worked().map(Rc::as_ref));
        (journal.visit.failures).extend(suite.fault().map(|fault| fault.clone().of(None, None)));
        let measured = match suite.worked() {
            Some(suite) => self.measure_suite((suite, line), same_code_parent, &mut journal),
            None => Ok(BTreeSet::new()),
        };
        if let Ok(reached) = &measured {
            tell(Event::Visited(Visited {
                visit: &journal.visit,
                took: start.elapsed(),
                was_compiled: suite
                    .worked()
                    .is_some_and(|suite| suite.revision.was_compiled),
                changes_code: same_code_parent.is_none(),
                reached,
            }));
            if let Some(suite) = suite.worked() {
                self.note_unmoved(suite, &journal.visit);
            }
        }
        let closed = if measured.is_ok() || journal.has_parts() {
            self.close_journal(journal)
        } else {
            Ok(())
        };
        measured.and(closed)
    }

    /// `same_code_parent` is its parent, where the paths that changed can't have
    /// changed a benchmark.
    fn measure_suite(
        &mut self,
        (suite, line): (&Suite, &[CommitId]),
        same_code_parent: Option<&CommitId>,
        journal: &mut Journal,
    ) -> Result<BTreeSet<Reached>> {
        let mut wanted = VecDeque::new();
        for (name, outcome) in &suite.revision.targets {
            let mut target = Target {
                name: name.clone(),
                ..Target::default()
            };
            let fault = match outcome {
                Some(Attempt::Worked(build)) => self
                    .plan_build(suite, build, &mut target, journal, &mut wanted)?
                    .into_result()
                    .err(),
                other => other.as_ref().and_then(Attempt::fault).cloned(),
            };
            journal
                .visit
                .failures
                .extend(fault.map(|fault| fault.of(Some(name), None)));
            journal.visit.targets.push(target);
        }
        let reached = self.carry((suite, line), &mut wanted, journal)?;
        // One that has never worked is only tried again.
        let is_timed = |one: &Unmeasured| {
            journal.visit.measurements.is_empty() || self.history().results(one.id()).is_some()
        };
        if let Some(parent) = same_code_parent.filter(|_| wanted.iter().any(is_timed)) {
            let commit = &journal.visit.commit;
            let why = self.why_measured(&reached, parent, commit)?;
            (self.context.tell)(Event::MeasuringWithoutCode { commit, why });
        }
        let warn = |walk: &Self| {
            suite
                .warnings()
                .into_iter()
                .for_each(|one| (walk.context.tell)(Event::Warning(one)))
        };
        warn(self);
        self.pair_all((suite, line), wanted, journal)?;
        // Running it may have shown more.
        warn(self);
        Ok(reached)
    }

    /// What is stored of a build, under this fingerprint or as this commit's.
    pub(super) fn known(&self, commit: &CommitId, build: &Build) -> Option<Known<'_>> {
        self.history()
            .build_at(commit, &build.target)
            .or(self.history().build(&build.fingerprint))
    }

    /// Fills in the target's state, and adds the entries that have no result yet.
    fn plan_build(
        &mut self,
        suite: &Suite,
        build: &Rc<Build>,
        target: &mut Target,
        journal: &Journal,
        wanted: &mut VecDeque<Unmeasured>,
    ) -> Result<Attempt<()>> {
        let (selection, commit) = (
            &self.context.project.selection,
            journal.visit.commit.clone(),
        );
        let retry = self.context.retry && self.tried.insert(build.fingerprint.clone());
        if self
            .known(&commit, build)
            .is_none_or(|known| known.lacks_any(selection, retry))
        {
            let listing = match suite.listing(build)? {
                Attempt::Worked(listing) => listing,
                Attempt::Failed(fault) => return Ok(Attempt::Failed(fault)),
            };
            let known = self.known(&commit, build);
            for entry in listing.entries.keys() {
                target.entries.insert(entry.clone(), Vec::new());
                if known.map_or(selection.may_have_entry(entry), |known| {
                    known.lacks_entry(entry, selection, retry)
                }) {
                    wanted.push_back(Unmeasured::Entry {
                        listing: listing.clone(),
                        id: entry.clone(),
                        retry,
                    });
                } else {
                    debug!(
                        "{entry}: skipped, since it is not selected or this build \
                         has its result"
                    );
                }
            }
        } else {
            debug!(
                "{}: skipped, since the build {} has all its results",
                build.target, build.fingerprint
            );
        }
        target.build = Some(build.fingerprint.clone());
        Ok(Attempt::Worked(()))
    }

    /// `reached` has the changes that its benchmarks reach.
    fn why_measured(
        &self,
        reached: &BTreeSet<Reached>,
        parent: &CommitId,
        commit: &CommitId,
    ) -> Result<Why> {
        let file = reached.iter().find_map(|one| match one {
            Reached::File(path) | Reached::PossibleFile(path) => Some(path.clone()),
            _ => None,
        });
        Ok(match file {
            Some(path) => Why::Reads(path),
            None if self.history().commit(parent).is_none() => Why::NoParent,
            None => Why::Differs(
                self.context
                    .project
                    .repository
                    .changed_paths(Some(parent), commit)?,
            ),
        })
    }
}
