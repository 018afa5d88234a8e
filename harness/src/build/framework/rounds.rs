//! How libtest and `bencher` sample, and how that is shortened.
//!
//! They time one iteration, and then take rounds of 100 samples and at least 300 iterations.
//! Each round is twice as long as the last, until they agree or 3 s are over. No option
//! changes that, so the clock does.

use std::time::Duration;

use process::Shortcut;
use statistics::median;

use super::{LONG_BURST, Output, Sampling, Timed, Tuning, result_line};

/// Its samples of 5 ms then last 25 µs, which is still a thousand readings of the clock.
const SPEED: u32 = 200;

const LONGEST: Duration = Duration::from_secs(3);
const ITERATIONS_IN_ROUND: f64 = 300.0;
const READS_IN_ROUND: u64 = 202;

/// Those of the runner, and of the first iteration.
const OTHER_READS: u64 = 20;

/// A first one, and one round.
pub(super) const RACED_ITERATIONS: f64 = 1.0 + ITERATIONS_IN_ROUND;

/// For how long it samples before its clock leaps: to see which code it runs, in a usual
/// burst, and in a long one. The round in hand may take as long again.
const LEAPS: [Duration; 3] = [
    Duration::from_millis(20),
    Duration::from_millis(100),
    Duration::from_millis(500),
];

/// From here on, a few samples take the place of a round.
const SLOW: Duration = Duration::from_micros(1500);
const FEW_SAMPLES: u32 = 5;

/// From here on, a throughput is not worth the 3 s of a whole round.
const TOO_SLOW_FOR_BYTES: Duration = Duration::from_millis(10);

/// Where the first iteration takes longer, each of the first samples has just one.
const LONGEST_TO_REPEAT_NS: f64 = 500e3;
const SINGLE_SAMPLES: u32 = 49;

#[derive(Clone, Copy)]
pub(crate) struct Rounds {
    /// The process runs nothing but the benchmark, and reports nothing after it.
    pub may_end: bool,
    /// Some benchmark of the target has a throughput, which only a whole round tells.
    pub has_bytes: bool,
}

impl Rounds {
    /// The quickest comes first.
    pub(crate) fn first_looks(self) -> Vec<Shortcut> {
        let ending = Shortcut {
            if_each_takes: if self.has_bytes {
                TOO_SLOW_FOR_BYTES
            } else {
                SLOW
            },
            ..self.ending_if_slow(LEAPS[1])
        };
        let ending = self.may_end.then_some(ending);
        ending.into_iter().chain([leaping(LEAPS[1])]).collect()
    }

    /// Whether nothing but the framework read the clock in such a run.
    pub(crate) fn had_clock_alone(output: &Output) -> bool {
        let (rounds, rest) = (
            output.clock_reads / READS_IN_ROUND,
            output.clock_reads % READS_IN_ROUND,
        );
        let printed = result_line::row(&output.process.stdout).and_then(|row| row.timed);
        match printed.filter(|timed| timed.time() < SLOW.as_nanos() as f64) {
            // Rounds double, so there can't be many.
            Some(_) => (1..=32).contains(&rounds) && rest <= OTHER_READS,
            None => has_only_samples(&output.clock_times),
        }
    }

    /// For an untimed run.
    pub(super) fn cover(self) -> Sampling {
        Sampling {
            shortcut: self.ending_if_slow(LEAPS[0]),
            ..Sampling::default()
        }
    }

    fn ending_if_slow(self, leap_after: Duration) -> Shortcut {
        Shortcut {
            leap_after,
            samples: if self.may_end { FEW_SAMPLES } else { 0 },
            if_each_takes: SLOW,
        }
    }

    /// Both sides are sampled in one way.
    pub(super) fn usual(self, own: &Tuning, other: &Tuning) -> Sampling {
        let is_fast = own.takes_fast_clock && other.takes_fast_clock;
        match self.ends_early([own, other]) {
            true => ending(own, FEW_SAMPLES),
            false => whole_rounds(own, is_fast),
        }
    }

    pub(super) fn long(self, own: &Tuning, other: &Tuning) -> Option<Sampling> {
        let long = if self.ends_early([own, other]) {
            let samples = LONG_BURST.as_nanos() as f64 / own.time.max(other.time);
            ending(own, (samples as u32).clamp(FEW_SAMPLES, SINGLE_SAMPLES))
        } else {
            let shortcut = own.takes_shortcuts.then(|| leaping(LEAPS[2]));
            Sampling {
                shortcut: shortcut.unwrap_or_default(),
                ..Sampling::default()
            }
        };
        let lasts = own.wall.max(LONG_BURST);
        (!self.usual(own, other).is_long()).then_some(Sampling { lasts, ..long })
    }

    fn ends_early(self, both: [&Tuning; 2]) -> bool {
        let is_slow = |side: &&Tuning| side.takes_shortcuts && side.time >= SLOW.as_nanos() as f64;
        self.may_end && both.iter().all(is_slow)
    }
}

fn leaping(leap_after: Duration) -> Shortcut {
    Shortcut {
        leap_after,
        ..Shortcut::default()
    }
}

fn ending(own: &Tuning, samples: u32) -> Sampling {
    Sampling {
        shortcut: Shortcut {
            samples,
            ..Shortcut::default()
        },
        lasts: Duration::from_nanos((f64::from(samples) * own.time) as u64),
        ..Sampling::default()
    }
}

pub(super) fn whole_rounds(own: &Tuning, is_fast: bool) -> Sampling {
    let round = Duration::from_nanos((ITERATIONS_IN_ROUND * own.time) as u64);
    let (shortcut, least) = match (is_fast, own.takes_shortcuts) {
        (true, _) => (Shortcut::default(), LONGEST / SPEED),
        (false, true) => (leaping(LEAPS[1]), LEAPS[1]),
        (false, false) => (Shortcut::default(), own.wall.max(LONG_BURST)),
    };
    Sampling {
        fast_clock: is_fast.then_some(SPEED),
        shortcut,
        lasts: round.max(least),
        ..Sampling::default()
    }
}

pub(super) fn tuning(first: &Timed) -> Tuning {
    let rate = first.readings.get(1).map(|throughput| throughput.value);
    Tuning {
        bytes: rate.map(|rate| rate * first.time() / 1e9),
        ..Tuning::of(first)
    }
}

/// The most that a burst under the fast clock has.
pub(super) fn clock_reads(burst: &Timed) -> f64 {
    let first_round = ITERATIONS_IN_ROUND * burst.time().max(0.1) * f64::from(SPEED);
    // A round may go faster than the last one's median says.
    let rounds = (2.0 * LONGEST.as_nanos() as f64 / first_round + 1.0)
        .log2()
        .ceil();
    READS_IN_ROUND as f64 * rounds + OTHER_READS as f64
}

/// The time of a process that was ended early.
pub(super) fn from_clock(reads: &[u64]) -> Option<Timed> {
    time_between(reads, median).map(Timed::once)
}

/// Whether no read is the benchmark's own. A stall between two samples looks the same.
fn has_only_samples(reads: &[u64]) -> bool {
    time_between(reads, |gaps| gaps.iter().copied().reduce(f64::max)).is_some()
}

/// The runner may read the clock once. Then come the first iteration and the start of a round,
/// and each sample lies between two reads. `None` unless the `typical` gap between those is short.
fn time_between(reads: &[u64], typical: fn(&[f64]) -> Option<f64>) -> Option<f64> {
    let spans = reads
        .windows(2)
        .map(|two| two[1].saturating_sub(two[0]) as f64);
    let spans: Vec<_> = spans.collect();
    let after_runners = |skipped: usize| {
        let [first, before_round, rest @ ..] = spans.get(skipped..)? else {
            return None;
        };
        let pairs = rest.as_chunks().0.iter().take(SINGLE_SAMPLES as usize);
        let (mut gaps, samples): (Vec<_>, Vec<_>) =
            pairs.map(|&[gap, sample]| (gap, sample)).unzip();
        gaps.push(*before_round);
        let time = median(&samples)?;
        (*first > LONGEST_TO_REPEAT_NS && 20.0 * typical(&gaps)? < time).then_some(time)
    };
    (0..=1).find_map(after_runners)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_benchmark_that_reads_the_clock_once_an_iteration_stands_out() {
        for time in [1.0, 1e3, 1e5, 1e7] {
            let rounds = (LONGEST.as_nanos() as f64 / f64::from(SPEED) / (300.0 * time) + 1.0)
                .log2()
                .ceil();
            let (own, iterations) = (202.0 * rounds + 4.0, 300.0 * (rounds.exp2() - 1.0));
            let most = clock_reads(&Timed::once(time));
            assert!(own <= most && most < own + iterations, "{time}");
        }
    }

    #[test]
    fn samples_are_taken_from_the_clock_only_where_each_is_one_whole_iteration() {
        // The spans of the set-up, of the first iteration and of each later one, in µs.
        for (set_up, first, later, time) in [
            (&[9000][..], &[5000][..], &[2000][..], Some(2e6)),
            (&[], &[5000], &[2000], Some(2e6)),
            (&[9000], &[100], &[2000], None),
            (&[9000], &[1, 2000], &[1, 2000], None),
            (&[9000], &[1000, 1000], &[1000, 1000], None),
            (&[9000], &[1000, 1, 1000], &[1000, 1, 1000], None),
        ] {
            let samples = [&[1], later].concat().repeat(5);
            let spans = [&[1], set_up, first, &[1], &samples].concat();
            let mut now = 0;
            let reads = spans.iter().take(15).map(|span| {
                now += 1000 * span;
                now
            });
            let reads = Vec::from_iter(reads);
            let found = from_clock(&reads)
                .filter(|_| has_only_samples(&reads))
                .map(|timed| timed.time());
            assert_eq!(found, time, "{spans:?}");
        }
    }
}
