//! The pairs so far of one benchmark in two builds.

use std::time::Duration;

use model::record::Stage;
use model::{BenchmarkId, Pair};
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::Benchmark;
use super::method::{Method, Mode};
use super::results::Run;
use super::runner::Runner;
use crate::error::Fault;

/// A reference may fail this many times more than it has worked, unless a failure takes
/// longer than this.
const SPARE_FAILURES: usize = 2;
const LONGEST_TO_RETRY: Duration = Duration::from_secs(10);

/// One executable runs about this far apart from one minute to the next.
const NOISE_OF_LONE_RUN: f64 = 1.3;

/// A time that differs from the probe's in so many first runs does so for a reason.
const RUNS_TO_DIFFER: usize = 2;

/// Two such runs give the ratio of the two sides to within about this factor.
const NOISE_OF_RATIO: f64 = 1.15;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Candidate,
    Reference,
}

pub(crate) struct SideFault {
    pub side: Side,
    pub fault: Fault,
}

/// The runs so far of a benchmark and, if it has one, of its reference.
pub(crate) struct Pairing {
    pub candidate: Runner,
    pub reference: Option<Runner>,
    pub spent: Duration,
    pub mode: Mode,
    pub method: Method,
    /// The benchmarks before it must run too, since it seems to use what they leave.
    pub needs_company: bool,
    /// Each side's best time without those benchmarks, once it has been tried with them.
    times_alone: Option<Vec<f64>>,
    /// The failure that ended its last method, which may have been its own fault.
    pub setback: Option<Fault>,
    /// Pairs in which the reference failed, and its last fault.
    lost: usize,
    pub lost_to: Option<Fault>,
    /// A side fails by any method, so it gets no more pairs.
    pub failure: Option<SideFault>,
}

/// Those runs, for another command to go on from.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedPairs {
    runs: Vec<Vec<Run>>,
    method: Method,
    needs_company: bool,
    spent: Duration,
}

impl Pairing {
    pub(crate) fn new(candidate: &Benchmark, reference: Option<&Benchmark>, mode: Mode) -> Self {
        let of_reference = reference.map_or(Method::Apart, |other| {
            let can_share = candidate.build().can_run_beside(other.build());
            other.probe().method.max(if can_share {
                Method::Turns
            } else {
                Method::Apart
            })
        });
        Self {
            candidate: Runner::new(candidate),
            reference: reference.map(Runner::new),
            spent: Duration::ZERO,
            mode,
            method: candidate.probe().method.max(of_reference),
            needs_company: false,
            times_alone: None,
            setback: None,
            lost: 0,
            lost_to: None,
            failure: None,
        }
    }

    pub(crate) fn id(&self) -> &BenchmarkId {
        self.candidate.benchmark.id()
    }

    /// The candidate comes first.
    pub(super) fn runners(&self) -> impl DoubleEndedIterator<Item = &Runner> {
        [&self.candidate].into_iter().chain(&self.reference)
    }

    fn runners_mut(&mut self) -> impl Iterator<Item = &mut Runner> {
        [&mut self.candidate].into_iter().chain(&mut self.reference)
    }

    /// The candidate, and the reference if there is one.
    pub(crate) fn benchmarks(&self) -> impl DoubleEndedIterator<Item = &Benchmark> {
        self.runners().map(|runner| &runner.benchmark)
    }

    /// The reference and the candidate, if there are both.
    pub(crate) fn sides(&self) -> Option<Pair<Benchmark>> {
        let sides = Pair::new(self.reference.as_ref()?, &self.candidate);
        Some(sides.map(|runner| runner.benchmark.clone()))
    }

    pub(crate) fn pairs(&self) -> usize {
        self.candidate.runs.len()
    }

    /// Whether its framework counts exactly, and each side has repeated its count.
    pub(crate) fn has_exact_counts(&self) -> bool {
        self.candidate.benchmark.listing().traits.is_exact
            && self.runners().all(|side| {
                let values = side.main_values();
                values.len() > 1 && values.iter().all(|&value| value == values[0])
            })
    }

    /// Whether a side's runs mostly ended before its framework would have ended them, or those of
    /// a benchmark whose state it uses.
    pub(crate) fn is_cut(&self) -> bool {
        let cut = |side: &Runner| side.runs.iter().filter(|run| run.timed.is_cut).count();
        self.runners()
            .any(|side| 2 * cut(side) > side.runs.len() || side.benchmark.has_cut_feeder())
    }

    /// Whether a full run should have the benchmarks before it, since they may matter.
    pub(crate) fn may_need_company(&self) -> bool {
        self.needs_company || self.times_alone.is_some()
    }

    /// Whether a side never got enough time for usable samples.
    pub(crate) fn is_too_short(&self) -> bool {
        self.runners()
            .any(|side| side.runs.iter().all(|run| run.timed.is_too_short))
    }

    /// Whether both sides have one thread, and took turns by a clock that leaves out stalls.
    pub(crate) fn is_serial(&self) -> bool {
        self.method == Method::Turns
            && self
                .benchmarks()
                .all(|side| !side.is_threaded() && !side.probe().waits)
    }

    /// The candidate becomes the reference, if there is one.
    pub(crate) fn swap_sides(&mut self) {
        if let Some(reference) = &mut self.reference {
            std::mem::swap(&mut self.candidate, reference);
        }
    }

    pub(crate) fn save(&self) -> SavedPairs {
        SavedPairs {
            runs: self.runners().map(|side| side.runs.clone()).collect(),
            method: self.method,
            needs_company: self.needs_company,
            spent: self.spent,
        }
    }

    pub(crate) fn resume(&mut self, saved: SavedPairs) {
        (self.method, self.spent) = (saved.method, saved.spent);
        self.needs_company = saved.needs_company;
        for (side, runs) in self.runners_mut().zip(saved.runs) {
            side.runs = runs;
        }
    }

    /// Takes a run of each side, the candidate's first. `had_company` says whether all the
    /// benchmarks before it ran too, as they did in its probe.
    pub(super) fn add(&mut self, runs: Vec<Run>, had_company: bool) {
        for (side, run) in self.runners_mut().zip(runs) {
            side.runs.push(run);
        }
        if self.pairs() != RUNS_TO_DIFFER || !matches!(self.mode, Mode::Quick) {
            return;
        }
        // Under a nanosecond, a time is mostly the framework's own rounding.
        let time = |run: &Run| run.timed.time().map(|time| time.max(1.0));
        let is_apart = |ratio: f64, factor: f64| ratio.ln().abs() > factor.ln();
        let best = |side: &Runner| side.runs.iter().filter_map(time).fold(f64::MAX, f64::min);
        let times = Vec::from_iter(self.runners().map(best));
        let differs = |Runner { benchmark, runs }: &Runner| {
            let probe = benchmark.probe();
            let is_far = |time| is_apart(time / probe.time.max(1.0), NOISE_OF_LONE_RUN);
            !probe.timed.is_too_short && runs.iter().all(|run| time(run).is_some_and(is_far))
        };
        if let Some(alone) = self.times_alone.as_ref().filter(|_| self.setback.is_none()) {
            let effects = Vec::from_iter(times.iter().zip(alone).map(|(now, alone)| now / alone));
            self.needs_company = effects.iter().any(|&one| {
                is_apart(one, NOISE_OF_LONE_RUN) || is_apart(one / effects[0], NOISE_OF_RATIO)
            });
            debug!(
                "{}: the benchmarks before it change its time by {effects:.2?}",
                self.id()
            );
        } else if !had_company && !self.needs_company && self.runners().any(differs) {
            self.start_over();
            (self.needs_company, self.times_alone) = (true, Some(times));
        }
    }

    /// Moves on to the next method, or gives up. A reference that fails now and then is tried again.
    pub(super) fn fail(&mut self, failure: SideFault, has_timed_out: bool, took: Duration) {
        let SideFault { side, fault } = &failure;
        let next = match self.method {
            _ if fault.stage == Stage::Unavailable => None,
            Method::Turns if !has_timed_out => Some(Method::Apart),
            Method::Turns | Method::Apart => Some(Method::Plain),
            Method::Plain => None,
        };
        let may_retry = self.lost < SPARE_FAILURES + self.pairs() && took < LONGEST_TO_RETRY;
        if let Some(next) = next {
            debug!(
                "{}: it gets another method, since {}",
                self.id(),
                fault.cause()
            );
            self.start_over();
            // It may have failed for lack of what the benchmarks before it leave.
            self.needs_company = next != Method::Plain;
            (self.method, self.setback) = (next, Some(failure.fault));
        } else if *side == Side::Reference && may_retry {
            (self.lost, self.lost_to) = (self.lost + 1, Some(failure.fault));
        } else {
            self.failure = Some(failure);
        }
    }

    /// One side waited so long that it may have waited for the other.
    pub(super) fn part(&mut self) {
        self.start_over();
        self.method = Method::Apart;
    }

    fn start_over(&mut self) {
        self.runners_mut().for_each(|side| side.runs.clear());
    }
}
