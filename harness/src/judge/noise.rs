//! `doctor`'s planner: it measures a build against itself, to tell what this machine
//! can resolve.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use model::BenchmarkId;
use model::amounts::Percent;
use statistics::{FEWEST_PAIRS, Shift, smallest_change};

use crate::error::{Attempt, Fault, Stop};
use crate::judge::engine::{Answer, Doubt, End, Engine, Goal, Pace, Planner, Question, Suite};
use crate::measure::{Benchmark, Listing, Pairing};
use crate::project::selection::Selection;

/// A sample of the benchmarks tells enough about the machine.
const MOST_BENCHMARKS: usize = 8;

/// Enough pairs to see the tails of the noise.
const PAIRS: usize = 60;

/// One benchmark's build, measured against itself.
pub(crate) struct Noise {
    pub benchmark: BenchmarkId,
    pub time: f64,
    pub pairs: usize,
    pub interval: Option<[f64; 2]>,
    /// The smallest change that is resolved in 1 s, and in all of `max-time`.
    pub smallest: [Option<Percent>; 2],
}

#[derive(Default)]
pub(crate) struct Found {
    /// Those of all entries, whatever the filter.
    pub ids: Vec<BenchmarkId>,
    pub selected: usize,
    pub noise: Vec<Noise>,
    /// Each with its target or its benchmark.
    pub problems: Vec<(String, Fault)>,
    pub stop: Option<Stop>,
}

pub(crate) fn measure(
    engine: &Engine,
    suite: &Suite,
    selection: &Selection,
    max_time: Duration,
) -> Result<Found> {
    let (mut found, mut entries) = (Found::default(), Vec::new());
    for (target, listed) in suite.listings()? {
        match listed {
            Attempt::Worked(listing) => {
                found.ids.extend(listing.entries.keys().cloned());
                let selected = listing
                    .entries
                    .keys()
                    .filter(|entry| selection.may_have_entry(entry));
                entries.extend(selected.map(|entry| (listing.clone(), entry.clone())));
            }
            Attempt::Failed(fault) => found.problems.push((target, fault)),
        }
    }
    found.selected = entries.len();
    let entries = entries
        .into_iter()
        .step_by(found.selected.div_ceil(MOST_BENCHMARKS).max(1))
        .collect();
    let mut planner = AgainstItself {
        suite,
        entries,
        benchmarks: VecDeque::new(),
        max_time,
        found,
    };
    let stop = Stop::of(engine.ask(&mut planner))?;
    planner
        .found
        .noise
        .sort_by(|a, b| a.benchmark.cmp(&b.benchmark));
    Ok(Found {
        stop,
        ..planner.found
    })
}

struct AgainstItself<'a> {
    suite: &'a Suite,
    entries: VecDeque<(Rc<Listing>, BenchmarkId)>,
    benchmarks: VecDeque<Benchmark>,
    max_time: Duration,
    found: Found,
}

struct EnoughPairs;

impl Goal for EnoughPairs {
    fn doubt(&mut self, pairing: &Pairing) -> Result<Doubt> {
        Ok(match pairing.pairs() {
            ..FEWEST_PAIRS => Doubt::TooFewPairs,
            PAIRS.. => Doubt::None,
            _ => Doubt::Open(1.0),
        })
    }
}

impl Planner for AgainstItself<'_> {
    type Goal = EnoughPairs;
    const PACE: Pace = Pace {
        leaves_time: false,
        stores_answers: false,
    };

    fn next_question(&mut self) -> Result<Option<Question<EnoughPairs>>> {
        while self.benchmarks.is_empty()
            && let Some((listing, entry)) = self.entries.pop_front()
        {
            for (id, outcome) in self.suite.benchmarks(&listing, &entry)? {
                match outcome {
                    Attempt::Worked(benchmark) => self.benchmarks.push_back(benchmark),
                    Attempt::Failed(fault) => self.found.problems.push((id.to_string(), fault)),
                }
            }
        }
        let question =
            |benchmark: Benchmark| Question::new(benchmark.clone(), Some(benchmark), EnoughPairs);
        Ok(self.benchmarks.pop_front().map(question))
    }

    fn questions_left(&self) -> usize {
        self.entries.len() + self.benchmarks.len()
    }

    fn take(&mut self, Answer { pairing, end, .. }: Answer<EnoughPairs>) -> Result<()> {
        match end {
            End::Failed(failure) => self
                .found
                .problems
                .push((pairing.id().to_string(), failure.fault)),
            End::Stopped(Doubt::TooFewPairs) => {}
            _ => self
                .found
                .noise
                .push(noise(&pairing, self.max_time, self.found.selected)?),
        }
        Ok(())
    }
}

fn noise(pairing: &Pairing, max_time: Duration, tests: usize) -> Result<Noise> {
    let times = pairing.time_samples().context("a run has no time")?;
    let ratios: Vec<_> = times
        .values
        .iter()
        .zip(&times.reference_values)
        .map(|(new, old)| new / old)
        .collect();
    let shift = Shift::new(&times.values, &times.reference_values, false);
    let smallest = |time: Duration| {
        let pairs = time.div_duration_f64(pairing.spent) * ratios.len() as f64;
        // A few dozen recorded pairs say nothing reliable about thousands.
        smallest_change(&ratios, (pairs as usize).min(4 * PAIRS), tests, 0).map(Percent)
    };
    Ok(Noise {
        benchmark: pairing.id().clone(),
        time: shift.old,
        pairs: ratios.len(),
        interval: shift.interval(),
        smallest: [Duration::from_secs(1), max_time].map(smallest),
    })
}
