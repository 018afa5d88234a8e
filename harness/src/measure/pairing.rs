//! Runs bursts of two builds in turns, so that both meet the same machine.

use std::time::{Duration, Instant};

use anyhow::Result;
use benchtrail_reports::TIME;

use serde::{Deserialize, Serialize};

use super::Benchmark;
use super::burst::Burst;
use super::runner::{Fit, Runner, Turn};
use crate::error::{Attempt, Fault};
use crate::ids::BenchmarkId;
use crate::process::Placement;
use crate::record::{Measurement, Metric, Samples};

/// The most single observations that are kept of one metric.
const DISTRIBUTION_LIMIT: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Candidate,
    Reference,
}

pub(crate) struct SideFault {
    pub side: Side,
    pub fault: Fault,
}

/// The bursts so far of a benchmark and, if it has one, of its reference.
pub(crate) struct Pairing {
    pub candidate: Runner,
    pub reference: Option<Runner>,
    pub spent: Duration,
    /// It has been in a batch that failed.
    pub(super) runs_alone: bool,
    whole_pairs: usize,
    stored_size: Option<u32>,
}

/// Those bursts, for another run to go on from.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedPairs {
    candidate: Vec<Burst>,
    reference: Vec<Burst>,
    spent: Duration,
}

impl Pairing {
    /// `stored_size` is the sample size that the series has used so far.
    pub(crate) fn new(
        candidate: &Benchmark,
        reference: Option<&Benchmark>,
        stored_size: Option<u32>,
    ) -> Self {
        // Pinned, a benchmark with threads would be another benchmark.
        let threaded = reference
            .into_iter()
            .chain([candidate])
            .any(|side| side.probe().threaded);
        let placement = if threaded {
            Placement::Anywhere
        } else {
            Placement::Pinned
        };
        let runner = |own, other| Runner::new(own, other, stored_size, placement);
        Self {
            candidate: runner(candidate, reference.unwrap_or(candidate)),
            reference: reference.map(|reference| runner(reference, candidate)),
            spent: Duration::ZERO,
            runs_alone: false,
            whole_pairs: 0,
            stored_size,
        }
    }

    pub(crate) fn id(&self) -> &BenchmarkId {
        self.candidate.benchmark.id()
    }

    /// It is, unless a side has threads or children.
    pub(crate) fn is_pinned(&self) -> bool {
        self.candidate.placement == Placement::Pinned
    }

    pub(crate) fn pairs(&self) -> usize {
        self.candidate.bursts.len()
    }

    /// The candidate, and the reference if there is one.
    pub(crate) fn benchmarks(&self) -> impl DoubleEndedIterator<Item = &Benchmark> {
        [&self.candidate]
            .into_iter()
            .chain(&self.reference)
            .map(|runner| &runner.benchmark)
    }

    /// The reference and the candidate, if there are both.
    pub(crate) fn sides(&self) -> Option<[Benchmark; 2]> {
        let sides = [self.reference.as_ref()?, &self.candidate];
        Some(sides.map(|runner| runner.benchmark.clone()))
    }

    pub(crate) fn save(&self) -> SavedPairs {
        let reference = self
            .reference
            .as_ref()
            .map_or(Vec::new(), |runner| runner.bursts.clone());
        SavedPairs {
            candidate: self.candidate.bursts.clone(),
            reference,
            spent: self.spent,
        }
    }

    pub(crate) fn resume(&mut self, saved: SavedPairs) {
        (self.candidate.bursts, self.spent) = (saved.candidate, saved.spent);
        self.whole_pairs = self.pairs();
        if let Some(reference) = &mut self.reference {
            reference.bursts = saved.reference;
        }
    }

    /// Adds a whole pair, or nothing. It returns the fault of a side that failed.
    pub(crate) fn take_pair(&mut self) -> Result<Option<SideFault>> {
        let outcome = self.try_pair();
        self.keep_if_whole(outcome)
    }

    /// Adds the candidate's burst and the reference's, which a batch took. It returns
    /// whether that worked.
    pub(super) fn add_pair(&mut self, bursts: [Burst; 2], took: Duration) -> Result<bool> {
        let runners = [&mut self.candidate].into_iter().chain(&mut self.reference);
        for (runner, burst) in runners.zip(bursts) {
            runner.bursts.push(burst);
            runner.has_run = true;
        }
        self.spent += took;
        let outcome = self.complete_pair();
        Ok(self.keep_if_whole(outcome)?.is_none())
    }

    /// Makes sure of both sides' probes. It returns whether both sides run.
    pub(super) fn fit(&mut self) -> Result<bool> {
        for side in [Side::Candidate, Side::Reference] {
            match Attempt::of(self.runner(side).map(Runner::fit).transpose())? {
                Attempt::Worked(Some(Fit::ProbedAgain)) => self.start_over(),
                Attempt::Worked(_) => {}
                Attempt::Failed(_) => return Ok(false),
            }
        }
        Ok(true)
    }

    pub(super) fn runner(&self, side: Side) -> Option<&Runner> {
        match side {
            Side::Candidate => Some(&self.candidate),
            Side::Reference => self.reference.as_ref(),
        }
    }

    fn keep_if_whole(&mut self, outcome: Result<Option<SideFault>>) -> Result<Option<SideFault>> {
        if !matches!(outcome, Ok(None)) {
            // A burst without its partner, or without its constants, is of no use.
            let pairs = self.whole_pairs;
            self.turns()
                .for_each(|(_, runner)| runner.bursts.truncate(pairs));
        }
        outcome
    }

    /// AB, BA, AB, BA: a steady drift, or any gain from going second, cancels out.
    fn turns(&mut self) -> impl Iterator<Item = (Side, &mut Runner)> {
        let first = self.pairs() % 2;
        let mut turns = [
            (Side::Candidate, Some(&mut self.candidate)),
            (Side::Reference, self.reference.as_mut()),
        ];
        turns.rotate_left(first);
        turns
            .into_iter()
            .filter_map(|(side, runner)| Some((side, runner?)))
    }

    fn try_pair(&mut self) -> Result<Option<SideFault>> {
        // Filling a slot must not come between the two bursts.
        self.benchmarks()
            .rev()
            .try_for_each(|side| side.build().enter())?;
        let (start, mut has_new_probe) = (Instant::now(), false);
        for (side, runner) in self.turns() {
            match Attempt::of(runner.run())? {
                Attempt::Worked(Turn::Taken) => {}
                Attempt::Worked(Turn::ProbedAgain) => {
                    has_new_probe = true;
                    break;
                }
                Attempt::Failed(fault) => return Ok(Some(SideFault { side, fault })),
            }
        }
        if has_new_probe {
            self.start_over();
            return self.try_pair();
        }
        self.spent += start.elapsed();
        self.complete_pair()
    }

    fn start_over(&mut self) {
        let reference = self.reference.as_ref().map(|runner| &runner.benchmark);
        *self = Self::new(&self.candidate.benchmark, reference, self.stored_size);
    }

    fn complete_pair(&mut self) -> Result<Option<SideFault>> {
        for (side, runner) in self.turns() {
            if let Attempt::Failed(fault) = Attempt::of(runner.complete_burst())? {
                return Ok(Some(SideFault { side, fault }));
            }
        }
        self.whole_pairs = self.pairs();
        Ok(None)
    }

    pub(crate) fn samples(&self) -> Vec<Samples> {
        self.candidate
            .metrics()
            .into_iter()
            .map(|metric| self.samples_of(metric))
            .collect()
    }

    /// Those of the time alone. There are none before the first burst.
    pub(crate) fn time_samples(&self) -> Option<Samples> {
        let mut metrics = self.candidate.metrics().into_iter();
        Some(self.samples_of(metrics.find(|metric| metric.name == TIME)?))
    }

    fn samples_of(&self, metric: &Metric) -> Samples {
        let readings = self.candidate.readings(metric);
        let beside = self
            .reference
            .as_ref()
            .map_or(Vec::new(), |reference| reference.readings(metric));
        let pairs = readings
            .iter()
            .zip(beside)
            .filter_map(|(&new, old)| Some((new?.value, old?.value)));
        let (mut values, reference_values): (Vec<_>, Vec<_>) = pairs.unzip();
        if values.is_empty() {
            values = readings
                .iter()
                .flatten()
                .map(|reading| reading.value)
                .collect();
        }
        let distribution = thinned(
            readings
                .iter()
                .flatten()
                .flat_map(|reading| &reading.distribution)
                .copied()
                .collect(),
        );
        Samples {
            metric: metric.clone(),
            values,
            reference_values,
            distribution,
        }
    }

    /// There must be a pair.
    pub(crate) fn measurement(&self) -> Measurement {
        let own = &self.candidate;
        Measurement {
            benchmark: self.id().clone(),
            build: own.benchmark.build().fingerprint.clone(),
            reference: self
                .reference
                .as_ref()
                .map(|reference| reference.benchmark.build().fingerprint.clone()),
            sample_size: own.bursts[0].timed.sample_size,
            pinned: self.is_pinned(),
            wall_seconds: own
                .bursts
                .iter()
                .map(|burst| burst.timed.wall.as_secs_f64())
                .sum(),
            cpu_seconds: own.bursts.iter().map(|burst| burst.cpu.as_secs_f64()).sum(),
            facts: own.facts(),
            samples: self.samples(),
            confirmation: None,
        }
    }
}

/// Sorted, and cut to evenly spaced quantiles that keep both extremes.
fn thinned(mut all: Vec<f64>) -> Vec<f64> {
    all.sort_by(f64::total_cmp);
    if all.len() <= DISTRIBUTION_LIMIT {
        return all;
    }
    (0..DISTRIBUTION_LIMIT)
        .map(|index| all[index * (all.len() - 1) / (DISTRIBUTION_LIMIT - 1)])
        .collect()
}
