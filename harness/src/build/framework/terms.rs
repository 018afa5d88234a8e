//! The terms in which any framework is asked, and answers.

use std::time::Duration;

use model::record::{MEAN_TIME, Metric};
use model::{Better, TIME};
use process::Shortcut;
use serde::{Deserialize, Serialize};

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
}

pub(crate) struct Row {
    /// Where the entry has several thread counts.
    pub threads: Option<u32>,
    /// Absent where it gave the bencher nothing to time, or the process ended in it.
    pub timed: Option<Timed>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Timed {
    /// Medians. The first is the main one: the time, unless the benchmark measures something else.
    pub readings: Vec<Reading>,
    /// The mean time.
    pub mean: f64,
    pub samples: u32,
    /// Iterations in a sample.
    pub sample_size: u32,
    /// Of the whole process, with all its set-up.
    pub wall: Duration,
    /// It had threads, and was given no thread count.
    pub has_own_threads: bool,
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

    /// Undoes a clock that ran so many times too fast.
    pub(crate) fn slow_down(&mut self, speed: u32) {
        let speed = f64::from(speed);
        self.mean /= speed;
        for Reading { metric, value, .. } in &mut self.readings {
            *value *= if metric.name == TIME {
                1.0 / speed
            } else {
                speed
            };
        }
    }

    /// `None` where the framework tells only one time, or the benchmark reports a metric
    /// of that name itself.
    pub(crate) fn mean_reading(&self) -> Option<Reading> {
        let is_free = self.readings.iter().all(|one| one.metric.name != MEAN_TIME);
        (self.samples > 1 && is_free && self.has_time())
            .then(|| Reading::new(MEAN_TIME, "ns", Better::Lower, self.mean))
    }

    /// A long burst that turned far slower half way had time for few slow calls, and its
    /// median is still a fast one. Where it ran into its limit, its mean is the time.
    pub(crate) fn count_the_slow_end(&mut self, asked: &Sampling) {
        if self.samples < asked.count && self.mean > 2.0 * self.time() {
            self.readings[0].value = self.mean;
        }
    }

    pub(crate) fn set_bytes(&mut self, bytes: f64) {
        self.replace(vec![Reading::byte_throughput(bytes * 1e9 / self.time())]);
    }

    /// The median time of an iteration, in nanoseconds. Where none was measured, the time of
    /// the whole process gives a guess, by which further bursts can be planned.
    pub(crate) fn time(&self) -> f64 {
        match self.has_time() {
            true => self.main().value,
            false => {
                self.wall.as_nanos() as f64 / f64::from(self.samples) / f64::from(self.sample_size)
            }
        }
    }
}

/// What a first look and some trials showed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tuning {
    pub sample_size: u32,
    /// Of one iteration, in nanoseconds.
    pub time: f64,
    /// Of the first look.
    pub wall: Duration,
    pub(super) warm_up: Option<Duration>,
    /// The threads that each take a sample at once, where the listing doesn't tell.
    pub(super) threads: Option<u32>,
    /// The command line may set how long it runs, for all that was seen.
    pub(super) obeys_times: bool,
    /// It has threads or children.
    pub is_threaded: bool,
    /// Those of the first look.
    pub(super) iterations: f64,
    /// It was seen to give the same time under its framework's fast clock.
    pub takes_fast_clock: bool,
    /// Only its framework reads the clock, so that may leap.
    pub takes_shortcuts: bool,
    /// The bytes of one iteration, where a shortened burst gives too few digits of the
    /// throughput, or none.
    pub bytes: Option<f64>,
}

impl Tuning {
    pub(crate) fn of(first: &Timed) -> Self {
        Self {
            sample_size: first.sample_size,
            time: first.time(),
            wall: first.wall,
            iterations: f64::from(first.samples) * f64::from(first.sample_size),
            ..Self::default()
        }
    }
}

/// Each framework takes the parts that it can set.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sampling {
    /// Iterations in a sample.
    pub(super) size: Option<u32>,
    /// Samples on each thread.
    pub(super) count: u32,
    pub(super) warm_up: Option<Duration>,
    pub(super) min_time: Duration,
    pub(super) max_time: Option<Duration>,
    /// It is a long burst of a benchmark whose usual ones are short.
    pub is_lengthened: bool,
    /// How many times faster its clock runs.
    pub fast_clock: Option<u32>,
    pub shortcut: Shortcut,
    /// About how long it is timed for.
    pub lasts: Duration,
}

impl Sampling {
    pub(crate) fn is_long(&self) -> bool {
        self.lasts >= super::LONG_BURST
    }

    /// The sampling to try instead, where a stall or a cold call used up the time limit.
    pub(crate) fn again(self, timed: &Timed, threads: Option<u32>) -> Option<Self> {
        let is_cut = self.max_time.is_some()
            && !self.is_lengthened
            && timed.samples < FEWEST_SAMPLES * threads.unwrap_or(1);
        is_cut.then_some(Self {
            count: FEWEST_SAMPLES,
            max_time: None,
            ..self
        })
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

/// The fewest samples in a burst. Their median leaves out a cold first call.
pub(super) const FEWEST_SAMPLES: u32 = 3;

/// One metric's value in one burst.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub metric: Metric,
    pub value: f64,
    /// The single observations behind the value, where the benchmark gives them.
    pub distribution: Vec<f64>,
}

impl Reading {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_burst_that_was_cut_takes_its_mean() {
        let asked = Sampling {
            count: 600,
            ..Sampling::default()
        };
        let time = |samples| {
            let mut timed = Timed {
                mean: 9.0,
                samples,
                ..Timed::once(1.0)
            };
            timed.count_the_slow_end(&asked);
            timed.time()
        };
        assert_eq!([time(340), time(600)], [9.0, 1.0]);
    }
}
