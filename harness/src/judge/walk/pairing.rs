//! Takes the few pairs that put a commit's benchmarks on the chart, and stores each answer.

use std::collections::VecDeque;
use std::rc::Rc;

use anyhow::Result;
use model::record::{Measurement, Target, Visit};
use model::{BenchmarkId, Pair};
use statistics::PAIRS_FOR_RATIO;

use super::journal::Journal;
use super::reference::Neighbour;
use super::{Event, Walk};
use crate::build::framework::self_reported::IGNORED_FACT;
use crate::error::{Attempt, Fault};
use crate::judge::engine::{Answer, Doubt, End, Pace, Pairs, Planner, Question, Suite};
use crate::measure::{Benchmark, Listing, Side, SideFault};
use crate::warning::Warning;

/// A build with no reference only sets the scale, which pairing later refines.
const LONE_RUNS: usize = 3;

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
    reference: Option<(Neighbour<'r>, &'r Suite)>,
    wanted: VecDeque<Unmeasured>,
    outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Outcome {
    /// Those that the reference can't run.
    pub unpaired: VecDeque<Unmeasured>,
    pub paired: Vec<Benchmark>,
}

impl Walk<'_> {
    pub(super) fn pair_with(
        &mut self,
        neighbour: Option<Neighbour>,
        suite: &Suite,
        wanted: VecDeque<Unmeasured>,
        journal: &mut Journal,
    ) -> Result<Outcome> {
        let (engine, mut other) = (self.context.engine, None);
        if let Some(Neighbour { commit, .. }) = neighbour.filter(|_| !wanted.is_empty()) {
            let Some(found) = self.reference(commit)? else {
                return Ok(Outcome {
                    unpaired: wanted,
                    paired: Vec::new(),
                });
            };
            Suite::expect_both(Pair::new(&found, suite), wanted.iter().map(Unmeasured::id))?;
            other = Some(found);
        }
        let mut batch = Batch {
            walk: self,
            suite,
            journal,
            reference: neighbour.zip(other.as_deref()),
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
        (Neighbour { commit, .. }, suite): (Neighbour, &Suite),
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

    fn warn_of_ignored_lines(&self, measurement: &Measurement) {
        if let Some(cause) = measurement.facts.get(IGNORED_FACT) {
            let warning = Warning::IgnoredReport {
                benchmark: measurement.benchmark.clone(),
                cause: cause.clone(),
            };
            (self.walk.context.tell)(Event::Warning(warning));
        }
    }
}

impl Planner for Batch<'_, '_, '_> {
    type Goal = Pairs;
    const PACE: Pace = Pace {
        leaves_time: false,
        stores_answers: true,
    };

    fn next_question(&mut self) -> Result<Option<Question<Pairs>>> {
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
            let goal = Pairs(reference.as_ref().map_or(LONE_RUNS, |_| PAIRS_FOR_RATIO));
            return Ok(Some(Question::new(benchmark, reference.flatten(), goal)));
        }
        Ok(None)
    }

    fn questions_left(&self) -> usize {
        self.wanted.len()
    }

    fn take(
        &mut self,
        Answer {
            mut pairing, end, ..
        }: Answer<Pairs>,
    ) -> Result<()> {
        let benchmark = &pairing.candidate.benchmark.clone();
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
                self.warn_of_ignored_lines(&measurement);
                // The gate goes on from these pairs, with the newer commit as its candidate.
                if let Some((Neighbour { is_newer, .. }, _)) = self.reference {
                    if is_newer {
                        pairing.swap_sides();
                    }
                    self.walk.context.engine.pass_on(&pairing);
                }
                self.outcome.paired.push(benchmark.clone());
                self.store(benchmark, Ok(measurement))
            }
        }
    }
}
