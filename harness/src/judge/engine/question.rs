//! What a planner asks of the engine, and what it gets back.

use anyhow::Result;

use crate::measure::{Benchmark, Mode, Pairing, SideFault};

pub(crate) struct Question<G> {
    pub benchmark: Benchmark,
    /// What it takes turns with. Without one, it runs alone.
    pub reference: Option<Benchmark>,
    pub mode: Mode,
    /// The benchmarks before it are known to matter to its time.
    pub needs_company: bool,
    pub goal: G,
}

impl<G> Question<G> {
    pub(crate) fn new(benchmark: Benchmark, reference: Option<Benchmark>, goal: G) -> Self {
        Self {
            benchmark,
            reference,

            mode: Mode::Quick,
            needs_company: false,
            goal,
        }
    }
}

/// What would settle a question.
pub(crate) trait Goal {
    /// The most that one question may take of the time that others left, in multiples of `max-time`.
    const LARGEST_SHARE: u32 = 1;

    /// After a round, all its members get this call before any is asked for its doubt.
    fn note(&self, _pairing: &Pairing) -> Result<()> {
        Ok(())
    }

    /// It is asked before the first pair, and after each round.
    fn doubt(&mut self, pairing: &Pairing) -> Result<Doubt>;
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Doubt {
    None,
    /// The time that is left can't plausibly settle it.
    Futile,
    /// More pairs would help, if there is time. The usual weight is 1.
    Open(f64),
    /// There is no answer without a few more pairs, so it gets them, time or not.
    TooFewPairs,
}

/// So many pairs, however long they take.
#[derive(Clone, Copy)]
pub(crate) struct Pairs(pub usize);

impl Goal for Pairs {
    fn doubt(&mut self, pairing: &Pairing) -> Result<Doubt> {
        Ok(match pairing.pairs() < self.0 {
            true => Doubt::TooFewPairs,
            false => Doubt::None,
        })
    }
}

impl Doubt {
    pub(crate) fn or_larger(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

pub(crate) struct Answer<G> {
    pub goal: G,
    pub pairing: Pairing,
    pub end: End,
}

pub(crate) enum End {
    Settled,
    /// It has had its share of the time, or the rest would be wasted.
    OutOfTime,
    Failed(SideFault),
    /// The command is ending, with this doubt left. The planner may start no more work.
    Stopped(Doubt),
}

/// How a planner's questions share the engine.
pub(crate) struct Pace {
    /// Whether it stops refining its answers well before a budget ends, since more work follows.
    pub leaves_time: bool,
    /// Whether the planner stores its answers. Otherwise the engine keeps their pairs
    /// when a command is cut short.
    pub stores_answers: bool,
}

pub(crate) trait Planner {
    type Goal: Goal;
    const PACE: Pace;

    /// It is asked again after each answer, which may have raised another.
    fn next_question(&mut self) -> Result<Option<Question<Self::Goal>>>;

    /// About how many it has yet to ask.
    fn questions_left(&self) -> usize;

    fn take(&mut self, answer: Answer<Self::Goal>) -> Result<()>;
}
