//! Visits one commit: finds out what it still lacks, running as little of it as possible.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use machine_code::select::Reached;
use model::CommitId;
use model::record::{Target, Visit};
use tracing::debug;

use super::journal::Journal;
use super::pairing::Unmeasured;
use super::{Context, Event, Visited, Walk, Why};
use crate::build::{Build, Difference};
use crate::error::Attempt;
use crate::history::Known;
use crate::judge::engine::Suite;
use crate::measure::Listing;
use crate::progress::{self, Phase};

/// The most stored builds with the same code that one build is held against.
const MOST_CANDIDATES: usize = 2;

impl Walk<'_> {
    /// Measures what the commit lacks. If that is cut short, what is finished is stored.
    pub(super) fn visit(&mut self, commit: &CommitId) -> Result<()> {
        let (Context { project, tell, .. }, start) = (&self.context, Instant::now());
        let (tell, repository) = (*tell, &project.repository);
        let _span = tracing::debug_span!("visit", commit = %model::text::short(commit)).entered();
        // It may share its build with an earlier commit of this walk.
        if !self.is_complete(commit) {
            tell(Event::Visiting(repository.describe(commit)?));
            progress::now().phase = Some(Phase::Visiting(commit.clone()));
            let parent = repository.first_parent(commit)?;
            let changes_code = self.can_differ(parent.as_ref(), commit)?;
            let suite = self.suite(commit)?;
            let mut journal = self.open_journal(commit, suite.worked().map(Rc::as_ref));
            journal
                .visit
                .failures
                .extend(suite.fault().map(|fault| fault.clone().of(None, None)));
            let measured = match suite.worked() {
                Some(suite) => self.measure_suite(
                    suite,
                    parent.as_ref().filter(|_| !changes_code),
                    &mut journal,
                ),
                None => Ok(BTreeSet::new()),
            };
            if let Ok(reached) = &measured {
                let was_compiled = suite
                    .worked()
                    .is_some_and(|suite| suite.revision.was_compiled);
                tell(Event::Visited(Visited {
                    visit: &journal.visit,
                    took: start.elapsed(),
                    was_compiled,
                    changes_code,
                    reached,
                }));
            }
            let closed = if measured.is_ok() || journal.has_parts() {
                self.close_journal(journal)
            } else {
                Ok(())
            };
            measured.and(closed)?;
            self.visited.insert(commit.clone());
        }
        progress::now()
            .commits
            .iter_mut()
            .for_each(|tally| tally.done += 1);
        Ok(())
    }

    /// `same_code_parent` is its parent, where the paths that changed can't have
    /// changed a benchmark.
    fn measure_suite(
        &mut self,
        suite: &Suite,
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
        let reached = self.carry(suite, &mut wanted, journal)?;
        if let Some((parent, Unmeasured::Entry { listing, .. })) =
            same_code_parent.zip(wanted.front())
        {
            let commit = &journal.visit.commit;
            let why = self.why_measured(listing, parent, commit)?;
            (self.context.tell)(Event::MeasuringWithoutCode { commit, why });
        }
        let warn = |walk: &Self| {
            suite
                .warnings()
                .into_iter()
                .for_each(|one| (walk.context.tell)(Event::Warning(one)))
        };
        warn(self);
        self.pair_all(suite, wanted, journal)?;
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
        journal: &mut Journal,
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
            self.join_same_work(&listing, journal)?;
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

    /// Makes a new build count as a stored one from which it differs only in files that
    /// none of its benchmarks reads. A commit with two fingerprints is what joins them.
    pub(super) fn join_same_work(
        &mut self,
        listing: &Listing,
        journal: &mut Journal,
    ) -> Result<()> {
        let (
            Context {
                project,
                engine,
                line,
                ..
            },
            build,
        ) = (&self.context, &listing.build);
        let commit = &journal.visit.commit;
        if self.known(commit, build).is_some() || self.overlay.is_some() {
            return Ok(());
        }
        // A later run may select the others, so all count. None that a filter leaves
        // out is run.
        let entries: Vec<_> = listing.entries.keys().collect();
        let selection = project.selection.with_slow();
        let may_run = entries.iter().all(|entry| selection.may_have_entry(entry));
        let (older, newer) = line.split_at(self.place_of(commit));
        let by_distance = (0..line.len()).flat_map(|step| {
            older
                .iter()
                .nth_back(step)
                .into_iter()
                .chain(newer.get(step))
        });
        let alike = self
            .history()
            .builds_with_code(&build.target, &build.fingerprint, by_distance);
        let alike: Vec<_> = alike
            .take(MOST_CANDIDATES)
            .map(|(one, at)| (one.clone(), at.clone()))
            .collect();
        for (fingerprint, other) in alike {
            if engine.difference(listing, (&fingerprint, &other), &entries, may_run)?
                == Difference::None
            {
                let target = |fingerprint| Target {
                    name: build.target.clone(),
                    build: Some(fingerprint),
                    ..Target::default()
                };
                journal.visit.targets.push(target(fingerprint.clone()));
                let targets = vec![target(fingerprint), target(build.fingerprint.clone())];
                self.remember(Visit {
                    targets,
                    ..journal.blank()
                });
                break;
            }
        }
        Ok(())
    }

    fn why_measured(&self, listing: &Listing, parent: &CommitId, commit: &CommitId) -> Result<Why> {
        let Context {
            project, engine, ..
        } = self.context;
        let Some(stored) = self.history().build_at(parent, &listing.build.target) else {
            return Ok(Why::NoParent);
        };
        Ok(
            match engine.difference(listing, (stored.fingerprint(), parent), &[], false)? {
                Difference::File(path) => Why::Reads(path),
                Difference::Code => {
                    Why::Differs(project.repository.changed_paths(Some(parent), commit)?)
                }
                Difference::None | Difference::Unknown(_) => Why::NoParent,
            },
        )
    }
}
