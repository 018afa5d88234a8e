//! The terms in which any framework is asked, and answers.

use std::time::Duration;

use model::record::{MEAN_TIME, Metric};
use model::{Better, TIME};
use serde::{Deserialize, Serialize};

use crate::error::Fault;

/// One line of a listing.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    /// As the framework knows it.
    pub(super) path: String,
    /// It was read from a table, whose padding hides a name's own trailing spaces.
    pub(super) padded: bool,
    /// `cargo bench` lists it, and doesn't run it.
    pub is_ignored: bool,
}

impl Entry {
    /// The name in a line of `--list`, whose form the other frameworks took from libtest.
    pub(super) fn listed_in(line: &str) -> Option<&str> {
        (line.strip_suffix(": benchmark")).or(line.strip_suffix(": bench"))
    }

    pub(super) fn new(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            padded: false,
            is_ignored: false,
        }
    }

    /// Returns the name that its rows and announcements have.
    pub(crate) fn name(&self) -> &str {
        self.path.trim_end_matches(' ')
    }

    /// Whether its output can't be told from that of another entry.
    pub(crate) fn has_odd_name(&self) -> bool {
        self.path.ends_with(' ') || self.path.contains(char::is_control)
    }
}

/// They are a cold one, and enough warm ones for a median.
pub(crate) const FEW_SAMPLES: u32 = 4;

/// How a process is asked to run its benchmarks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Length {
    /// Each may end once it has run for about so long.
    Quick(Duration),
    /// Each takes [`FEW_SAMPLES`], however long they are. Only a framework with one length gets it.
    FewSamples,
    /// As under `cargo bench`.
    Full,
    /// For a second or more, in which a profile is taken.
    Profile,
    /// With one iteration in a sample, for the peaks of memory.
    Single,
}

/// What a framework has just printed.
pub(crate) enum Announcement {
    /// It starts the benchmark of this name.
    Benchmark(String),
    /// That benchmark's warm-up is over.
    Measuring,
    /// That benchmark is over, and the set-up of the next may follow.
    Analysing,
}

/// What is wanted of one benchmark of a process.
pub(crate) struct Request {
    pub length: Length,
    /// For about how long it should run. Without that, its framework decides.
    pub duration: Option<Duration>,
    /// The nanoseconds of an iteration, if it has run before.
    pub time: Option<f64>,
    /// The process may end with it, where that saves time.
    pub may_end: bool,
}

pub(crate) struct Row {
    /// It is an entry's name, and may end with a thread count.
    pub name: String,
    /// There is no time where it gave the bencher nothing to time, or the process ended in it.
    pub timed: Result<Option<Timed>, Fault>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Timed {
    /// The first is the main one: the time that the framework's user reads, unless the benchmark
    /// measures something else.
    pub readings: Vec<Reading>,
    /// The mean time.
    pub mean: f64,
    pub samples: u32,
    /// Iterations in a sample.
    pub sample_size: u32,
    /// Those of all its samples, where the framework tells that.
    pub iterations: f64,
    /// The time that its samples took together, where the framework tells that.
    pub total: Duration,
    /// It had too little time for usable samples, as after a slow first call.
    pub is_too_short: bool,
    /// It ended before its framework would have ended it.
    pub is_cut: bool,
    /// The benchmark read the clock itself, so it may do other work as time passes.
    pub reads_clock: bool,
    /// Its process must end with it, or it takes far longer.
    pub ends_process: bool,
    /// It allocates, and only a run of `Length::Single` tells its peaks of memory.
    pub lacks_peaks: bool,
}

impl Timed {
    /// Where a framework tells only one time.
    pub(super) fn once(time: f64) -> Self {
        Self::with_main(Reading::new(TIME, "ns", Better::Lower, time))
    }

    /// Of a single run. `None` without a reading.
    pub(super) fn of(readings: Vec<Reading>) -> Option<Self> {
        let main = Self::with_main(readings.first()?.clone());
        Some(Self { readings, ..main })
    }

    fn with_main(main: Reading) -> Self {
        Self {
            mean: main.value,
            readings: vec![main],
            samples: 1,
            sample_size: 1,
            ..Self::default()
        }
    }

    pub(crate) fn main(&self) -> &Reading {
        &self.readings[0]
    }

    pub(crate) fn has_time(&self) -> bool {
        self.main().metric.name == TIME
    }

    /// Nothing else can be stored.
    pub(crate) fn is_finite(&self) -> bool {
        self.readings
            .iter()
            .map(|reading| reading.value)
            .chain([self.mean])
            .all(f64::is_finite)
    }

    /// Adds readings, in place of any that have their names. The main one stays.
    pub(crate) fn replace(&mut self, mut readings: Vec<Reading>) {
        readings.retain(|new| new.metric.name != self.main().metric.name);
        self.readings.retain(|old| {
            readings
                .iter()
                .all(|new| new.metric.name != old.metric.name)
        });
        self.readings.extend(readings);
    }

    /// `None` where the framework tells only one time, or the benchmark reports a metric
    /// of that name itself.
    pub(crate) fn mean_reading(&self) -> Option<Reading> {
        let is_free = self.readings.iter().all(|one| one.metric.name != MEAN_TIME);
        (self.samples > 1 && is_free && self.has_time())
            .then(|| Reading::new(MEAN_TIME, "ns", Better::Lower, self.mean))
    }

    /// Returns the nanoseconds of an iteration, if it measures time.
    pub(crate) fn time(&self) -> Option<f64> {
        self.has_time().then(|| self.main().value)
    }
}

/// Runs whose instructions are subtracted.
pub(crate) struct Counted {
    pub few: Vec<String>,
    pub many: Vec<String>,
    /// The first has none, so the difference is a cold call with all its set-up.
    pub is_cold: bool,
}

impl Counted {
    pub(super) fn cold([few, many]: [Vec<String>; 2]) -> Option<Self> {
        Some(Self {
            few,
            many,
            is_cold: true,
        })
    }
}

/// For a framework that chooses its iterations by the clock. When that races, it takes as
/// few as it can, and their number is known.
pub(crate) struct Raced {
    pub many: Vec<String>,
    /// For one iteration, by the usual clock.
    pub once: Option<Vec<String>>,
    /// About how many the first has.
    pub iterations: f64,
    /// Takes the result of the first, and returns just how many it had.
    pub count: fn(&Timed) -> f64,
}

/// How a stack shows that a framework is timing the user's routine.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    /// The framework's crates. CodSpeed's stand-ins have its name before these.
    pub packages: &'static [&'static str],
    /// Whether one of their functions, by its plain name, calls the routine.
    pub is_timing: fn(&str) -> bool,
    /// Parts of their lines that make or drop an input.
    pub untimed_calls: &'static [&'static str],
}

impl Default for Routine {
    fn default() -> Self {
        Self {
            packages: &[],
            is_timing: |_| false,
            untimed_calls: &[],
        }
    }
}

/// One metric's value in one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub metric: Metric,
    pub value: f64,
    /// The single observations behind the value, where the benchmark gives them.
    pub distribution: Vec<f64>,
}

impl Reading {
    /// divan divides a peak by the sample size, so it is true only at size 1.
    pub(crate) fn is_peak(&self) -> bool {
        let (count, bytes) = model::ALLOCATION_METRICS[4];
        self.metric.name == count || self.metric.name == bytes
    }

    pub(super) fn byte_throughput(rate: f64) -> Self {
        Self::new("byte throughput", "B/s", Better::Higher, rate)
    }

    pub(crate) fn new(name: &str, unit: &str, better: Better, value: f64) -> Self {
        Self {
            metric: Metric {
                name: name.to_owned(),
                unit: unit.to_owned(),
                better,
            },
            value,
            distribution: Vec::new(),
        }
    }
}
