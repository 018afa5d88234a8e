//! Counts the instructions of one iteration, by function, in the unmodified executable.
//!
//! Two runs that differ only in their number of iterations leave just those iterations
//! when they are subtracted. A third run repeats one, to show that the count is steady.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use benchtrail_reports::{Better, Function, INSTRUCTIONS, Instructions};

use super::Benchmark;
use super::invocation::Invocation;
use crate::cache;
use crate::cli::Counting;
use crate::config::Settings;
use crate::error::{Attempt, Fault, Usage};
use crate::framework::{Counted, Reading, Timed, callgrind};
use crate::process::{self, Ending, Placement};
use crate::progress::{self, Activity};
use crate::record::Stage;

/// The fact that says why a tracked benchmark has no count.
pub(crate) const UNCOUNTED_FACT: &str = "instructions not counted";

/// How far two counts of one build may differ, as a share, and still be tracked as exact.
pub(crate) const JITTER: f64 = 0.002;

/// The same, to explain a change.
const USABLE_JITTER: f64 = 0.02;

/// The most instructions by which printing its result makes a whole run vary.
const NOISE: f64 = 3000.0;

/// The most benchmarks that are counted to explain one commit, and functions that are
/// named for each.
const MOST_EXPLAINED: usize = 10;
const MOST_FUNCTIONS: usize = 8;

/// The most of those that reach the same change first. More would take seconds each, to
/// name the same functions.
const MOST_ALIKE: usize = 2;

/// About how much slower a program runs under callgrind.
const SLOWDOWN: u32 = 25;

/// More than any processor does in a nanosecond. A cold call with more is mostly its
/// set-up.
const MOST_IN_A_NANOSECOND: f64 = 30.0;

/// Of one iteration, by function.
type Counts = BTreeMap<String, f64>;

/// The outcome of counting two builds' instructions.
pub(crate) enum Count {
    Found(Instructions),
    Missing(Uncounted),
    NotWanted,
}

/// Why a change has no counts. A walk stores these words.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Uncounted {
    #[error("install valgrind to see the functions that moved")]
    NoValgrind,
    #[error(
        "{UNCOUNTED_FACT}: its framework runs it only once, and that is too short to \
         count"
    )]
    TooShort,
    #[error(
        "an iteration has under {0} instructions on both sides, too few to explain its \
         time, which points to code layout, cache or I/O"
    )]
    TooFew(f64),
    #[error("{UNCOUNTED_FACT}: {}", .0.cause())]
    Declined(Fault),
}

/// The benchmarks that have been counted for one commit, each by the first change that it
/// reaches.
#[derive(Default)]
pub(crate) struct Quota(Vec<Option<String>>);

impl Quota {
    /// Whether one more that reaches these changes may be counted.
    pub(crate) fn take(&mut self, reaches: &[String]) -> bool {
        let first = reaches.first().cloned();
        let alike = self
            .0
            .iter()
            .filter(|other| other.is_some() && **other == first);
        let has_room = self.0.len() < MOST_EXPLAINED && alike.count() < MOST_ALIKE;
        self.0.extend(has_room.then_some(first));
        has_room
    }
}

#[derive(Clone)]
pub(crate) struct Counter {
    counting: Counting,
    tracked: Vec<regex::Regex>,
    /// The longest that one run may be expected to take.
    patience: Duration,
}

impl Counter {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            counting: settings.instructions,
            tracked: settings.counted.clone(),
            patience: settings.max_time.max(Duration::from_secs(10)),
        }
    }

    /// Refuses before any build, where counts are asked for and can't be had.
    pub(crate) fn check(&self) -> Result<()> {
        if (self.counting == Counting::Always || !self.tracked.is_empty()) && !is_installed() {
            bail!(Usage(
                "instructions are to be tracked, and valgrind doesn't run; install it".into()
            ));
        }
        Ok(())
    }

    pub(crate) fn tracks(&self, benchmark: &str) -> bool {
        self.counting == Counting::Always
            || self
                .tracked
                .iter()
                .any(|pattern| pattern.is_match(benchmark))
    }

    /// A tracked benchmark's count as a metric, or why it has none.
    pub(super) fn track(&self, benchmark: &Benchmark) -> Result<Option<Attempt<Reading>>> {
        let count = || {
            let counts = self.count(benchmark, iterations(benchmark), JITTER, 0.0)?;
            Ok(Reading::new(
                INSTRUCTIONS,
                "count",
                Better::Lower,
                total(&counts),
            ))
        };
        self.tracks(benchmark.id())
            .then(|| Attempt::of(count()))
            .transpose()
    }

    /// Where the work went.
    pub(crate) fn compare(&self, old: &Benchmark, new: &Benchmark) -> Result<Count> {
        if self.counting == Counting::Never {
            return Ok(Count::NotWanted);
        }
        if !is_installed() {
            return Ok(Count::Missing(Uncounted::NoValgrind));
        }
        let size = iterations(old).min(iterations(new));
        let count = |side| self.count(side, size, USABLE_JITTER, NOISE);
        let [before, after] = match Attempt::of(count(old).and_then(|old| Ok([old, count(new)?])))?
        {
            Attempt::Worked(both) => both,
            Attempt::Failed(fault) => return Ok(Count::Missing(Uncounted::Declined(fault))),
        };
        let runs = counted(new, size);
        let noise = NOISE / f64::from(runs.as_ref().map_or(1, |runs| runs.iterations));
        let fewest = (10.0 * noise).ceil();
        Ok(if total(&before).max(total(&after)) >= fewest {
            Count::Found(difference(&before, &after, noise))
        } else if runs.is_some_and(|runs| runs.is_cold) {
            Count::Missing(Uncounted::TooShort)
        } else {
            Count::Missing(Uncounted::TooFew(fewest))
        })
    }

    /// Two equal runs may differ by the share `jitter`, or by the number `slack`.
    fn count(&self, benchmark: &Benchmark, size: u32, jitter: f64, slack: f64) -> Result<Counts> {
        let Some(runs) = counted(benchmark, size) else {
            bail!(decline("its framework can't fix the number of iterations"))
        };
        progress::doing(Activity::Counting(benchmark.id().clone()));
        let tuning = benchmark.probe().tuning;
        let wall = if runs.is_cold {
            Duration::from_nanos(tuning.time as u64)
        } else {
            tuning.wall
        };
        if wall * SLOWDOWN > self.patience {
            bail!(decline(
                "under valgrind, a run would take longer than `max-time`"
            ));
        }
        let run = |arguments| self.run(benchmark, arguments, runs.is_cold);
        let ((few, fewer), (many, most)) = (run(&runs.few)?, run(&runs.many)?);
        // The source may outrank the command line, and threads multiply it.
        let iterations = if runs.is_cold { 1.0 } else { most - fewer };
        if iterations <= 0.0 {
            bail!(decline("its `main` fixes the number of iterations"));
        }
        let more = total(&many) - total(&few);
        let allowed = (jitter * more).max(slack);
        if allowed < NOISE / 100.0 || (total(&run(&runs.many)?.0) - total(&many)).abs() > allowed {
            bail!(decline("the count differs from run to run"));
        }
        if runs.is_cold && !tuning.is_threaded && more > MOST_IN_A_NANOSECOND * tuning.time {
            bail!(decline(
                "its framework runs it only once, and the set-up outweighs that"
            ));
        }
        let each = |(name, count): (String, f64)| {
            let before = few.get(&name).unwrap_or(&0.0);
            (name, ((count - before) / iterations).round())
        };
        Ok(many
            .into_iter()
            .map(each)
            .filter(|&(_, count)| count > 0.0)
            .collect())
    }

    /// The counts of a whole process, and its iterations. A cold run prints no result,
    /// and so none of those.
    fn run(
        &self,
        benchmark: &Benchmark,
        arguments: &[String],
        is_cold: bool,
    ) -> Result<(Counts, f64)> {
        let case = benchmark.case();
        let folder = tempfile::tempdir_in(benchmark.build().cache().join(cache::TEMPORARY))?;
        let (wrapper, limit) = (
            &callgrind::command(folder.path()),
            self.patience.saturating_mul(2),
        );
        let output = Invocation {
            wrapper,
            limit,
            ..case.listing.invocation()
        }
        .run(arguments)?;
        if output.process.ending != Ending::Success {
            bail!(decline(&format!(
                "under valgrind, it {}",
                output.process.ending
            )));
        }
        let timed = if is_cold {
            Timed::default()
        } else {
            case.read(&output)?.timed
        };
        if case.index > 0 || !is_cold && case.framework().rows(case.entry(), &output)?.len() > 1 {
            bail!(decline("it can't be run apart from others"));
        }
        let mut counts = Counts::new();
        for file in fs_err::read_dir(folder.path())? {
            if callgrind::read(
                &String::from_utf8_lossy(&fs_err::read(file?.path())?),
                &mut counts,
            )
            .is_none()
            {
                bail!(decline("a process that it started did not end normally"));
            }
        }
        Ok((
            counts,
            f64::from(timed.samples) * f64::from(timed.sample_size),
        ))
    }
}

fn counted(benchmark: &Benchmark, size: u32) -> Option<Counted> {
    let case = benchmark.case();
    case.framework().counted(case.entry(), case.threads, size)
}

fn decline(cause: &str) -> Fault {
    Fault::new(Stage::Run, cause)
}

fn is_installed() -> bool {
    let version = process::run(
        Command::new(callgrind::PROGRAM).arg("--version"),
        Duration::from_secs(60),
        Placement::Anywhere,
    );
    version.is_ok_and(|done| done.ending == Ending::Success)
}

/// Enough to drown the noise, in coarse steps so that noise in the timing seldom
/// changes it. Costly inputs keep the sample size low.
fn iterations(benchmark: &Benchmark) -> u32 {
    let tuning = benchmark.probe().tuning;
    let fitting = [32_768, 1024, 32]
        .into_iter()
        .find(|&size| f64::from(size) * tuning.time <= 20e6);
    fitting
        .unwrap_or(1)
        .min(tuning.sample_size.next_power_of_two().saturating_mul(64))
}

fn total(counts: &Counts) -> f64 {
    counts.values().sum()
}

fn difference(old: &Counts, new: &Counts, noise: f64) -> Instructions {
    let function = |name: &String| {
        let [from, to] = [old, new].map(|counts| counts.get(name).copied().unwrap_or(0.0));
        Function {
            name: name.clone(),
            from,
            to,
        }
    };
    let mut functions: Vec<_> = old
        .keys()
        .chain(new.keys())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(function)
        .collect();
    let (from, to) = (total(old), total(new));
    let moved = |function: &Function| (function.to - function.from).abs();
    functions.retain(|function| moved(function) > noise.max(JITTER * from.min(to)));
    functions.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
    functions.truncate(MOST_FUNCTIONS);
    Instructions {
        from,
        to,
        functions,
    }
}
