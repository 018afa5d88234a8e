//! Takes the bursts of two builds in pairs, so that both meet the same machine.

use std::time::Duration;

use anyhow::Result;
use model::record::Stage;
use model::{Age, BenchmarkId, Pair};
use process::{Placement, Stopwatch};
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::Benchmark;
use super::burst::Burst;
use super::method::{Method, Mode, Turns};
use super::runner::Runner;
use crate::error::{Attempt, Fault};

/// The most pairs in turns, of which one must agree with plain runs. No answer rests on
/// so few.
const TURNS_TRIALS: usize = 3;

/// A reference may fail this many times more than it has worked, unless a failure takes
/// longer than this.
const SPARE_FAILURES: usize = 2;
const LONGEST_TO_RETRY: Duration = Duration::from_secs(10);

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
    pub mode: Mode,
    pub method: Method,
    /// Why it left the turns or the fast clock, which may have been its own fault.
    pub setback: Option<Fault>,
    /// Pairs in which the reference failed, and its last fault.
    lost: usize,
    pub lost_to: Option<Fault>,
    /// Pairs in turns that did not agree with plain runs.
    disagreements: usize,
    whole_pairs: usize,
    stored_size: Option<u32>,
}

/// Those bursts, for another run to go on from.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedPairs {
    candidate: Vec<Burst>,
    reference: Vec<Burst>,
    method: Method,
    spent: Duration,
}

impl Pairing {
    /// `stored_size` is the sample size that the series has used so far.
    pub(crate) fn new(
        candidate: &Benchmark,
        reference: Option<&Benchmark>,
        mode: Mode,
        stored_size: Option<u32>,
    ) -> Self {
        // Pinned, a benchmark with threads would be another benchmark.
        let threaded = reference
            .into_iter()
            .chain([candidate])
            .any(|side| side.probe().tuning.is_threaded);
        let placement = if threaded {
            Placement::Anywhere
        } else {
            Placement::Pinned
        };
        let runner = |both| Runner::new(both, &mode, stored_size, placement);
        let beside = reference.map(|reference| runner([reference, candidate]));
        let mut own = runner([candidate, reference.unwrap_or(candidate)]);
        own.is_candidate = true;
        Self {
            method: Method::of(&own, beside.as_ref()),
            candidate: own,
            reference: beside,
            mode,
            setback: None,
            lost: 0,
            lost_to: None,
            disagreements: 0,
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

    /// Its bursts are the usual ones, and each runs alone by its own clock.
    pub(super) fn is_plain(&self) -> bool {
        matches!(self.mode, Mode::Usual) && self.method == Method::default()
    }

    /// Whether the next pair must be in the other order, for the two to cancel out.
    pub(crate) fn is_lopsided(&self) -> bool {
        self.reference.is_some()
            && self.pairs() % 2 == 1
            && !self.method.in_turns
            && !matches!(self.mode, Mode::Long)
    }

    /// Whether its framework counts exactly, and each side has repeated its count.
    pub(crate) fn has_exact_counts(&self) -> bool {
        let mut sides = [&self.candidate].into_iter().chain(&self.reference);
        self.candidate.benchmark.build().framework.is_exact()
            && sides.all(|side| {
                let values = side.main_values();
                values.len() > 1 && values.iter().all(|&value| value == values[0])
            })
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
    pub(crate) fn sides(&self) -> Option<Pair<Benchmark>> {
        let sides = Pair::new(self.reference.as_ref()?, &self.candidate);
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
            method: self.method,
            spent: self.spent,
        }
    }

    pub(crate) fn resume(&mut self, saved: SavedPairs) {
        if saved.method != self.method {
            return;
        }
        (self.candidate.bursts, self.spent) = (saved.candidate, saved.spent);
        self.whole_pairs = self.pairs();
        if let Some(reference) = &mut self.reference {
            reference.bursts = saved.reference;
        }
    }

    /// Adds a whole pair, or nothing. It returns the fault of a side that failed.
    /// A reference that fails now and then is tried again.
    pub(crate) fn take_pair(&mut self) -> Result<Option<SideFault>> {
        loop {
            let start = Stopwatch::start();
            let failure = self.take_pair_once()?;
            let may_retry = self.lost < SPARE_FAILURES + self.pairs()
                && start.elapsed() < LONGEST_TO_RETRY
                && !matches!(self.mode, Mode::Long);
            match failure {
                Some(SideFault {
                    side: Side::Reference,
                    fault,
                }) if may_retry => {
                    (self.lost, self.lost_to) = (self.lost + 1, Some(fault));
                }
                failure => return Ok(failure),
            }
        }
    }

    fn take_pair_once(&mut self) -> Result<Option<SideFault>> {
        let outcome = self.try_pair();
        if let Mode::Shuffled(_) = self.mode {
            (self.benchmarks())
                .try_for_each(|side| side.build().run_folder()?.renew(None, false))?;
        }
        self.keep_if_whole(outcome)
    }

    /// Adds two bursts that a batch took. It returns whether that worked.
    pub(super) fn add_pair(&mut self, bursts: Pair<Burst>, took: Duration) -> Result<bool> {
        let runners = [&mut self.candidate].into_iter().chain(&mut self.reference);
        for (runner, burst) in runners.zip([bursts.new, bursts.old]) {
            runner.add(burst);
        }
        self.spent += took;
        let outcome = self.complete_pair();
        Ok(self.keep_if_whole(outcome)?.is_none())
    }

    /// Makes sure of both sides' probes. It returns the fault of a side that doesn't run.
    pub(super) fn fit(&mut self) -> Result<Option<SideFault>> {
        for side in [Side::Candidate, Side::Reference] {
            let runner = self.in_order().find(|(one, _)| *one == side);
            match Attempt::of(runner.map_or(Ok(true), |(_, runner)| runner.fit()))? {
                Attempt::Worked(true) => {}
                Attempt::Worked(false) => self.start_over(),
                Attempt::Failed(fault) => return Ok(Some(SideFault { side, fault })),
            }
        }
        if self.pairs() == 0 {
            self.method = Method::of(&self.candidate, self.reference.as_ref());
        }
        Ok(None)
    }

    /// Gives both sides new files to run. A file can be slow for as long as it stays in
    /// memory, so pairs that share one are not independent.
    pub(super) fn renew(&self) -> Result<()> {
        for (side, age) in self.benchmarks().zip([Age::New, Age::Old]) {
            let layout = match &self.mode {
                Mode::Shuffled(layouts) => Some(layouts[age].get(self.pairs())),
                _ => None,
            };
            side.build()
                .run_folder()?
                .renew(layout, !self.is_pinned())?;
        }
        Ok(())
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
            self.in_order()
                .for_each(|(_, runner)| runner.bursts.truncate(pairs));
        }
        outcome
    }

    /// AB, BA, AB, BA: a steady drift, or any gain from going second, cancels out.
    fn in_order(&mut self) -> impl Iterator<Item = (Side, &mut Runner)> {
        // A long burst starts with the reference, which shows whether one can end in time.
        let first = (self.pairs() + usize::from(matches!(self.mode, Mode::Long))) % 2;
        let mut order = [
            (Side::Candidate, Some(&mut self.candidate)),
            (Side::Reference, self.reference.as_mut()),
        ];
        order.rotate_left(first);
        order
            .into_iter()
            .filter_map(|(side, runner)| Some((side, runner?)))
    }

    fn try_pair(&mut self) -> Result<Option<SideFault>> {
        // Filling a slot must not come between the two bursts.
        self.benchmarks()
            .rev()
            .try_for_each(|side| side.build().run_folder().map(drop))?;
        if let Some(failure) = self.fit()? {
            return Ok(Some(failure));
        } else if let Some(failure) = self.on_each_side(Runner::warm_up)? {
            return Ok(Some(failure));
        }
        let start = Stopwatch::start();
        self.renew()?;
        if self.method.in_turns {
            if !self.take_in_turns()? {
                return self.try_pair();
            }
        } else if let Some(failure) =
            self.on_each_side(|one| one.run_alone().map(|burst| one.add(burst)))?
        {
            if !self.method.has_fast_clock {
                return Ok(Some(failure));
            }
            self.benchmarks().for_each(Benchmark::drop_fast_clock);
            self.fall_back(failure.fault);
            return self.try_pair();
        }
        self.spent += start.elapsed();
        self.complete_pair()
    }

    /// It returns whether a pair was added. Any failure may be due to the turns, so it
    /// only ends them.
    fn take_in_turns(&mut self) -> Result<bool> {
        // A first long pair only shows whether more are needed.
        let is_trusted = matches!(self.mode, Mode::Long) && self.pairs() == 0
            || self
                .benchmarks()
                .all(|side| side.probe().turns == Turns::Agree);
        let mut runners: Vec<_> = self.in_order().map(|(_, runner)| runner).collect();
        let bursts = match Attempt::of(Runner::run_in_turns([&*runners[0], &*runners[1]]))? {
            Attempt::Worked(bursts) => bursts,
            Attempt::Failed(fault) => {
                self.end_turns(fault);
                return Ok(false);
            }
        };
        let mut agrees = true;
        for (runner, burst) in runners.iter_mut().zip(&bursts).filter(|_| !is_trusted) {
            agrees &= matches!(
                Attempt::of(runner.agrees_with(burst))?,
                Attempt::Worked(true)
            );
        }
        // Its pairs stay until the last trial has failed, since most disagree only by noise.
        for (runner, burst) in runners.into_iter().zip(bursts) {
            runner.add(burst);
        }
        self.disagreements += usize::from(!agrees);
        if self.disagreements == TURNS_TRIALS {
            self.end_turns(Fault::new(
                Stage::Run,
                "its time differed from a plain run's",
            ));
            return Ok(false);
        } else if agrees && !is_trusted {
            self.benchmarks()
                .for_each(|side| side.set_turns(Turns::Agree));
        }
        Ok(true)
    }

    fn end_turns(&mut self, why: Fault) {
        self.benchmarks()
            .for_each(|side| side.set_turns(Turns::Distort));
        self.fall_back(why);
    }

    fn fall_back(&mut self, why: Fault) {
        debug!(
            "{}: leaving {}: {}",
            self.id(),
            self.method.name(),
            why.cause()
        );
        self.start_over();
        self.setback = Some(why);
    }

    fn start_over(&mut self) {
        let reference = self.reference.as_ref().map(|runner| &runner.benchmark);
        let fresh = Self::new(
            &self.candidate.benchmark,
            reference,
            self.mode.clone(),
            self.stored_size,
        );
        *self = Self {
            lost: self.lost,
            lost_to: self.lost_to.take(),
            ..fresh
        };
    }

    fn on_each_side(&mut self, step: fn(&mut Runner) -> Result<()>) -> Result<Option<SideFault>> {
        for (side, runner) in self.in_order() {
            if let Attempt::Failed(fault) = Attempt::of(step(runner))? {
                return Ok(Some(SideFault { side, fault }));
            }
        }
        Ok(None)
    }

    fn complete_pair(&mut self) -> Result<Option<SideFault>> {
        let failure = self.on_each_side(Runner::complete_burst)?;
        if failure.is_none() {
            self.whole_pairs = self.pairs();
        }
        Ok(failure)
    }
}
