//! How libtest and `bencher` take their samples, and how the clock shortens that.
//!
//! They time one iteration, and divide 1 ms by its time to get a number `n`. Then they take a
//! series of 50 samples of `n` iterations and 50 of `5 n`, and go on with a doubled `n` until a
//! series is steady or 3 s are over. No option changes that. So the clock misreports the first
//! iteration, which sets `n`, and the start of the first series, which makes it the last.

use std::time::Duration;

use process::{Pace, Reads};
use statistics::median;

use super::{
    Announcement, Evidence, Follower, Raced, Request, Row, Timed, Traits, result_line,
    self_reported,
};

const ITERATIONS_IN_SERIES: f64 = 300.0;

/// Two for the first iteration, two for the series, two for each sample, and a few of the runner's.
const READS_IN_ONE_SERIES: u64 = 210;

/// Where no time is known, the first iteration seems so many times longer than it was.
const STRETCH: u32 = 50;

const LONG_AGO_NS: i64 = -1_000_000_000_000;

/// From here on, a few samples take the place of a series. They give no throughput, since that is
/// only printed after a whole one.
const SLOW: Duration = Duration::from_micros(1500);
const FEW_SAMPLES: u32 = 5;

/// Where the first iteration takes longer, each of the first samples has just one.
const LONGEST_TO_REPEAT_NS: f64 = 500e3;

const BEFORE_NAME: &str = "test ";
const AFTER_NAME: &str = " ... ";

#[derive(Clone, Copy)]
pub(super) struct Sampling {
    /// The process reports nothing after a benchmark, so it may end in one.
    may_end: bool,
    /// The benchmark's whole function runs for each sample, so long gaps between samples are usual.
    repeats_set_up: bool,
}

impl Sampling {
    pub(super) fn of(evidence: &Evidence) -> Self {
        let mut code = evidence.code.iter();
        Self {
            may_end: !code.any(|file| file.mentions(self_reported::VARIABLE)),

            repeats_set_up: false,
        }
    }

    pub(super) fn with_repeated_set_up(self) -> Self {
        Self {
            repeats_set_up: true,
            ..self
        }
    }

    pub(super) fn pace(self, request: &Request) -> Pace {
        let Some(duration) = request.duration else {
            return Pace::default();
        };
        let first_iteration = request.time.map(|time| {
            let size = duration.as_nanos() as f64 / (ITERATIONS_IN_SERIES * time.max(0.25));
            (1e6 / size.max(1.0).floor()) as i64
        });
        let at_least = match request.time {
            None => Some(SLOW),
            Some(time) => self.is_slow(time).then_some(Duration::ZERO),
        };
        let at_least = at_least.filter(|_| self.may_end && request.may_end);
        Pace {
            shifts: vec![0, first_iteration.unwrap_or(0), LONG_AGO_NS],
            stretch: first_iteration.map_or(STRETCH, |_| 0),
            early_end: at_least.map(|at_least| (2 + 2 * FEW_SAMPLES, at_least)),
            ..Pace::default()
        }
    }

    fn is_slow(self, time: f64) -> bool {
        self.may_end && time >= SLOW.as_nanos() as f64
    }

    /// A benchmark that reads the clock itself takes the misreported reads, and so runs in full.
    pub(super) fn refine(self, timed: Option<Timed>, reads: &Reads) -> Option<Timed> {
        let timed = timed.or_else(|| of_few_samples(&reads.times, self.repeats_set_up))?;
        Some(Timed {
            is_cut: (1..=READS_IN_ONE_SERIES).contains(&reads.count),
            ends_process: self.is_slow(timed.main().value),
            ..timed
        })
    }
}

pub(super) fn traits() -> Traits {
    Traits {
        announcement: [BEFORE_NAME, AFTER_NAME],
        quick: super::QUICK,
        shares_only_variables: true,
        ..Traits::default()
    }
}

pub(super) fn follower() -> Follower {
    Box::new(|text| {
        let (_, name) = text
            .lines()
            .last()?
            .strip_suffix(AFTER_NAME)?
            .split_once(BEFORE_NAME)?;
        Some(Announcement::Benchmark(name.trim_end().to_owned()))
    })
}

pub(super) fn rows(stdout: &str) -> Vec<Row> {
    let tests = stdout
        .split("\ntest ")
        .filter_map(|test| test.split_once(AFTER_NAME));
    let row = |(name, rest): (&str, _)| Row {
        name: name.trim_end().to_owned(),
        timed: Ok(result_line::timed(rest)),
    };
    tests.map(row).collect()
}

/// By a racing clock, they run a first iteration and one series.
pub(super) fn raced(many: Vec<String>, once: Option<Vec<String>>) -> Option<Raced> {
    const ITERATIONS: f64 = 1.0 + ITERATIONS_IN_SERIES;
    Some(Raced {
        many,
        once,
        iterations: ITERATIONS,
        count: |_| ITERATIONS,
    })
}

/// Returns the time of a process that was ended early. After the first iteration and the start of
/// the series, each sample lies between two reads. A long gap between two shows other reads.
fn of_few_samples(reads: &[u64], allows_gaps: bool) -> Option<Timed> {
    let spans = reads
        .windows(2)
        .map(|two| two[1].saturating_sub(two[0]) as f64);
    let spans: Vec<_> = spans.collect();
    let [first, before_series, rest @ ..] = &spans[..] else {
        return None;
    };
    let pairs = rest
        .as_chunks()
        .0
        .iter()
        .map(|&[gap, sample]| (gap, sample));
    let (gaps, samples): (Vec<_>, Vec<_>) = pairs.unzip();
    let time = median(&samples).filter(|_| samples.len() == FEW_SAMPLES as usize)?;
    let longest_gap = gaps.into_iter().fold(*before_series, f64::max);
    (*first > LONGEST_TO_REPEAT_NS && (allows_gaps || 5.0 * longest_gap < time))
        .then(|| Timed::once(time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_are_taken_from_the_clock_only_where_each_is_one_whole_iteration() {
        // The spans of the first iteration and of each later one, in µs.
        for (first, later, time) in [
            (&[5000][..], &[2000][..], Some(2e6)),
            (&[100], &[2000], None),
            (&[1, 2000], &[1, 2000], None),
            (&[1000, 1000], &[1000, 1000], None),
            (&[1000, 1, 1000], &[1000, 1, 1000], None),
        ] {
            let samples = [&[1], later].concat().repeat(5);
            let spans = [&[1], first, &[1], &samples].concat();
            let mut now = 0;
            let reads = spans.iter().take(13).map(|span| {
                now += 1000 * span;
                now
            });
            let found = of_few_samples(&Vec::from_iter(reads), false);
            assert_eq!(found.and_then(|timed| timed.time()), time, "{spans:?}");
        }
    }
}
