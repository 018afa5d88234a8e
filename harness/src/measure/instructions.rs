//! Counts the instructions of one iteration with callgrind, in the unmodified executable.
//!
//! Two runs that differ only in their number of iterations leave just those iterations
//! when they are subtracted. For a metric, a third run repeats one, to show that the count
//! is steady.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, bail};
use model::Pair;
use model::record::Stage;
use process::{ClockSettings, Ending, folders, launcher};
use tempfile::TempDir;

use super::invocation::Invocation;
use super::method::Method;
use super::{Benchmark, Listing};
use crate::build::framework::callgrind::{self, Graph};
use crate::build::framework::{Counted, Output, Timed};
use crate::error::{Attempt, Fault};
use crate::measure::profile;
use crate::progress::{self, Activity};
use crate::project::config::{Settings, Tracked};
use crate::project::options::Counting;

/// How far two counts of one build may differ, as a share, and still be tracked as exact.
pub(crate) const JITTER: f64 = 0.002;

/// Two builds whose counts differ by less than this share are counted again.
const UNSTEADY: f64 = 0.1;

/// The most instructions by which printing its result makes a whole run vary.
const NOISE: f64 = 3000.0;

/// Without debug information, iterations must last about this long to drown that noise.
const LOUD: Duration = Duration::from_millis(20);

/// About how much slower a program runs under callgrind.
pub(super) const SLOWDOWN: u32 = 25;

/// More than any processor does in a nanosecond. A cold call with more is mostly its
/// set-up.
const MOST_IN_A_NANOSECOND: f64 = 30.0;

/// The outcome of counting two builds' instructions.
pub(crate) enum Count {
    /// Of one iteration, before and after.
    Found(Pair<f64>),
    Missing(Uncounted),
    NotWanted,
}

/// Why a change has no counts, or no samples. A walk stores these words.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Uncounted {
    #[error(
        "install valgrind to add exact instructions, allocations and system calls, and to \
         find the cause of a small change"
    )]
    NoValgrind,
    #[error("instructions not counted: {}", .0.cause())]
    Declined(Fault),
    #[error("stacks not sampled: {}", .0.cause())]
    NotSampled(Fault),
    #[error("inlined functions are not seen, since no build with debug information was made: {}", .0.cause())]
    NoDebugInformation(Fault),
    #[error("it was not profiled, since others were, so a cause is only inferred")]
    OverQuota,
    #[error(
        "its figures are of full runs, and a count takes in only the first iterations, which do about the same work"
    )]
    StartsLate,
    #[error(
        "there is no disassembly, since no profile showed an edit that runs on both sides as other x86-64 code"
    )]
    NoDisassembly,
}

#[derive(Clone)]
pub(crate) struct Counter {
    pub(super) counting: Counting,
    pub(super) tracked: Tracked,
    /// The longest that one run may be expected to take.
    pub(super) patience: Duration,
}

impl Counter {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            counting: settings.instructions,
            tracked: settings.tracked.clone(),
            patience: settings.max_time.max(Duration::from_secs(10)),
        }
    }

    /// Of the executables that were timed.
    pub(crate) fn compare(&self, old: &Benchmark, new: &Benchmark) -> Result<Count> {
        if self.counting == Counting::Never {
            return Ok(Count::NotWanted);
        }
        if !has_valgrind() {
            return Ok(Count::Missing(Uncounted::NoValgrind));
        }
        let sides = Pair { old, new }.map(|side| (side, side.build()));
        let count = || {
            let both = self.stacks_of_both(sides, LOUD)?;
            anyhow::Ok(both.map(|side| profile::total(&side, |one| one.cost).round()))
        };
        // Chance alone may make a small difference.
        let steady = || {
            let Pair { old, new } = count()?;
            let size = iterations(sides.old.0, LOUD).min(iterations(sides.new.0, LOUD));
            if old.max(new) < 10.0 * NOISE / f64::from(size) {
                bail!(decline("an iteration has too few to explain its time"));
            }
            let difference = (new - old).abs();
            if (JITTER..UNSTEADY).contains(&(difference / old)) {
                let again = count()?;
                if (again.old - old).abs() + (again.new - new).abs() > difference / 2.0 {
                    bail!(decline("the count differs from run to run"));
                }
            }
            Ok(Pair { old, new })
        };
        Ok(match Attempt::of(steady())? {
            Attempt::Worked(both) => Count::Found(both),
            Attempt::Failed(fault) => Count::Missing(Uncounted::Declined(fault)),
        })
    }

    /// The metric. It takes the whole process, so that it needs no names, and means the same
    /// in all stored history.
    pub(super) fn instructions(&self, benchmark: &Benchmark) -> Result<f64> {
        let runs = benchmark.counted(iterations(benchmark, LOUD))?;
        progress::doing(Activity::Counting(benchmark.id().clone()));
        self.check_patience(benchmark, runs.is_cold)?;
        let arguments = [&runs.few, &runs.many, &runs.many].map(|arguments| (&arguments[..], None));
        let all = self.run(benchmark, benchmark.listing(), &arguments)?;
        let [few, many, again] = [0, 1, 2].map(|run| callgrind::by_function(&all[run].0));
        let total = |counts: &BTreeMap<String, f64>| counts.values().sum::<f64>();
        let iterations = benchmark.iterations_between([&all[0].1, &all[1].1], runs.is_cold)?;
        let more = total(&many) - total(&few);
        let allowed = JITTER * more;
        if allowed < NOISE / 100.0 || (total(&again) - total(&many)).abs() > allowed {
            bail!(decline("the count differs from run to run"));
        }
        if runs.is_cold
            && !benchmark.is_threaded()
            && more > MOST_IN_A_NANOSECOND * benchmark.probe().time
        {
            bail!(decline(
                "its framework runs it only once, and the set-up outweighs that"
            ));
        }
        let each = |(name, count): (&String, &f64)| {
            ((count - few.get(name).unwrap_or(&0.0)) / iterations)
                .round()
                .max(0.0)
        };
        Ok(many.iter().map(each).sum())
    }

    pub(super) fn check_patience(&self, benchmark: &Benchmark, is_cold: bool) -> Result<()> {
        let probe = benchmark.probe();
        let wall = match is_cold {
            true => Duration::from_nanos(probe.time as u64),
            false => probe.wall + probe.set_up,
        };
        if wall * SLOWDOWN > self.patience {
            bail!(decline(
                "under valgrind, a run would take longer than `max-time`"
            ));
        }
        Ok(())
    }

    /// The counts of each whole run, with all its processes but a command's launcher. Each
    /// has its arguments and the speed of its clock.
    pub(super) fn run(
        &self,
        benchmark: &Benchmark,
        listing: &Listing,
        runs: &[(&[String], Option<u32>)],
    ) -> Result<Vec<(Graph, Output)>> {
        if benchmark.probe().index > 0 {
            bail!(decline("it can't be run apart from others"));
        }
        let folders = runs.iter().map(|_| folders::temporary_folder());
        let folders = folders.collect::<Result<Vec<_>, _>>()?;
        let wrappers: Vec<_> = folders
            .iter()
            .map(|one| callgrind::command(one.path()))
            .collect();
        let (limit, usual) = (self.patience.saturating_mul(2), listing.invocation());
        let runs = runs.iter().zip(&wrappers);
        let runs: Vec<_> = runs
            .map(|(&(arguments, speed), wrapper)| {
                (
                    Invocation {
                        wrapper,
                        limit,
                        clock: speed.map(|speed| ClockSettings {
                            speed,
                            ..ClockSettings::default()
                        }),
                        ..usual
                    },
                    arguments,
                )
            })
            .collect();
        // Most of a run is valgrind's own start. Two may want the same file or port, though.
        let is_solitary = benchmark.probe().method != Method::Turns || benchmark.is_threaded();
        let mut outputs = Vec::new();
        for some in runs.chunks(if is_solitary { 1 } else { 2 }) {
            outputs.extend(Invocation::run_together(some)?);
        }
        let read = |(folder, output): (&TempDir, Output)| match output.process.ending {
            Ending::Success => Ok((read_graph(folder.path())?, output)),
            ending => bail!(decline(&format!("under valgrind, it {ending}"))),
        };
        folders.iter().zip(outputs).map(read).collect()
    }
}

impl Benchmark {
    pub(super) fn counted(&self, size: u32) -> Result<Counted, Fault> {
        let runs = self
            .build()
            .framework
            .counted(self.entry(), self.probe().threads, size);
        runs.ok_or(decline("its framework can't fix the number of iterations"))
    }

    /// The source may outrank the command line, and threads multiply it. A cold run prints
    /// no result.
    pub(super) fn iterations_between(
        &self,
        [few, many]: [&Output; 2],
        is_cold: bool,
    ) -> Result<f64> {
        if is_cold {
            return Ok(1.0);
        }
        match self.only_result(many)?.iterations - self.only_result(few)?.iterations {
            more @ 1.0.. => Ok(more),
            _ => bail!(decline("its `main` fixes the number of iterations")),
        }
    }

    pub(super) fn only_result(&self, output: &Output) -> Result<Timed> {
        let mut rows = self.build().framework.rows(output)?;
        let row = rows.pop().filter(|_| rows.is_empty());
        let timed = row
            .ok_or(decline("it can't be run apart from others"))?
            .timed?;
        Ok(timed.ok_or(decline("its framework gave no result for it"))?)
    }
}

fn read_graph(folder: &Path) -> Result<Graph> {
    let mut graph = Graph::default();
    for file in fs_err::read_dir(folder)? {
        let bytes = fs_err::read(file?.path())?;
        let text = String::from_utf8_lossy(&bytes);
        if !text.is_empty() && !launcher::is_command_line(callgrind::command_line(&text)) {
            graph
                .read(&text)
                .ok_or(decline("a process that it started did not end normally"))?;
        }
    }
    Ok(graph)
}

pub(super) fn decline(cause: &str) -> Fault {
    Fault::new(Stage::Run, cause)
}

pub(crate) fn has_valgrind() -> bool {
    static RUNS: LazyLock<bool> = LazyLock::new(|| {
        let version = Command::new(callgrind::PROGRAM).arg("--version").output();
        version.is_ok_and(|done| done.status.success())
    });
    *RUNS
}

/// As many as fit into `wanted`, in coarse steps so that noise in the timing seldom
/// changes it. Costly inputs keep the sample size low.
pub(super) fn iterations(benchmark: &Benchmark, wanted: Duration) -> u32 {
    let probe = benchmark.probe();
    let fitting = [32_768, 1024, 32]
        .into_iter()
        .find(|&size| f64::from(size) * probe.time <= wanted.as_nanos() as f64);
    fitting.unwrap_or(1).min(
        probe
            .timed
            .sample_size
            .next_power_of_two()
            .saturating_mul(64),
    )
}
