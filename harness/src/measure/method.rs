//! How the two bursts of a pair are taken, and whether that gives what a plain run gives.

use std::rc::Rc;
use std::time::Duration;

use model::Pair;
use serde::{Deserialize, Serialize};

use super::Runner;
use super::burst::{Burst, Case};
use crate::build::Layouts;

/// The fact with which a walk stores a method other than the plain one.
pub(super) const METHOD_FACT: &str = "timed";

/// Shorter bursts sit close enough to their partners as they are.
pub(super) const SHORTEST_IN_TURNS: Duration = Duration::from_millis(20);

/// Two processes that are larger might not fit into memory together.
const LARGEST_IN_TURNS: u64 = 2 << 30;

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
    Shuffled(Pair<Rc<Layouts>>),
}

/// What running in turns with another process does to a benchmark's time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Turns {
    Untried,
    Agree,
    Distort,
}

impl Turns {
    /// From a watched burst of one build that ran alone.
    pub(super) fn after(case: &Case, burst: &Burst) -> Self {
        // Threads that are resumed together are often put on one core.
        let is_parallel = case.threads > Some(1) || burst.cpu > burst.timed.wall.mul_f64(1.1);
        let obstacles = [
            (!case.may_set_clock(), "it keeps its own clock"),
            (!burst.timed.has_time(), "it measures no time"),
            (
                case.framework().shares_files(),
                "both sides may write to one folder",
            ),
            (is_parallel, "it uses several cores"),
            // What it waits for might go on while it is suspended.
            (burst.waits, "it waits"),
            (burst.edits, "it edits its checkout"),
            (burst.peak_bytes > LARGEST_IN_TURNS, "it takes much memory"),
        ];
        let Some((_, why)) = obstacles.into_iter().find(|(is_so, _)| *is_so) else {
            return Self::Untried;
        };
        tracing::debug!("{}: it takes no turns, since {why}", case.id);
        Self::Distort
    }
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
