//! The planner of `doctor --audit`: it times the benchmarks that a gate would skip.

use std::collections::VecDeque;

use anyhow::Result;
use model::{BenchmarkId, Pair};
use statistics::{FEWEST_PAIRS, Shift};

use crate::error::{Attempt, Fault, Stop};
use crate::judge::engine::{
    Answer, Doubt, End, Engine, Goal, Pace, Planner, Question, Reach, Suite,
};
use crate::measure::{Benchmark, Count, Pairing};
use crate::project::selection::Selection;

/// A move beyond this share needs an explanation.
pub(crate) const NOTABLE: f64 = 0.05;

/// Enough for a move of that size on a noisy machine.
const MOST_PAIRS: usize = 60;

#[derive(Default)]
pub(crate) struct Audit {
    /// The entries that both commits have, and how many of them a gate skips.
    pub entries: usize,
    pub skipped: usize,
    /// The benchmarks that were timed.
    pub timed: usize,
    /// Those of them that stayed within the bound.
    pub steady: usize,
    /// Those that seem to have moved, and whose interval also allows no move at all.
    pub unsure: usize,
    pub moves: Vec<Move>,
    pub failures: Vec<(BenchmarkId, Fault)>,
    pub stop: Option<Stop>,
}

pub(crate) struct Move {
    pub benchmark: BenchmarkId,
    pub shift: Shift,
    pub count: Count,
}

impl Move {
    /// Whether it does other work, so that it should not have been skipped.
    pub(crate) fn is_missed(&self) -> bool {
        matches!(&self.count, Count::Found(counts) if is_notable(counts.ratio()))
    }
}

pub(crate) fn audit(engine: &Engine, sides: Pair<&Suite>, selection: &Selection) -> Result<Audit> {
    let mut planner = Auditing {
        sides,
        entries: VecDeque::new(),
        benchmarks: VecDeque::new(),
        moved: Vec::new(),
        audit: Audit::default(),
    };
    let mut run = || {
        planner.line_up(engine, selection)?;
        engine.ask(&mut planner)?;
        for (Pair { old, new }, shift) in &planner.moved {
            planner.audit.moves.push(Move {
                benchmark: new.id().clone(),
                shift: *shift,
                count: engine.count(old, new)?,
            });
        }
        Ok(())
    };
    let stop = Stop::of(run())?;
    Ok(Audit {
        stop,
        ..planner.audit
    })
}

struct Auditing<'a> {
    sides: Pair<&'a Suite>,
    entries: VecDeque<BenchmarkId>,
    benchmarks: VecDeque<Benchmark>,
    moved: Vec<(Pair<Benchmark>, Shift)>,
    audit: Audit,
}

impl Auditing<'_> {
    fn line_up(&mut self, engine: &Engine, selection: &Selection) -> Result<()> {
        let mut shared = Vec::new();
        for (_, listed) in self.sides.new.listings()? {
            for entry in listed.worked().iter().flat_map(|one| one.entries.keys()) {
                if selection.may_have_entry(entry) && !self.sides.old.lacks(entry)? {
                    shared.push(entry.clone());
                }
            }
        }
        let mut reaches = engine.reach(self.sides, &shared)?;
        reaches.retain(|_, reach| matches!(reach, Reach::Nothing));
        (self.audit.entries, self.audit.skipped) = (shared.len(), reaches.len());
        self.entries.extend(reaches.into_keys());
        Ok(())
    }
}

fn shift(pairing: &Pairing) -> Option<Shift> {
    let times = pairing.time_samples()?;
    Some(Shift::new(&times.values, &times.reference_values, false))
}

fn is_notable(ratio: f64) -> bool {
    ratio.ln().abs() > NOTABLE.ln_1p()
}

/// Until the interval is inside the bound. One that seems to be outside gets all pairs.
struct WithinBound;

impl Goal for WithinBound {
    fn doubt(&mut self, pairing: &Pairing) -> Result<Doubt> {
        let ends = || shift(pairing).and_then(|shift| shift.interval());
        Ok(match pairing.pairs() {
            ..FEWEST_PAIRS => Doubt::TooFewPairs,
            MOST_PAIRS.. => Doubt::None,
            _ if ends().into_iter().flatten().any(is_notable) => Doubt::Open(1.0),
            _ => Doubt::None,
        })
    }
}

impl Planner for Auditing<'_> {
    type Goal = WithinBound;
    const PACE: Pace = Pace {
        leaves_time: false,
        stores_answers: false,
    };

    fn next_question(&mut self) -> Result<Option<Question<WithinBound>>> {
        let Pair { old, new } = self.sides;
        loop {
            if let Some(benchmark) = self.benchmarks.pop_front() {
                let Some(Attempt::Worked(reference)) = old.benchmark(benchmark.id())? else {
                    continue;
                };
                return Ok(Some(Question::new(benchmark, Some(reference), WithinBound)));
            }
            let Some(entry) = self.entries.pop_front() else {
                return Ok(None);
            };
            if let Some(Attempt::Worked(listing)) = new.home(&entry)? {
                let all = new.benchmarks(&listing, &entry)?.into_iter();
                let working = all.filter_map(|(_, outcome)| outcome.into_result().ok());
                self.benchmarks.extend(working);
            }
        }
    }

    fn questions_left(&self) -> usize {
        self.entries.len() + self.benchmarks.len()
    }

    fn take(&mut self, Answer { pairing, end, .. }: Answer<WithinBound>) -> Result<()> {
        match end {
            End::Failed(failure) => {
                (self.audit.failures).push((pairing.id().clone(), failure.fault))
            }
            End::Stopped(_) => {}
            _ => {
                self.audit.timed += 1;
                let shift = shift(&pairing).filter(|shift| shift.ratio().is_some_and(is_notable));
                self.audit.steady += usize::from(shift.is_none());
                let is_sure =
                    |shift: &Shift| shift.ends[0] > shift.old || shift.ends[1] < shift.old;
                self.audit.unsure += usize::from(shift.is_some_and(|shift| !is_sure(&shift)));
                let shift = shift.filter(is_sure);
                self.moved.extend(pairing.sides().zip(shift));
            }
        }
        Ok(())
    }
}
