//! How divan is asked for a length, and what the clock adds to its table.
//!
//! A quick round sets only `--max-time`. Most benchmarks end before that, and have then run just
//! as they do under `cargo bench`. Those with slow iterations get a number of samples instead.

use std::time::Duration;

use process::{Pace, Reads};
use statistics::median;

use crate::build::framework::{FEW_SAMPLES, Length, Request, Timed, words};

/// In its first benchmark, divan spends some 7 ms of this on measuring its own overhead.
pub(super) const QUICK: Duration = Duration::from_millis(20);

/// The median of so many samples leaves out a cold first call.
const FEWEST_SAMPLES: u32 = 3;

/// A few samples that are shorter than this show that only the first call was slow.
const SHORTEST_OF_FEW: Duration = Duration::from_millis(1);

/// In a full run, an earlier benchmark's `min_time` passes so many times faster.
const SPEED: u32 = 100;

/// Samples that the clock saw add up to divan's own total within this factor, which allows for
/// the overhead that it subtracts.
const AGREEMENT: f64 = 1.25;
const OVERHEAD_NS: f64 = 5.0;

pub(super) fn arguments(length: Length) -> Vec<String> {
    match length {
        Length::Quick(time) => words([
            "--bench",
            "--skip-ext-time=false",
            &format!("--max-time={}", time.as_secs_f64()),
        ]),
        Length::FewSamples => words([
            "--bench",
            "--min-time=0",
            &format!("--sample-count={FEW_SAMPLES}"),
        ]),
        Length::Full => words(["--bench"]),
        Length::Profile => words([
            "--bench",
            "--skip-ext-time=false",
            "--min-time=1",
            "--max-time=4",
        ]),
        Length::Single => fixed(1, FEWEST_SAMPLES),
    }
}

/// They override every sampling option in the source.
pub(super) fn fixed(size: u32, count: u32) -> Vec<String> {
    let (size, count) = (
        format!("--sample-size={size}"),
        format!("--sample-count={count}"),
    );
    words([
        "--bench",
        "--min-time=0",
        "--max-time=1000000",
        &size,
        &count,
    ])
}

pub(super) fn pace(request: &Request) -> Pace {
    let is_hurried = request.length == Length::Full && request.duration.is_some();
    Pace {
        speed: if is_hurried { SPEED } else { 1 },
        ..Pace::default()
    }
}

pub(super) fn refine(timed: Timed, reads: &Reads, length: Length) -> Timed {
    // Without the clock, only the samples themselves show how long it ran.
    let span = if reads.count > 0 {
        reads.span
    } else {
        2 * timed.total
    };
    let sample = timed.main().value * f64::from(timed.sample_size);
    let (is_cut, is_brief) = match length {
        Length::Quick(limit) => (span >= limit, timed.samples < FEWEST_SAMPLES),
        Length::FewSamples => (true, sample < SHORTEST_OF_FEW.as_nanos() as f64),
        _ => (false, false),
    };
    let seen = samples_seen(&timed, reads);
    Timed {
        is_cut,
        is_too_short: is_cut && is_brief,
        reads_clock: seen.is_none() && 2 * timed.samples as usize <= reads.times.len(),
        mean: seen
            .and_then(|seen| warm_mean(&timed, &seen))
            .unwrap_or(timed.mean),
        ..timed
    }
}

/// Returns each sample's time for one iteration. Each lies between two of the last reads, unless
/// the benchmark reads the clock too.
fn samples_seen(timed: &Timed, reads: &Reads) -> Option<Vec<f64>> {
    let first = reads.times.len().checked_sub(2 * timed.samples as usize)?;
    let each =
        |&[start, end]: &[u64; 2]| end.saturating_sub(start) as f64 / f64::from(timed.sample_size);
    let seen: Vec<_> = reads.times[first..]
        .as_chunks()
        .0
        .iter()
        .map(each)
        .collect();
    let mean = seen.iter().sum::<f64>() / seen.len() as f64;
    (timed.mean / AGREEMENT..=timed.mean * AGREEMENT + OVERHEAD_NS)
        .contains(&mean)
        .then_some(seen)
}

/// divan has no warm-up, so its first sample may be a cold call that makes up most of its mean.
fn warm_mean(timed: &Timed, seen: &[f64]) -> Option<f64> {
    let (cold, warm) = seen.split_first()?;
    let overhead = median(seen)? - timed.main().value;
    let mean = warm.iter().sum::<f64>() / warm.len() as f64 - overhead;
    (warm.len() > 1 && warm.iter().all(|one| one < cold) && mean > 0.0).then_some(mean)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes the nanoseconds of each sample, whose median must be 100.
    fn mean_of(samples: &[u64]) -> f64 {
        let times = samples.iter().enumerate().flat_map(|(index, time)| {
            let start = index as u64 * 1_000_000;
            [start, start + time]
        });
        let reads = Reads {
            times: times.collect(),
            ..Reads::default()
        };
        let timed = Timed {
            mean: samples.iter().sum::<u64>() as f64 / samples.len() as f64,
            samples: samples.len() as u32,
            ..Timed::once(100.0)
        };
        refine(timed, &reads, Length::Full).mean
    }

    #[test]
    fn only_a_slow_first_sample_is_left_out_of_the_mean() {
        assert_eq!(mean_of(&[9600, 100, 100, 100, 100]), 100.0);
        assert_eq!(mean_of(&[100, 100, 9600, 100, 100]), 2000.0);
    }
}
