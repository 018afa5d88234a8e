//! Pairs a commit's benchmarks with those of a reference, and stores each answer.

use std::collections::VecDeque;
use std::rc::Rc;

use anyhow::Result;
use model::record::{Measurement, Target, Visit};
use model::{BenchmarkId, CommitId, TIME};
use statistics::log_ratio;

use super::journal::Journal;
use super::precision::Precision;
use super::{Event, Walk};
use crate::build::framework::self_reported::IGNORED_FACT;
use crate::error::{Attempt, Fault};
use crate::judge::engine::{Answer, Doubt, End, Pace, Planner, Question, Suite};
use crate::measure::{Benchmark, Listing, Side, SideFault};
use crate::warning::Warning;
use statistics::departs;

/// Something that a commit has no result for.
pub(super) enum Unmeasured {
    /// With `retry`, a stored failure is no result.
    Entry {
        listing: Rc<Listing>,
        id: BenchmarkId,
        retry: bool,
    },
    Benchmark(Benchmark),
}

impl Unmeasured {
    pub(super) fn id(&self) -> &BenchmarkId {
        match self {
            Self::Entry { id, .. } => id,
            Self::Benchmark(benchmark) => benchmark.id(),
        }
    }
}

/// One batch of questions, all against one reference or against none.
pub(super) struct Batch<'r, 'w, 's> {
    walk: &'r mut Walk<'w>,
    suite: &'r Suite,
    journal: &'r mut Journal<'s>,
    reference: Option<(&'r CommitId, &'r Suite)>,
    wanted: VecDeque<Unmeasured>,
    outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Outcome {
    /// Those that the reference can't run.
    pub unpaired: VecDeque<Unmeasured>,
    /// Those whose time is far from the reference's, and that have time for another
    /// pairing.
    pub far_from_reference: Vec<Benchmark>,
    /// Those with metrics that the reference lacks, each with how many it has.
    pub with_more_metrics: Vec<(Benchmark, usize)>,
}

impl<'w> Walk<'w> {
    pub(super) fn pair_with(
        &mut self,
        reference: Option<(&CommitId, &Suite)>,
        suite: &Suite,
        wanted: VecDeque<Unmeasured>,
        journal: &mut Journal,
    ) -> Result<Outcome> {
        let engine = self.context.engine;
        let mut batch = Batch {
            walk: self,
            suite,
            journal,
            reference,
            wanted,
            outcome: Outcome::default(),
        };
        engine.ask(&mut batch)?;
        Ok(batch.outcome)
    }
}

impl Batch<'_, '_, '_> {
    /// Puts the entry's benchmarks that run and have no result at the front of the line.
    fn open_entry(
        &mut self,
        listing: &Rc<Listing>,
        entry: &BenchmarkId,
        retry: bool,
    ) -> Result<()> {
        let (selection, build) = (&self.walk.context.project.selection, &listing.build);
        let known = self.walk.known(&self.journal.visit.commit, build);
        // Built with today's compiler, the reference may have proved to be this very
        // build.
        if known.is_some_and(|known| !known.lacks_entry(entry, selection, retry)) {
            return Ok(());
        }
        let mut part = Visit {
            targets: Vec::new(),
            ..self.journal.blank()
        };
        let all = self.suite.benchmarks(listing, entry)?;
        for (id, outcome) in all
            .iter()
            .rev()
            .filter(|(id, _)| known.is_none_or(|known| known.lacks(id, retry)))
        {
            match outcome {
                Attempt::Worked(benchmark) if selection.has_benchmark(id) => {
                    self.wanted
                        .push_front(Unmeasured::Benchmark(benchmark.clone()));
                }
                Attempt::Worked(_) => {}
                Attempt::Failed(fault) => part
                    .failures
                    .push(fault.clone().of(Some(&build.target), Some(id))),
            }
        }
        let ids: Vec<_> = all.into_iter().map(|(id, _)| id).collect();
        for target in self
            .journal
            .visit
            .targets
            .iter_mut()
            .filter(|target| target.name == build.target)
        {
            target
                .entries
                .entry(entry.clone())
                .and_modify(|known| known.clone_from(&ids));
        }
        if !part.failures.is_empty() {
            part.targets.push(self.target(build, entry));
            self.walk.store_part(self.journal, part)?;
        }
        Ok(())
    }

    /// With just this entry.
    fn target(&self, build: &crate::build::Build, entry: &BenchmarkId) -> Target {
        let entries = [(
            entry.clone(),
            self.suite.known_ids(entry).unwrap_or_default(),
        )]
        .into();
        Target {
            name: build.target.clone(),
            build: Some(build.fingerprint.clone()),
            entries,
        }
    }

    /// The benchmark in the reference, if it runs there and has a stored result to join.
    fn in_reference(
        &self,
        id: &BenchmarkId,
        (commit, suite): (&CommitId, &Suite),
    ) -> Result<Option<Benchmark>> {
        if self.walk.metrics_at(commit, id) == 0 {
            return Ok(None);
        }
        Ok(suite
            .benchmark(id)?
            .and_then(|outcome| outcome.into_result().ok()))
    }

    fn store(&mut self, benchmark: &Benchmark, result: Result<Measurement, Fault>) -> Result<()> {
        let mut part = self.journal.blank();
        part.targets
            .push(self.target(benchmark.build(), benchmark.entry_id()));
        match result {
            Ok(measurement) => part.measurements.push(measurement),
            Err(fault) => part
                .failures
                .push(fault.of(Some(&benchmark.build().target), Some(benchmark.id()))),
        }
        self.walk.store_part(self.journal, part)
    }

    /// Notes whether one pairing was enough for the benchmark.
    fn review(&mut self, benchmark: &Benchmark, measurement: &Measurement) {
        if let Some(cause) = measurement.facts.get(IGNORED_FACT) {
            let warning = Warning::IgnoredReport {
                benchmark: benchmark.id().clone(),
                cause: cause.clone(),
            };
            (self.walk.context.tell)(Event::Warning(warning));
        }
        let Some((reference, _)) = self.reference else {
            return;
        };
        let times = measurement
            .samples
            .iter()
            .find(|samples| samples.metric.name == TIME);
        // The reference's runs take about as long as the build's own.
        let has_time = 2.0 * measurement.wall_seconds
            < self.walk.context.settings.max_time.as_secs_f64() / 2.0;
        if self.walk.metrics_at(reference, benchmark.id()) < measurement.samples.len() {
            self.outcome
                .with_more_metrics
                .push((benchmark.clone(), measurement.samples.len()));
        } else if has_time
            && departs(times.and_then(|times| log_ratio(&times.values, &times.reference_values)))
        {
            self.outcome.far_from_reference.push(benchmark.clone());
        }
    }
}

impl Planner for Batch<'_, '_, '_> {
    type Goal = Precision;
    const PACE: Pace = Pace {
        leaves_time: false,
        largest_share: 1,
        stores_answers: true,
    };

    fn next_question(&mut self) -> Result<Option<Question<Precision>>> {
        while let Some(wanted) = self.wanted.pop_front() {
            let benchmark = match wanted {
                Unmeasured::Benchmark(benchmark) => benchmark,
                Unmeasured::Entry { listing, id, retry } => {
                    self.open_entry(&listing, &id, retry)?;
                    continue;
                }
            };
            let reference = self
                .reference
                .map(|reference| self.in_reference(benchmark.id(), reference))
                .transpose()?;
            if let Some(None) = reference {
                self.outcome
                    .unpaired
                    .push_back(Unmeasured::Benchmark(benchmark));
                continue;
            }
            let goal = Precision::usual(&self.walk.context);
            return Ok(Some(Question::new(benchmark, reference.flatten(), goal)));
        }
        Ok(None)
    }

    fn questions_left(&self) -> usize {
        self.wanted.len()
    }

    fn take(&mut self, Answer { pairing, end, .. }: Answer<Precision>) -> Result<()> {
        let benchmark = &pairing.candidate.benchmark;
        match end {
            End::Stopped(Doubt::TooFewPairs) => Ok(()),
            End::Failed(SideFault {
                side: Side::Candidate,
                fault,
            }) => self.store(benchmark, Err(fault)),
            // That is no fault of this commit.
            End::Failed(_) => {
                self.outcome
                    .unpaired
                    .push_back(Unmeasured::Benchmark(benchmark.clone()));
                Ok(())
            }
            End::Settled | End::OutOfTime | End::Stopped(_) => {
                let measurement = pairing.measurement();
                self.review(benchmark, &measurement);
                self.store(benchmark, Ok(measurement))
            }
        }
    }
}
