//! How the two bursts of a pair are taken, and whether that gives what a plain run gives.

use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Runner;
use crate::build::Layouts;

/// The fact with which a walk stores a method other than the plain one.
pub(super) const METHOD_FACT: &str = "timed";

/// Shorter bursts sit close enough to their partners as they are.
const SHORTEST_IN_TURNS: Duration = Duration::from_millis(20);

/// One executable runs about this far apart from one minute to the next. A clock that
/// was bypassed is off by a factor of two at least.
const TOLERANCE: f64 = 1.25;

/// What a question asks for.
#[derive(Clone, Default)]
pub(crate) enum Mode {
    #[default]
    Usual,
    /// Bursts that are long enough to show what comes late or seldom.
    Long,
    /// Each pair runs the next of the candidate's layouts, and of the reference's.
    Shuffled([Rc<Layouts>; 2]),
}

/// What running in turns with another process does to a benchmark's time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Turns {
    Untried,
    Agree,
    Distort,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Method {
    pub in_turns: bool,
    pub has_fast_clock: bool,
}

impl Method {
    pub(super) fn of(candidate: &Runner, reference: Option<&Runner>) -> Self {
        let may_take_turns = |other: &Runner| {
            let both = [candidate, other];
            let builds = both.map(|side| side.benchmark.build());

            both.iter()
                .any(|side| side.sampling.lasts >= SHORTEST_IN_TURNS)
                && both
                    .iter()
                    .all(|side| side.benchmark.probe().turns != Turns::Distort)
                && builds[0].can_run_beside(builds[1])
        };
        Self {
            in_turns: reference.is_some_and(may_take_turns),
            has_fast_clock: candidate.sampling.fast_clock.is_some(),
        }
    }

    /// Users' programs read these words.
    pub(crate) fn name(self) -> &'static str {
        match (self.in_turns, self.has_fast_clock) {
            (false, false) => "plain",
            (true, false) => "turns",
            (false, true) => "fast-clock",
            (true, true) => "fast-clock-turns",
        }
    }
}

/// Takes nanoseconds. Under one, a time is mostly the framework's own rounding.
pub(super) fn agree(time: f64, plain: f64) -> bool {
    (1.0 / TOLERANCE..=TOLERANCE).contains(&(time.max(1.0) / plain.max(1.0)))
}
